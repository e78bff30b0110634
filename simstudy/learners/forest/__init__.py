"""Honest forests: one tree grower, composed with strategies.

`sampling` says which rows a tree gets, `relabelling` what a node's rows respond with, `splitting`
which split is best, `leaves` what a leaf stores, and `prediction` what the leaves add up to.
"""

from simstudy.core.exports import lazy_exports

__getattr__, __all__ = lazy_exports(__name__, {"regression": "RegressionForest"})
