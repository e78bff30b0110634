# The book's family of laws Pi_h, with boosted trees as the outcome regression
# @package _global_
title: Along the family of laws
aims: >-
  Follow the plug-in, the one-step estimator and TMLE, each on boosted trees, as h moves the average
  effect, and compare their variance with the efficiency bound.

dgp: {_target_: simstudy.dgps.book.BookFamily, h: 0.0}
n: [1000]
replications: 300
seed: 1
grid:
  dgp.h: [-0.2, 0.0, 0.2]

params:
  trees: {_target_: simstudy.learners.boosting.BoostedTrees}

estimators:
  plug_in:
    label: G-computation, trees
    _target_: simstudy.estimators.gcomp.GComputation
    outcome: ${params.trees}
    se: naive
  one_step:
    label: One-step, trees
    _target_: simstudy.estimators.aipw.AIPW
    outcome: ${params.trees}
  targeted:
    label: TMLE, trees
    _target_: simstudy.estimators.tmle.TMLE
    outcome: ${params.trees}
    outcome_range: [0, 1]
