"""The one route from an influence curve to a standard error and an interval."""

import math
from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample

FEW_CLUSTERS = 30  # with fewer, the interval is Student's, since the normal one is too short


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
    if result.df is None and data.clusters is not None and cluster_count(data) < FEW_CLUSTERS:
        result.df = max(cluster_count(data) - 1, 1)
    result.lower, result.upper = result.interval(level)
    return result


def standard_error(
    influence: np.ndarray, clusters: np.ndarray | None = None, *, centred: bool = True
) -> float:
    """From the curve's sums over G clusters: `centred` with divisor G - 1, or squared as is."""
    sums = cluster_sums(influence, clusters)
    count = len(sums)
    if count < 2:
        raise NotEstimable("a standard error needs two independent units", stage="se")
    if not centred:
        return math.sqrt(sums.dot(sums)) / len(influence)
    deviations = sums - float(np.add.reduce(sums)) / count
    return math.sqrt(float(deviations.dot(deviations)) * count / (count - 1)) / len(influence)


def cluster_count(data: Sample) -> int:
    """The number of independent units that have weight."""
    return int(np.count_nonzero(cluster_sums(data.weights, data.clusters)))


def cluster_sums(values: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    """One total for each independent unit."""
    return values if clusters is None else np.bincount(clusters, values)
