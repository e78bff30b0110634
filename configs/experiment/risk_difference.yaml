# Four tests and intervals for a trial's adjusted risk difference
# @package _global_
defaults:
  - /dgp: trial
  - /estimator@estimators.wald: risk_difference
  - /estimator@estimators.score: risk_difference
  - /estimator@estimators.gradient: risk_difference
  - /estimator@estimators.lr: risk_difference
  - _self_

title: Tests of an adjusted risk difference
aims: >-
  Compare the size, power and coverage of the Wald, score, gradient and likelihood-ratio tests in
  an identity-link binomial regression, when every risk is well inside (0, 1).
estimators:
  wald: {test: wald, label: Wald}
  score: {test: score, label: Score}
  gradient: {test: gradient, label: Gradient}
  lr: {test: lr, label: Likelihood ratio}
n: [200]
replications: 2000
seed: 1
grid:
  dgp.tau: [0.0, 0.15]
