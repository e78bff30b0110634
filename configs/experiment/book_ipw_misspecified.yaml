# Book, exercise 8.3: IPW with a misspecified propensity model
# @package _global_
title: IPW with a wrong propensity model
aims: >-
  Compare IPW under a well-specified model with IPW under a smooth model that misses the
  propensity's cusp. The bias does not shrink with n, so even the right standard error cannot save
  the interval.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000, 5000]
replications: 1000
seed: 1

params:
  propensity:  # well specified
    _target_: simstudy.learners.glm.GLM
    formula: >-
      I(W^0.5) + I(abs(W - 5/12)^0.5) + W + I(abs(W - 5/12)) + I(W^1.5) + I(abs(W - 5/12)^1.5)
  smooth:  # misspecified
    _target_: simstudy.learners.glm.GLM
    formula: cos(W) + sin(W) + sqrt(W) + log(W) + exp(W)

estimators:
  c: &weighting
    label: IPW, right model (c)
    _target_: simstudy.estimators.ipw.IPW
    propensity: ${params.propensity}
    form: horvitz_thompson
    propensity_bound: 0.05
    bound_rule: floor
    se: naive
    ddof: 1
  c_wrong:
    <<: *weighting
    label: IPW, wrong model
    propensity: ${params.smooth}
  c_wrong_sandwich:
    <<: *weighting
    label: IPW, wrong model, sandwich SE
    propensity: ${params.smooth}
    se: sandwich
