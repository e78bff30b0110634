# The generalized causal forest: effects at test points, and their doubly robust average
_target_: simstudy.estimators.forest.causal.CausalForest
label: Causal forest
trees: 2000
