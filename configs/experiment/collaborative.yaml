# Collaborative TMLE against TMLE, when a covariate drives the treatment but not the outcome
# @package _global_
title: Collaborative TMLE under poor overlap
aims: >-
  Show what leaving an instrument out of the propensity model gains in precision, which standard
  errors allow for the selection, and that a confounder enters when the outcome model lacks it.

dgp: {_target_: simstudy.dgps.overlap.Overlap, overlap: poor}
grid: {dgp.overlap: [good, poor]}
n: [800]
replications: 1000
seed: 1

estimators:
  tmle: &tmle
    label: TMLE
    _target_: simstudy.estimators.tmle.TMLE
    fluctuation: single
    by_arm: false
  ctmle: &ctmle
    label: C-TMLE
    _target_: simstudy.estimators.collaborative.CTMLE
    by_arm: false
  ctmle_plain_se:
    <<: *ctmle
    label: C-TMLE, efficient-curve SE
    se: influence
  ctmle_preordered:
    <<: *ctmle
    label: C-TMLE, pre-ordered
    order: [x1, x3, x2]
  tmle_omitted:
    <<: *tmle
    label: TMLE, x1 not in the outcome model
    outcome: &omitted {_target_: simstudy.learners.glm.GLM, formula: A + x2 + x3}
  ctmle_omitted:
    <<: *ctmle
    label: C-TMLE, x1 not in the outcome model
    outcome: *omitted
