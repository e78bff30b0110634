# Distributional nearest neighbours for a regression function, along one covariate
# @package _global_
title: Local means by distributional nearest neighbours
aims: >-
  Split the error along X1 into smoothing bias and noise, and see where the jackknife interval
  covers, with and without the two-scale correction.

dgp:
  _target_: simstudy.dgps.dnn.LocalMean
  design: sinusoidal
  points: [[-1.5, 0], [-1, 0], [-0.5, 0], [0, 0], [0.5, 0], [1, 0], [1.5, 0]]
n: [250, 1000]
replications: 1000
seed: 1
grid:
  dgp.design: [sinusoidal, bump, linear, constant]

estimators:
  dnn:
    label: DNN
    _target_: simstudy.estimators.dnn.mean.DNNMean
  two_scale:
    label: Two-scale DNN
    _target_: simstudy.estimators.dnn.mean.DNNMean
    weighting: {two_scale: true}

metrics:
  smoothing: {_target_: simstudy.estimators.dnn.metrics.smoothing_error}
