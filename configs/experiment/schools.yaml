# Students in schools: the causal forest's average effects, with and without the clusters
# @package _global_
title: A causal forest on clustered data
aims: >-
  Check that cluster-robust intervals cover when the effect varies between schools, and show how
  short intervals fall that treat students as independent.

dgp: {_target_: simstudy.dgps.schools.Schools, school_size: 50, effect_sd: 0.15}
n: [4000]
replications: 200
seed: 1

estimators:
  causal_forest: &forest
    label: Clustered, students weigh equally
    _target_: simstudy.estimators.forest.causal.CausalForest
    trees: 500
    targets: [ate, att]
  equal_schools:
    <<: *forest
    label: Clustered, schools weigh equally
    equalize_clusters: true
  unclustered:
    <<: *forest
    label: Clusters ignored
    ignore_clusters: true
