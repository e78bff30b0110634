# Where a causal forest is biased: mean estimate, truth and coverage along one covariate
# @package _global_
title: The causal forest along a covariate
aims: Show where smoothing biases the estimated effect, and what that does to its coverage.

dgp:
  _target_: simstudy.dgps.heterogeneous.Heterogeneous
  design: smooth
  d: 4
  points: line
  n_points: 25
n: [2000]
replications: 100
seed: 1
grid:
  dgp.design: [smooth, spike]

estimators:
  causal_forest:
    label: Causal forest
    _target_: simstudy.estimators.forest.causal.CausalForest
    targets: [cate]
  knn:
    label: 50 nearest neighbours
    _target_: simstudy.estimators.forest.neighbours.NeighbourEffect
    k: 50
