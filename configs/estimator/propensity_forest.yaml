# Wager and Athey's forest of propensity trees: effects at test points
_target_: simstudy.estimators.forest.wager_athey.WagerAtheyForest
label: Propensity forest
kind: propensity
trees: 2000
