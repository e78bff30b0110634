# Kang and Schafer's (2007) law: models in Z are right, and those in its transforms X are wrong
_target_: simstudy.dgps.equations.Equations
params:
  effect: 0.0
variables:
  Z1: normal(0, 1)
  Z2: normal(0, 1)
  Z3: normal(0, 1)
  Z4: normal(0, 1)
  X1: exp(Z1 / 2)
  X2: Z2 / (1 + exp(Z1)) + 10
  X3: (Z1 * Z3 / 25 + 0.6)^3
  X4: (Z2 + Z4 + 20)^2
  A: bernoulli(expit(-Z1 + 0.5 * Z2 - 0.25 * Z3 - 0.1 * Z4))
  Y: normal(210 + effect * A + 27.4 * Z1 + 13.7 * (Z2 + Z3 + Z4), 1)
covariates: [Z1, Z2, Z3, Z4]  # a formula may name the X
