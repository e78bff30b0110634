# The nine estimators of Benkeser and Chambaz's "A Ride in Targeted Learning Territory"
# @package _global_
title: A ride in targeted learning territory
aims: >-
  Show what goes wrong with naive estimators of the average treatment effect, in their bias and in
  their standard errors, and how the one-step correction and targeting repair it.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000, 2500, 5000]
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
  a:
    label: Difference in means (a)
    _target_: simstudy.estimators.difference.DifferenceInMeans
  b: &weighting
    label: IPW, true propensity (b)
    _target_: simstudy.estimators.ipw.IPW
    propensity: {_target_: simstudy.learners.oracle.Oracle}
    form: horvitz_thompson
    propensity_bound: 0.05
    bound_rule: floor
    se: naive
    ddof: 1
  c:
    <<: *weighting
    label: IPW, fitted propensity (c)
    propensity: ${params.propensity}
  d: &plug_in
    label: G-computation, GLM (d)
    _target_: simstudy.estimators.gcomp.GComputation
    outcome: ${params.working_model}
    by_arm: false
    se: naive
  e:
    <<: *plug_in
    label: G-computation, kNN (e)
    outcome: ${params.knn}
  d_one_step: &one_step
    label: One-step, GLM (d)
    _target_: simstudy.estimators.aipw.AIPW
    outcome: ${params.working_model}
    propensity: ${params.propensity}
    by_arm: false
    propensity_bound: 0
  e_one_step:
    <<: *one_step
    label: One-step, kNN (e)
    outcome: ${params.knn}
  d_targeted: &targeted
    label: TMLE, GLM (d)
    _target_: simstudy.estimators.tmle.TMLE
    outcome: ${params.working_model}
    propensity: ${params.propensity}
    by_arm: false
    fluctuation: single
    propensity_bound: 0.05
    outcome_range: [0, 1]
    outcome_bound: 0
  e_targeted:
    <<: *targeted
    label: TMLE, kNN (e)
    outcome: ${params.knn}
