# Distributional nearest neighbours against the causal forest, on the same samples
# @package _global_
title: Two ways to a conditional treatment effect
aims: >-
  Compare the bias, error and coverage of nearest neighbours and of the causal forest along X1.
  Each fits its own nuisances; DNN with the true ones shows what fitting them costs.

dgp:
  _target_: simstudy.dgps.dnn.LocalEffect
  design: dgp1_linear
  points: [[-1, 0], [-0.5, 0], [0, 0], [0.5, 0], [1, 0]]
n: [1000]
replications: 200
seed: 1
grid:
  dgp.design:
    - dgp1_linear
    - dgp2_nonlinear
    - dgp3_sparse_overlap
    - dgp4_clustered
    - dgp5_correlated
    - dgp6_nuisance_efficiency

params:
  forest: {_target_: simstudy.learners.forest.regression.RegressionForest, trees: 100}

estimators:
  dnn: &fitted
    label: DNN
    _target_: simstudy.estimators.dnn.effect.DNNEffect
    outcome: ${params.forest}
    propensity: ${params.forest}
  two_scale:
    <<: *fitted
    label: Two-scale DNN
    weighting: {two_scale: true}
  dnn_oracle:
    label: DNN, true nuisances
    _target_: simstudy.estimators.dnn.effect.DNNEffect
    outcome: {_target_: simstudy.learners.oracle.Oracle}
    propensity: {_target_: simstudy.learners.oracle.Oracle}
  causal_forest:
    label: Causal forest
    _target_: simstudy.estimators.forest.causal.CausalForest
    targets: [cate]
