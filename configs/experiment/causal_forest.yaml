# The causal forest's error and coverage at test points, in four designs
# @package _global_
title: The generalized causal forest
aims: >-
  Measure the error and the pointwise coverage of the estimated effect under confounding, under
  heterogeneity and under both, and those of the doubly robust average effect.

dgp: {_target_: simstudy.dgps.heterogeneous.Heterogeneous, design: smooth, d: 10, n_points: 1000}
n: [800, 1600]
replications: 60
seed: 1
grid:
  dgp.design: [confounded, smooth, spike, both]

estimators:
  causal_forest:
    label: Causal forest
    _target_: simstudy.estimators.forest.causal.CausalForest
    trees: 2000
