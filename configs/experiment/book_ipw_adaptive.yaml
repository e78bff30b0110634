# Book, exercise 8.3: IPW with a data-adaptive propensity, and cross-fitted
# @package _global_
title: IPW with a data-adaptive propensity
aims: >-
  Estimate the propensity by nearest neighbours and by boosted trees, in sample and cross-fitted.
  IPW inherits the learner's bias, and the naive standard error describes none of them.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000]
replications: 500
seed: 1

params:
  propensity:  # well specified
    _target_: simstudy.learners.glm.GLM
    formula: >-
      I(W^0.5) + I(abs(W - 5/12)^0.5) + W + I(abs(W - 5/12)) + I(W^1.5) + I(abs(W - 5/12)^1.5)
  knn: {_target_: simstudy.learners.knn.KNN, max_k: 100}
  trees: {_target_: simstudy.learners.boosting.BoostedTrees, folds: 5}

estimators:
  c: &weighting
    label: IPW, GLM (c)
    _target_: simstudy.estimators.ipw.IPW
    propensity: ${params.propensity}
    form: horvitz_thompson
    propensity_bound: 0.05
    bound_rule: floor
    se: naive
    ddof: 1
  c_cross_fitted:
    <<: *weighting
    label: IPW, GLM, cross-fitted
    folds: 5
  c_knn:
    <<: *weighting
    label: IPW, kNN
    propensity: ${params.knn}
  c_knn_cross_fitted:
    <<: *weighting
    label: IPW, kNN, cross-fitted
    propensity: ${params.knn}
    folds: 5
  c_trees:
    <<: *weighting
    label: IPW, boosted trees
    propensity: ${params.trees}
