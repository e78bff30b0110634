# Book, exercise 8.3: do the intervals of IPW cover?
# @package _global_
title: The coverage of IPW intervals
aims: >-
  Test the coverage of IPW with the true and with a fitted propensity by the exact binomial test.
  Taking a fitted propensity as known gives intervals three times too wide; the sandwich standard
  error counts the fit.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000]
replications: 1000
seed: 1

params:
  propensity:  # well specified
    _target_: simstudy.learners.glm.GLM
    formula: >-
      I(W^0.5) + I(abs(W - 5/12)^0.5) + W + I(abs(W - 5/12)) + I(W^1.5) + I(abs(W - 5/12)^1.5)

estimators:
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
  c_sandwich:
    <<: *weighting
    label: IPW, fitted propensity, sandwich SE
    propensity: ${params.propensity}
    se: sandwich
