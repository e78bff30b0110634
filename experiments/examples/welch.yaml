title: Student's against Welch's test
aims: >-
  Size (shift 0) and power (shift 1) when the smaller group, a quarter of the sample, has a
  smaller, an equal or a larger spread.
dgp:
  _target_: simstudy.dgps.equations.Equations
  params: {shift: 0, sd: 1}
  design: {name: complete, share: 0.25}
  variables:
    Y: normal(shift * A, ifelse(A, sd, 1))
estimators:
  student: {_target_: welch.t_test, equal_variances: true}
  welch: {_target_: welch.t_test, equal_variances: false}
n: [40, 120]
replications: 2000
seed: 1
grid:
  dgp.params.shift: [0, 1]
  dgp.params.sd: [0.5, 1, 2]
