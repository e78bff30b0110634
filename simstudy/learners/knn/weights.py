"""From ranked neighbours to weighted means.

Among k, a neighbour weighs exp(-decay (distance / bandwidth)^2), and the bandwidth is the distance
to neighbour k + 1.
"""

from collections.abc import Iterator
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from simstudy.core.compiled import kernel

SMALLEST_BANDWIDTH = 1e-6
LARGEST_RATIO = 1 - 1e-6
_DEGREE = 8
_BLOCK = 64
_CHUNK_CELLS = 28_000  # ranks * queries held at once, so that they stay in the processor's cache


class Neighbours(NamedTuple):
    """(ranks, queries) each: the squared distance, weighted response and weight, nearest first.

    Rows at one distance each carry the mean over all of them, so a tie at rank k is shared.
    `weights` may have a single row, which serves every rank.
    """

    squares: np.ndarray
    totals: np.ndarray
    weights: np.ndarray


def chunks(queries: int, ranks: int) -> Iterator[slice]:
    step = max(_CHUNK_CELLS // ranks // _BLOCK, 1) * _BLOCK
    return (slice(start, start + step) for start in range(0, queries, step))


@cache
def decay_of(shape: str, k: int) -> float:
    return NormalDist().inv_cdf(0.5 / (k + 1)) ** 2 / 2 if shape == "gaussian" else 0.0


def weighted_means(found: Neighbours, decay: float) -> np.ndarray:
    """Each query's mean over all its neighbours but the last."""
    ratios = found.squares[:-1] / np.maximum(found.squares[-1], SMALLEST_BANDWIDTH**2)
    closeness = np.exp(-decay * np.minimum(ratios, LARGEST_RATIO**2))
    return (closeness * found.totals[:-1]).sum(0) / (closeness * found.weights[:-1]).sum(0)


def squared_errors(found: Neighbours, shape: str, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For k = 1, 2, ..., the weighted sum of the squared errors with which the means predict y."""
    series = _series(shape, len(found.squares) - 1)
    errors = np.zeros(len(series))
    _add_errors(*found, series, y, weight, errors)
    return errors


@cache
def _series(shape: str, most: int) -> np.ndarray:
    """For each k, a polynomial for exp(-decay t) on [0, 1]: good to 1e-8 at 25, 1e-5 at 1000."""
    nodes = (1 + np.polynomial.chebyshev.chebpts1(_DEGREE + 1)) / 2
    decays = [decay_of(shape, k) for k in range(1, most + 1)]
    changes = np.expm1(-np.outer(nodes, decays))
    series = np.linalg.solve(np.vander(nodes, increasing=True), changes).T.copy()
    series[:, 0] += 1
    return series


@kernel(reorder=True)
def _add_errors(
    squares: np.ndarray,
    totals: np.ndarray,
    weights: np.ndarray,
    series: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    errors: np.ndarray,
) -> None:
    """With a polynomial for a weight, each k needs only running sums of the distances' powers."""
    most = len(series)
    sums, units, means = np.empty(2 * (_DEGREE + 1) * _BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    for first in range(0, len(y), _BLOCK):
        size = min(_BLOCK, len(y) - first)
        farthest, own_y, own_weight = squares[most, first:], y[first:], weight[first:]
        for i in range(len(sums)):
            sums[i] = 0.0
        for i in range(size):  # a unit in which no power overflows
            units[i] = 1 / max(farthest[i], SMALLEST_BANDWIDTH**2)
        for k in range(most):
            square, bandwidth = squares[k, first:], squares[k + 1, first:]
            total, mass = totals[k, first:], weights[min(k, len(weights) - 1), first:]
            for i in range(size):
                near, new_total, new_mass = square[i] * units[i], total[i], mass[i]
                inverse = 1 / max(max(bandwidth[i], SMALLEST_BANDWIDTH**2) * units[i], 1e-36)
                above, below, power, factor = 0.0, 0.0, 1.0, 1.0
                for m in range(_DEGREE + 1):
                    # Numba's check for a negative index would keep the loop from vectorising.
                    here, there = np.uint64(2 * m * _BLOCK + i), np.uint64((2 * m + 1) * _BLOCK + i)
                    top, bottom = sums[here] + power * new_total, sums[there] + power * new_mass
                    sums[here], sums[there], term = top, bottom, series[k, m] * factor
                    above, below = above + term * top, below + term * bottom
                    power, factor = power * near, factor * inverse
                means[i] = above / below
            error = 0.0
            for i in range(size):
                error += own_weight[i] * (means[i] - own_y[i]) ** 2
            errors[k] += error
