# A trial's marginal effects, by averaging a regression's predictions
_target_: simstudy.estimators.trials.marginal.Standardisation
family: logit
formula: null  # the covariates to adjust for; null for all, 1 for none
targets: [ate]  # or log_rr, log_or, ey1, ey0
se: influence  # or delta, which holds the covariates fixed
