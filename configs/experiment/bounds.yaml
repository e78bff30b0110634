# Manski, instrument and Lee bounds, scored by whether their interval holds the true effect
# @package _global_
title: Bounds on effects that the data do not identify
aims: >-
  Show that intervals around bounds hold the true effect where a confounded comparison does not, and
  how much each further assumption narrows them.

dgp: {_target_: simstudy.dgps.unidentified.Encouragement}
n: [200, 800, 3200]
replications: 1000
seed: 1

estimators:
  difference:
    label: Difference in means
    _target_: simstudy.estimators.difference.DifferenceInMeans
  manski:
    label: Manski
    _target_: simstudy.estimators.bounds.Manski
  manski_monotone:
    label: Manski, monotone response and selection
    _target_: simstudy.estimators.bounds.Manski
    assumption: mts_mtr
  instrument:
    label: Manski, instrument
    _target_: simstudy.estimators.bounds.InstrumentBounds
  balke_pearl:
    label: Balke-Pearl
    _target_: simstudy.estimators.bounds.BalkePearl
  lee:
    label: Lee (the offer's effect on wages)
    _target_: simstudy.estimators.bounds.Lee
    assignment: Z
    response: wage
