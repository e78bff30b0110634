# A trial's conditional probit shift
_target_: simstudy.estimators.trials.regression.TrialRegression
family: probit
formula: null  # the covariates to adjust for; null for all, 1 for none
test: auto  # or wald, score, gradient, lr, bootstrap_lr
