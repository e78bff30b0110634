# Cross-validated TMLE: out-of-fold nuisances, then one pooled fluctuation
_target_: simstudy.estimators.tmle.TMLE
outcome: {_target_: simstudy.learners.glm.GLM}
propensity: {_target_: simstudy.learners.glm.GLM}
targets: [ate]
folds: 5
