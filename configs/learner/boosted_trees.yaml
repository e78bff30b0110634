# Gradient-boosted trees, with rounds, rate and depth chosen by cross-validation
_target_: simstudy.learners.boosting.BoostedTrees
rounds: [10, 20, 30]
rate: [0.1, 0.2]
depth: [1, 2, 5]
min_leaf: 5
loss: auto  # logistic for a binary response, else squared
folds: 10
