# Partially linear quantile regression at a point, by distributional nearest neighbours
# @package _global_
title: Local quantile coefficients by distributional nearest neighbours
aims: >-
  Compare the one-step and the exact root, the true and a kernel density, and true and cross-fitted
  nuisances, under errors with and without a cusp at their median.

dgp: {_target_: simstudy.dgps.dnn.LocalQuantile, errors: laplace, quantile: 0.5}
n: [250, 2000]
replications: 600
seed: 1
grid:
  dgp.errors: [laplace, normal]

estimators:
  one_step: &oracle
    label: One step, kernel density
    _target_: simstudy.estimators.dnn.quantile.DNNQuantile
    quantile: ${dgp.quantile}
    shape: oracle
    regressor_means: oracle
    density: kernel
  true_density:
    <<: *oracle
    label: One step, true density
    density: oracle
  root:
    <<: *oracle
    label: Root, kernel density
    solve: root
  cross_fitted:
    label: One step, cross-fitted nuisances
    _target_: simstudy.estimators.dnn.quantile.DNNQuantile
    quantile: ${dgp.quantile}
    density: kernel
