# Targeted maximum likelihood estimation
_target_: simstudy.estimators.tmle.TMLE
outcome: {_target_: simstudy.learners.glm.GLM}
propensity: {_target_: simstudy.learners.glm.GLM}  # or a number, if the design fixes it
targets: [ate]  # any of ate, att, atc, ey1, ey0, log_rr, log_or
fluctuation: weighted  # or per_arm, single
folds: null  # a count gives CV-TMLE
propensity_bound: null  # 0.025 for a fitted propensity, none for a known one
