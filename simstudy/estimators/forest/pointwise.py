"""A function's values at target points, as a group of targets."""

from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.estimate import Estimate
from simstudy.estimators.points import chosen_points, positions
from simstudy.learners.forest.features import Coding
from simstudy.learners.forest.forest import Forest


def points_of(coding: Coding, points: Any) -> np.ndarray:
    """The estimator's own points, else the sample's, as a matrix."""
    x = chosen_points(coding.data, points, coding.matrix)
    if len(x) == 0:
        raise UsageError("There are no target points.")
    return x


def at_points(forest: Forest, x: np.ndarray, level: float, with_se: bool = True) -> Estimate:
    result = forest.estimate(x, level) if with_se else Estimate(forest.target, forest.predict(x))
    if np.isnan(result.estimate).all():
        raise NotEstimable("no target point has a leaf with both arms")
    result.extras, result.details = positions(x), forest
    return result
