"""The one route from an influence curve to a standard error and an interval."""

import math
from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample


def from_influence(
    target: str,
    estimate: float,
    influence: np.ndarray,
    data: Sample,
    *,
    level: float = 0.95,
    centred: bool = True,
    **fields: Any,
) -> Estimate:
    """The result whose error is about the mean of `influence`, weights being already inside it."""
    se = standard_error(influence, data.clusters, centred=centred)
    result = Estimate(target, float(estimate), se, influence=influence, **fields)
    result.lower, result.upper = result.interval(level)
    return result


def standard_error(
    influence: np.ndarray, clusters: np.ndarray | None = None, *, centred: bool = True
) -> float:
    """From the curve's sums over G clusters: `centred` with divisor G - 1, or squared as is."""
    sums = influence if clusters is None else np.bincount(clusters, influence)
    count = len(sums)
    if count < 2:
        raise NotEstimable("a standard error needs two independent units", stage="se")
    if not centred:
        return math.sqrt(sums @ sums) / len(influence)
    deviations = sums - sums.sum() / count
    return math.sqrt(deviations @ deviations * count / (count - 1)) / len(influence)
