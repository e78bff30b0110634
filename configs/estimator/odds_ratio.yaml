# A trial's conditional log odds ratio by logistic regression
_target_: simstudy.estimators.trials.regression.TrialRegression
family: logit
formula: null  # the covariates to adjust for; null for all, 1 for none
test: auto  # or wald, score, gradient, lr, bootstrap_lr
