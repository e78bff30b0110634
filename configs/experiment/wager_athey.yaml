# Wager and Athey's three tables: their forests against nearest neighbours, as d grows
# @package _global_
title: Wager and Athey's (2018) forests
aims: >-
  Compare the error and the coverage of forests and of nearest neighbours at random test points.
  Table 1 has confounding and propensity trees, against 10 and 100 neighbours. Tables 2 and 3 have
  a smooth and a spiked effect and double-sample trees, against 7 and 50, then 10 and 100.

params:
  table: table1
  table1:
    {design: confounded, n: 500, points: 100, kind: propensity, s: 50, trees: 1000, few: 10, many: 100}
  table2:
    {design: smooth, n: 5000, points: 1000, kind: double_sample, s: 2500, trees: 2000, few: 7, many: 50}
  table3:
    {design: spike, n: 10000, points: 1000, kind: double_sample, s: 2000, trees: 10000, few: 10, many: 100}

dgp:
  _target_: simstudy.dgps.heterogeneous.Heterogeneous
  design: ${params.${params.table}.design}
  n_points: ${params.${params.table}.points}
  d: 2
n: ${params.${params.table}.n}
replications: 40
seed: 1
scenarios:
  - {params.table: table1, dgp.d: 2}
  - {params.table: table1, dgp.d: 5}
  - {params.table: table1, dgp.d: 10}
  - {params.table: table1, dgp.d: 15}
  - {params.table: table1, dgp.d: 20}
  - {params.table: table1, dgp.d: 30}
  - {params.table: table2, dgp.d: 2}
  - {params.table: table2, dgp.d: 3}
  - {params.table: table2, dgp.d: 4}
  - {params.table: table2, dgp.d: 5}
  - {params.table: table2, dgp.d: 6}
  - {params.table: table2, dgp.d: 8}
  - {params.table: table3, dgp.d: 2}
  - {params.table: table3, dgp.d: 3}
  - {params.table: table3, dgp.d: 4}
  - {params.table: table3, dgp.d: 5}
  - {params.table: table3, dgp.d: 6}
  - {params.table: table3, dgp.d: 8}

estimators:
  forest:
    label: Forest
    _target_: simstudy.estimators.forest.wager_athey.WagerAtheyForest
    kind: ${params.${params.table}.kind}
    subsample: ${params.${params.table}.s}
    trees: ${params.${params.table}.trees}
  knn_few:
    label: Few neighbours
    _target_: simstudy.estimators.forest.neighbours.NeighbourEffect
    interval: normal
    k: ${params.${params.table}.few}
  knn_many:
    label: Many neighbours
    _target_: simstudy.estimators.forest.neighbours.NeighbourEffect
    interval: normal
    k: ${params.${params.table}.many}
