# Wager and Athey's forest of double-sample trees: effects at test points
_target_: simstudy.estimators.forest.wager_athey.WagerAtheyForest
label: Double-sample forest
kind: double_sample
trees: 2000
