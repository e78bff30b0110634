"""Collaborative TMLE: the search for a propensity model, the estimator, and what it selected."""

from simstudy.estimators.collaborative.estimator import CTMLE
from simstudy.estimators.collaborative.selection import SelectionPath, selection_frequencies

__all__ = ["CTMLE", "SelectionPath", "selection_frequencies"]
