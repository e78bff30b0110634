# Book, exercise 8.5: G-computation with a well-specified model
# @package _global_
title: G-computation with the right model
aims: >-
  A well-specified outcome regression removes the bias of G-computation, and the sandwich repairs
  its standard error. An interval needs both.

dgp: {_target_: simstudy.dgps.book.Book}
n: [1000, 5000]
replications: 1000
seed: 1

params:
  working_model:  # misspecified
    _target_: simstudy.learners.glm.GLM
    formula: A * (I(W^0.5) + W + I(W^1.5))
    family: logit
  true_model:  # well specified
    _target_: simstudy.learners.glm.GLM
    formula: >-
      A + A:cos(pi * (W - 0.5)) + A:I(1/3 <= W <= 1/2) + A:max(W - 3/4, 0)
      + I((1 - A) * sin(4 * pi * W^2))
    family: linear

estimators:
  d: &plug_in
    label: Wrong model, naive SE (d)
    _target_: simstudy.estimators.gcomp.GComputation
    outcome: ${params.working_model}
    se: naive
  d_sandwich:
    <<: *plug_in
    label: Wrong model, sandwich SE
    se: sandwich
  right:
    <<: *plug_in
    label: Right model, naive SE
    outcome: ${params.true_model}
  right_sandwich:
    <<: *plug_in
    label: Right model, sandwich SE
    outcome: ${params.true_model}
    se: sandwich
