# Flexible learners with and without cross-fitting: overfitted residuals shrink the intervals
# @package _global_
title: What cross-fitting buys
aims: >-
  Fit both nuisances by boosted trees, the outcome's deep enough to overfit. On their own training
  rows the residuals are too small, and so are the standard errors. Out-of-fold predictions
  restore the coverage.

dgp:
  _target_: simstudy.dgps.equations.Equations
  variables:
    W1: uniform(-2, 2)
    W2: uniform(-2, 2)
    A: bernoulli(expit(0.7 * sin(1.5 * W1) + 0.4 * (abs(W2) - 1)))
    Y: normal(A * (1 + 0.5 * W1) + sin(1.5 * W1) + abs(W2), 1)
n: [500, 1000]
replications: 500
seed: 1

params:
  outcome: {_target_: simstudy.learners.boosting.BoostedTrees, rounds: 100, rate: 0.2, depth: 4}
  propensity: {_target_: simstudy.learners.boosting.BoostedTrees, rounds: 30, rate: 0.1, depth: 2}

estimators:
  aipw: &in_sample
    label: AIPW
    _target_: simstudy.estimators.aipw.AIPW
    outcome: ${params.outcome}
    propensity: ${params.propensity}
  tmle:
    <<: *in_sample
    label: TMLE
    _target_: simstudy.estimators.tmle.TMLE
  dml:
    <<: *in_sample
    label: DML (cross-fitted AIPW)
    _target_: simstudy.estimators.dml.DML
    folds: 5
  cv_tmle:
    <<: *in_sample
    label: CV-TMLE
    _target_: simstudy.estimators.tmle.TMLE
    folds: 5
