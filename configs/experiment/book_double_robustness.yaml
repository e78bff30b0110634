# Book, chapter 9: double robustness, with noisy oracles for both nuisances
# @package _global_
title: Double robustness with noisy oracles
aims: >-
  Shift the logits of the true outcome regression and of the true propensity by random amounts. The
  plug-in's error follows the first. The one-step estimator's follows their product: it is unbiased
  when either is exact.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000]
replications: 1000
seed: 1
grid:
  params.outcome_noise: [0.0, 0.25, 0.5, 1.0]
  params.propensity_noise: [0.0, 0.25, 0.5, 1.0]

params:
  outcome_noise: 0.0
  propensity_noise: 0.0
  outcome:
    _target_: simstudy.learners.oracle.NoisyOracle
    noise: ${params.outcome_noise}
  propensity:
    _target_: simstudy.learners.oracle.NoisyOracle
    noise: ${params.propensity_noise}
  working_model:  # misspecified
    _target_: simstudy.learners.glm.GLM
    formula: A * (I(W^0.5) + W + I(W^1.5))
    family: logit
  knn:
    _target_: simstudy.learners.knn.KNN
    features: [10 * A + W]

estimators:
  plug_in:
    label: G-computation, noisy oracle
    _target_: simstudy.estimators.gcomp.GComputation
    outcome: ${params.outcome}
    by_arm: false
    se: naive
  one_step: &one_step
    label: One-step, noisy oracle
    _target_: simstudy.estimators.aipw.AIPW
    outcome: ${params.outcome}
    propensity: ${params.propensity}
    by_arm: false
    propensity_bound: 0
  d_one_step:
    <<: *one_step
    label: One-step, GLM (d)
    outcome: ${params.working_model}
  e_one_step:
    <<: *one_step
    label: One-step, kNN (e)
    outcome: ${params.knn}
