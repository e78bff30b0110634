# A trial's log risk ratio by log-link binomial regression
_target_: simstudy.estimators.trials.regression.TrialRegression
family: log
formula: null  # the covariates to adjust for; null for all, 1 for none
test: auto  # or wald, score, gradient, lr, bootstrap_lr
