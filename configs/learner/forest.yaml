# An honest regression forest, out of bag on its own training rows
_target_: simstudy.learners.forest.regression.RegressionForest
trees: 500
bag_size: 1
