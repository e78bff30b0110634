# Collaborative TMLE with the covariates ranked once, for when there are many
_target_: simstudy.estimators.collaborative.CTMLE
outcome: {_target_: simstudy.learners.glm.GLM}
order: logistic  # or a list of covariates
