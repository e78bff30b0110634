# Conditional and marginal odds ratios differ, even in a randomised trial
# @package _global_
defaults:
  - /dgp: trial_logistic
  - /estimator@estimators.conditional: odds_ratio
  - /estimator@estimators.unadjusted: odds_ratio
  - /estimator@estimators.standardised: standardisation
  - /estimator@estimators.conditional_as_marginal: odds_ratio
  - _self_

title: The odds ratio does not collapse
aims: >-
  The conditional log odds ratio is 1 and the marginal one 0.71, with no confounding. Each is
  estimated well by its own method, and standardising is more precise than not adjusting. Reading
  the adjusted coefficient as the marginal effect gives a bias that does not shrink with n.
estimators:
  conditional: {formula: x1, label: Adjusted coefficient}
  unadjusted: {formula: 1, target: log_or, label: Unadjusted}
  standardised: {formula: x1, targets: [log_or], label: Standardised}
  conditional_as_marginal: {formula: x1, target: log_or, label: Adjusted coefficient read as marginal}
n: [200, 800, 3200]
replications: 1000
seed: 1
