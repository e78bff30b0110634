# What propensities near 0 and 1 do to G-computation, IPW, AIPW, DML and TMLE
# @package _global_
title: Efficient estimators under good and poor overlap
aims: >-
  With both working models right, compare the estimators' precision and the coverage of their
  intervals when almost no propensity lies outside [0.025, 0.975], and when 9% do.

dgp: {_target_: simstudy.dgps.overlap.Overlap, overlap: good, outcome: continuous}
grid:
  dgp.overlap: [good, poor]
n: [800]
replications: 2000
seed: 1

params:
  targets: [ate, att]

estimators:
  gcomp:
    label: G-computation
    _target_: simstudy.estimators.gcomp.GComputation
    targets: ${params.targets}
  ipw:
    label: IPW
    _target_: simstudy.estimators.ipw.IPW
    targets: ${params.targets}
  aipw:
    label: AIPW
    _target_: simstudy.estimators.aipw.AIPW
    targets: ${params.targets}
  dml:
    label: DML
    _target_: simstudy.estimators.dml.DML
    targets: ${params.targets}
  tmle:
    label: TMLE, weighted
    _target_: simstudy.estimators.tmle.TMLE
    targets: ${params.targets}
  tmle_single:
    label: TMLE, one covariate
    _target_: simstudy.estimators.tmle.TMLE
    targets: ${params.targets}
    fluctuation: single
