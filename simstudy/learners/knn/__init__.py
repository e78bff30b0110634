"""Nearest-neighbour regression."""

from simstudy.learners.knn.learner import KNN, KNNModel

__all__ = ["KNN", "KNNModel"]
