# Inverse probability weighting, with a standard error that counts the propensity's fit
_target_: simstudy.estimators.ipw.IPW
propensity: {_target_: simstudy.learners.glm.GLM}  # or a number, if the design fixes it
targets: [ate]  # any of ate, att, atc, ey1, ey0, log_rr, log_or
form: hajek  # or horvitz_thompson
folds: null  # a count cross-fits the propensity
propensity_bound: null
se: auto  # naive takes the propensity as known, and is too large
