# The Super Learner: the mixture of a library's learners with the least cross-validated error
_target_: simstudy.learners.super_learner.SuperLearner
library:
  mean: {_target_: simstudy.learners.glm.GLM, formula: 1}
  glm: {_target_: simstudy.learners.glm.GLM}
  hal: {_target_: simstudy.learners.hal.HAL}
meta: simplex  # or nnls, discrete
folds: 5
