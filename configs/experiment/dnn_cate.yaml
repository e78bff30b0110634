# Distributional nearest neighbours for a treatment effect at a point, in six designs
# @package _global_
title: Conditional treatment effects by distributional nearest neighbours
aims: >-
  Measure the smoothing bias of the estimator, the accuracy of its jackknife standard error, and
  what the two-scale correction removes in bias and adds in variance. The nuisances are the true ones.

dgp: {_target_: simstudy.dgps.dnn.LocalEffect, design: dgp1_linear}
n: [1000]
replications: 10000
seed: 1
grid:
  dgp.design:
    - dgp1_linear
    - dgp2_nonlinear
    - dgp3_sparse_overlap
    - dgp4_clustered
    - dgp5_correlated
    - dgp6_nuisance_efficiency

estimators:
  dnn: &oracle
    label: DNN
    _target_: simstudy.estimators.dnn.effect.DNNEffect
    outcome: {_target_: simstudy.learners.oracle.Oracle}
    propensity: {_target_: simstudy.learners.oracle.Oracle}
  two_scale:
    <<: *oracle
    label: Two-scale DNN
    weighting: {two_scale: true}
