# A plasmode: covariates resampled from your file, treatment and outcome from your equations
_target_: simstudy.dgps.equations.Equations
data: ???
covariates: ???
params:
  effect: 1.0
variables:
  A: bernoulli(0.5)
  Y: normal(effect * A, 1)
