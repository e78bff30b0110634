# The same four tests when most fits put some risk at zero
# @package _global_
defaults:
  - /dgp: trial_boundary
  - /estimator@estimators.wald: risk_difference
  - /estimator@estimators.score: risk_difference
  - /estimator@estimators.gradient: risk_difference
  - /estimator@estimators.lr: risk_difference
  - _self_

title: The risk difference on the boundary
aims: >-
  With risks near zero, most maximum-likelihood fits lie on the boundary and have no Wald interval.
  The fits that are left are a biased selection. The score, gradient and likelihood-ratio
  intervals use every fit.
estimators:
  wald: {test: wald, label: Wald}
  score: {test: score, label: Score}
  gradient: {test: gradient, label: Gradient}
  lr: {test: lr, label: Likelihood ratio}
n: [100]
replications: 2000
seed: 1
grid:
  dgp.tau: [0.0, 0.10]
