# Collaborative TMLE: a greedy search for the covariates that the propensity model needs
_target_: simstudy.estimators.collaborative.CTMLE
outcome: {_target_: simstudy.learners.glm.GLM}
order: null  # or a list of covariates, or logistic
penalty: variance+bias  # or variance, search, none
folds: 5
se: auto  # or sandwich, full, influence
