# Double machine learning: cross-fitted AIPW, over one split or the median of several
_target_: simstudy.estimators.dml.DML
outcome: {_target_: simstudy.learners.glm.GLM}
propensity: {_target_: simstudy.learners.glm.GLM}
targets: [ate]  # any of ate, att, atc, ey1, ey0, log_rr, log_or
folds: 5
repeats: 1
propensity_bound: null  # 0.01 for a fitted propensity, none for a known one
