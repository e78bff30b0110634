# Each estimator's error as efficient term, plug-in bias, empirical-process term and remainder
# @package _global_
title: Where an estimator's error comes from
aims: >-
  Split each error into the four terms of its expansion, and follow them as n grows. An efficient
  estimator leaves only the first: the one-step correction and targeting remove the plug-in bias,
  and the remainder stays only when both working models are wrong.

dgp: {_target_: simstudy.dgps.overlap.Overlap}
n: [250, 1000, 4000]
replications: 400
seed: 1

metrics:
  split: {_target_: simstudy.estimators.error_split.error_split, points: 5000}

params:
  knn: {_target_: simstudy.learners.knn.KNN}
  wrong_outcome: {_target_: simstudy.learners.glm.GLM, formula: exp(x1 / 2) + x3}
  wrong_propensity: {_target_: simstudy.learners.glm.GLM, formula: sign(x1) + x2}

estimators:
  plug_in:
    label: G-computation, kNN
    _target_: simstudy.estimators.gcomp.GComputation
    outcome: ${params.knn}
    se: none
  one_step:
    label: One-step, kNN
    _target_: simstudy.estimators.aipw.AIPW
    outcome: ${params.knn}
  tmle:
    label: TMLE, kNN
    _target_: simstudy.estimators.tmle.TMLE
    outcome: ${params.knn}
  both_wrong:
    label: One-step, two wrong GLMs
    _target_: simstudy.estimators.aipw.AIPW
    outcome: ${params.wrong_outcome}
    propensity: ${params.wrong_propensity}
