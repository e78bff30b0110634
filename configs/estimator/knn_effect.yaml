# Effects at test points from the k nearest neighbours in each arm
_target_: simstudy.estimators.forest.neighbours.NeighbourEffect
label: Nearest neighbours
k: 10
