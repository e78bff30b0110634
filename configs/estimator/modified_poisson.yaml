# A trial's log risk ratio by Poisson regression with a sandwich variance
_target_: simstudy.estimators.trials.regression.TrialRegression
family: modified_poisson
formula: null  # the covariates to adjust for; null for all, 1 for none
