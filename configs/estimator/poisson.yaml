# A trial's log ratio of mean counts by Poisson regression
_target_: simstudy.estimators.trials.regression.TrialRegression
family: poisson
formula: null  # the covariates to adjust for; null for all, 1 for none
test: auto  # or wald, score, gradient, lr, bootstrap_lr
