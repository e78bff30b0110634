# Size and power of a trial, by assignment design and analysis
# @package _global_
defaults:
  - /dgp: trial_logistic
  - /estimator@estimators.unadjusted: risk_difference
  - /estimator@estimators.adjusted: standardisation
  - /estimator@estimators.randomisation: randomisation_test
  - _self_

title: Assignment designs and their analysis
aims: >-
  A test that ignores the prognostic covariates which the design balanced is conservative, and
  loses the power that the design offered. Adjusting for them, or drawing treatment again from the
  design, recovers it.
estimators:
  unadjusted: {formula: 1, label: Unadjusted score test}
  adjusted: {label: Standardised logistic regression}
  randomisation: {draws: 199, label: Randomisation test}
n: [200]
replications: 1000
seed: 1
grid:
  dgp.design: [bernoulli, complete, blocks, efron, stratified, minimisation, pairs, rerandomisation]
  dgp.tau: [0.0, 0.4, 0.8, 1.2]
common_random: [dgp.design]
