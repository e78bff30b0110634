# Book, chapter 10: TMLE with the weighted fluctuation
# @package _global_
title: TMLE with a weighted fluctuation
aims: >-
  Move the inverse propensity from the fluctuation's covariate into its weights, with an intercept
  for each arm. Both versions solve the same equation, and agree to first order.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000]
replications: 1000
seed: 1

params:
  propensity:  # well specified
    _target_: simstudy.learners.glm.GLM
    formula: >-
      I(W^0.5) + I(abs(W - 5/12)^0.5) + W + I(abs(W - 5/12)) + I(W^1.5) + I(abs(W - 5/12)^1.5)
  working_model:  # misspecified
    _target_: simstudy.learners.glm.GLM
    formula: A * (I(W^0.5) + W + I(W^1.5))
    family: logit
  knn:
    _target_: simstudy.learners.knn.KNN
    features: [10 * A + W]

estimators:
  d_targeted: &targeted
    label: Clever covariate, GLM (d)
    _target_: simstudy.estimators.tmle.TMLE
    outcome: ${params.working_model}
    propensity: ${params.propensity}
    by_arm: false
    fluctuation: single
    propensity_bound: 0.05
    outcome_range: [0, 1]
    outcome_bound: 0
  d_weighted:
    <<: *targeted
    label: Weighted, GLM (d)
    fluctuation: weighted
  e_targeted:
    <<: *targeted
    label: Clever covariate, kNN (e)
    outcome: ${params.knn}
  e_weighted:
    <<: *targeted
    label: Weighted, kNN (e)
    outcome: ${params.knn}
    fluctuation: weighted
