# Book, exercise 8.3: IPW with a bootstrap standard error
# @package _global_
title: Bootstrapping IPW
aims: >-
  Refit the propensity on each resample, and compare the bootstrap's interval with the naive one and
  with the sandwich.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000]
replications: 500
seed: 1

params:
  propensity:  # well specified
    _target_: simstudy.learners.glm.GLM
    formula: >-
      I(W^0.5) + I(abs(W - 5/12)^0.5) + W + I(abs(W - 5/12)) + I(W^1.5) + I(abs(W - 5/12)^1.5)

estimators:
  c: &weighting
    label: IPW, naive SE (c)
    _target_: simstudy.estimators.ipw.IPW
    propensity: ${params.propensity}
    form: horvitz_thompson
    propensity_bound: 0.05
    bound_rule: floor
    se: naive
    ddof: 1
  c_sandwich:
    <<: *weighting
    label: IPW, sandwich SE
    se: sandwich
  c_bootstrap:
    label: IPW, bootstrap
    _target_: simstudy.estimators.bootstrap.Bootstrap
    estimator:
      _target_: simstudy.estimators.ipw.IPW
      propensity: ${params.propensity}
      form: horvitz_thompson
      propensity_bound: 0.05
      bound_rule: floor
    resamples: 200
