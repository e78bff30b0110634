# Structural equations; by default two confounders, a binary treatment and a normal outcome
_target_: simstudy.dgps.equations.Equations
params:
  effect: 1.0
  confounding: 0.5
variables:
  W1: normal(0, 1)
  W2: bernoulli(0.4)
  A: bernoulli(expit(confounding * (W1 - W2)))
  Y: normal(effect * A + W1 + W2, 1)
