# A trial's risk difference by identity-link binomial regression
_target_: simstudy.estimators.trials.regression.TrialRegression
family: identity
formula: null  # the covariates to adjust for; null for all, 1 for none
test: auto  # or wald, score, gradient, lr, bootstrap_lr
