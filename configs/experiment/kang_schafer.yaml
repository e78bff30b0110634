# Double robustness when one model is wrong, and its collapse when both are (Kang and Schafer 2007)
# @package _global_
defaults:
  - /dgp: kang_schafer
  - _self_

title: Double robustness on Kang and Schafer's law
aims: >-
  Estimate a mean of 210 from the outcomes seen where A = 1 (the target ey1), with each working
  model right (in Z) or mildly wrong (in X). One right model saves a doubly robust estimator; with
  two wrong ones, unbounded weights make it worse than plain regression.

n: [200, 1000]
replications: 1000
seed: 1
grid:
  params.outcome_model: [right, wrong]
  params.propensity_model: [right, wrong]

params:
  outcome_model: right
  propensity_model: right
  targets: [ey1]
  models:
    right: {_target_: simstudy.learners.glm.GLM, formula: Z1 + Z2 + Z3 + Z4}
    wrong: {_target_: simstudy.learners.glm.GLM, formula: X1 + X2 + X3 + X4}

estimators:
  gcomp:
    label: G-computation
    _target_: simstudy.estimators.gcomp.GComputation
    outcome: ${params.models.${params.outcome_model}}
    targets: ${params.targets}
  ipw:
    label: IPW
    _target_: simstudy.estimators.ipw.IPW
    propensity: ${params.models.${params.propensity_model}}
    targets: ${params.targets}
  aipw: &doubly_robust
    label: AIPW
    _target_: simstudy.estimators.aipw.AIPW
    outcome: ${params.models.${params.outcome_model}}
    propensity: ${params.models.${params.propensity_model}}
    targets: ${params.targets}
  aipw_unbounded:
    <<: *doubly_robust
    label: AIPW, unbounded weights
    propensity_bound: 0
  tmle:
    <<: *doubly_robust
    label: TMLE
    _target_: simstudy.estimators.tmle.TMLE
