# Book, exercise 8.5: G-computation over a Gaussian law fitted to W
# @package _global_
title: G-computation over a wrong law for W
aims: >-
  Average the outcome regression over a Gaussian law fitted to W, in place of the rows. That biases
  even a well-specified regression.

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
    label: Wrong model, over the rows (d)
    _target_: simstudy.estimators.gcomp.GComputation
    outcome: ${params.working_model}
    se: none
  right:
    <<: *plug_in
    label: Right model, over the rows
    outcome: ${params.true_model}
  d_gaussian: &gaussian
    label: Wrong model, Gaussian W
    _target_: simstudy.estimators.gaussian_gcomp.GaussianGComputation
    outcome: ${params.working_model}
    support: [0, 1]
  right_gaussian:
    <<: *gaussian
    label: Right model, Gaussian W
    outcome: ${params.true_model}
