title: Complete cases against imputation
aims: >-
  The mean of an outcome of which half is missing: completely at random (mcar), by an observed
  covariate (mar), or by its own value (mnar). All three lose values from the same complete data.
dgp:
  _target_: simstudy.dgps.equations.Equations
  params: {mechanism: mcar}
  variables:
    X: normal(0, 1)
    Y: normal(1 + X, 1)
  missing:
    Y: expit((mechanism == "mar") * X + (mechanism == "mnar") * (Y - 1))
  targets: {mean: Y}
estimators:
  complete_cases: {_target_: imputation.complete_cases}
  single_imputation: {_target_: imputation.single_imputation}
  multiple_imputation: {_target_: imputation.multiple_imputation, imputations: 20}
n: [200]
replications: 2000
seed: 1
grid:
  dgp.params.mechanism: [mcar, mar, mnar]
common_random: [dgp.params.mechanism]
