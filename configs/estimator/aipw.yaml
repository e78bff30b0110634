# Augmented inverse probability weighting, also called the one-step estimator
_target_: simstudy.estimators.aipw.AIPW
outcome: {_target_: simstudy.learners.glm.GLM}
propensity: {_target_: simstudy.learners.glm.GLM}  # or a number, if the design fixes it
targets: [ate]  # any of ate, att, atc, ey1, ey0, log_rr, log_or
folds: null  # a count cross-fits both nuisances
propensity_bound: null  # 0.025 for a fitted propensity, none for a known one
se: influence  # sandwich stays right when one of two GLMs is wrong
