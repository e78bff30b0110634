# Book, exercise 8.3: IPW as a well-specified propensity model grows
# @package _global_
title: IPW as the propensity model grows
aims: >-
  Fit the propensity on W and abs(W - 5/12) to the powers 1/4, 1/2, ... up to 1, 2 and 3. Every
  model holds the truth, but the larger ones overfit the sparse tails of W, and sometimes separate
  the arms there. Those fits are kept, as R's glm keeps them, with a warning.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000]
replications: 1000
seed: 1

params:
  propensity:  # well specified
    _target_: simstudy.learners.glm.GLM
    formula: >-
      I(W^0.5) + I(abs(W - 5/12)^0.5) + W + I(abs(W - 5/12)) + I(W^1.5) + I(abs(W - 5/12)^1.5)
  up_to_1:
    _target_: simstudy.learners.glm.GLM
    separation: limit
    formula: >-
      I(W^0.25) + I(W^0.5) + I(W^0.75) + I(W^1)
      + I(abs(W - 5/12)^0.25) + I(abs(W - 5/12)^0.5) + I(abs(W - 5/12)^0.75)
      + I(abs(W - 5/12)^1)
  up_to_2:
    _target_: simstudy.learners.glm.GLM
    separation: limit
    formula: >-
      I(W^0.25) + I(W^0.5) + I(W^0.75) + I(W^1) + I(W^1.25) + I(W^1.5)
      + I(W^1.75) + I(W^2)
      + I(abs(W - 5/12)^0.25) + I(abs(W - 5/12)^0.5) + I(abs(W - 5/12)^0.75)
      + I(abs(W - 5/12)^1) + I(abs(W - 5/12)^1.25) + I(abs(W - 5/12)^1.5)
      + I(abs(W - 5/12)^1.75) + I(abs(W - 5/12)^2)
  up_to_3:
    _target_: simstudy.learners.glm.GLM
    separation: limit
    formula: >-
      I(W^0.25) + I(W^0.5) + I(W^0.75) + I(W^1) + I(W^1.25) + I(W^1.5)
      + I(W^1.75) + I(W^2) + I(W^2.25) + I(W^2.5) + I(W^2.75) + I(W^3)
      + I(abs(W - 5/12)^0.25) + I(abs(W - 5/12)^0.5) + I(abs(W - 5/12)^0.75)
      + I(abs(W - 5/12)^1) + I(abs(W - 5/12)^1.25) + I(abs(W - 5/12)^1.5)
      + I(abs(W - 5/12)^1.75) + I(abs(W - 5/12)^2) + I(abs(W - 5/12)^2.25)
      + I(abs(W - 5/12)^2.5) + I(abs(W - 5/12)^2.75) + I(abs(W - 5/12)^3)

estimators:
  c: &weighting
    label: IPW, 7 coefficients (c)
    _target_: simstudy.estimators.ipw.IPW
    propensity: ${params.propensity}
    form: horvitz_thompson
    propensity_bound: 0.05
    bound_rule: floor
    se: naive
    ddof: 1
  c_up_to_1:
    <<: *weighting
    label: IPW, 9 coefficients
    propensity: ${params.up_to_1}
  c_up_to_2:
    <<: *weighting
    label: IPW, 17 coefficients
    propensity: ${params.up_to_2}
  c_up_to_3:
    <<: *weighting
    label: IPW, 25 coefficients
    propensity: ${params.up_to_3}
