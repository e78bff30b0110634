"""What a forest predicts: a function of the leaves' moments, averaged over the usable trees.

Moments are weighted by the rows' weights, whose own mean comes last.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.core.compiled import kernel


class Prediction(NamedTuple):
    """`terms(y, w, weight)` are averaged in each leaf.

    `solve` takes the (k, points) forest averages and gives the estimates and their gradients in
    those averages. An estimate ignores the averages' scale, so its gradient is orthogonal to them.
    """

    terms: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    solve: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _mean_terms(y: np.ndarray, w: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.column_stack([weight * y, weight])


def _mean(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    y, mass = moments
    with np.errstate(all="ignore"):
        mean = y / mass
        return mean, np.array([1 / mass, -mean / mass])


def _slope_terms(y: np.ndarray, w: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.column_stack([y, w, y * w, w * w, np.ones(len(y))]) * weight[:, None]


def _slope(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(all="ignore"):
        y, w, yw, ww, one = moments / moments[-1]
        spread = np.where(ww - w * w > 1e-12 * ww, ww - w * w, np.nan)
        slope = (yw - y * w) / spread
        intercept = y - slope * w
        gradient = np.array([-w, slope * w - intercept, one, -slope, w * intercept])
        return slope, gradient / (spread * moments[-1])


MEAN = Prediction(_mean_terms, _mean)
SLOPE = Prediction(_slope_terms, _slope)  # of y on w, by least squares with the forest's weights


def average_moments(table: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (k, points) averages of leaves' `values` and the count of usable trees; NaN for none."""
    sums, counts = np.zeros((table.shape[1], values.shape[1])), np.zeros(table.shape[1], np.int64)
    _add_moments(table, values, sums, counts)
    with np.errstate(invalid="ignore"):
        return sums.T / counts, counts


def debiased_errors(
    table: np.ndarray, values: np.ndarray, y: np.ndarray, w: np.ndarray
) -> np.ndarray:
    """(2, points): each row's squared residual less the excess from finite trees; that excess."""
    moments, counts = average_moments(table, values)
    sums = np.ascontiguousarray((moments * counts).T)
    fitted, squares = np.empty((2, len(y)))
    _leave_trees_out(table, values, sums, np.array(w), fitted, squares)
    enough = counts > (1 if values.shape[1] == 2 else 5)
    excess = np.where(enough, squares * (counts - 1) / np.maximum(counts, 1), np.nan)
    return np.array([(y - fitted) ** 2 - excess, excess])


@kernel(allocates=False)
def _add_moments(
    table: np.ndarray, values: np.ndarray, sums: np.ndarray, counts: np.ndarray
) -> None:
    width = values.shape[1]
    for tree in range(len(table)):
        for point in range(table.shape[1]):
            leaf = table[tree, point]
            counts[point] += leaf > 0
            # Loops of known length are unrolled, which is three times as fast.
            for term in range(2):
                sums[point, term] += values[leaf, term]
            if width == 5:
                for term in range(2, 5):
                    sums[point, term] += values[leaf, term]


@kernel(allocates=False)
def _leave_trees_out(
    table: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    w: np.ndarray,
    fitted: np.ndarray,
    squares: np.ndarray,
) -> None:
    for point in range(len(w)):
        fitted[point], squares[point] = _fitted_without(0, values, sums, point, w[point]), 0.0
    for tree in range(len(table)):
        for point in range(len(w)):
            without = _fitted_without(table[tree, point], values, sums, point, w[point])
            squares[point] += (without - fitted[point]) ** 2


@kernel(allocates=False)
def _fitted_without(leaf: int, values: np.ndarray, sums: np.ndarray, point: int, w: float) -> float:
    """The fitted outcome at treatment `w`, from a point's sums less one leaf's moments."""
    y_sum = sums[point, 0] - values[leaf, 0]
    if values.shape[1] == 2:
        return y_sum / (sums[point, 1] - values[leaf, 1])
    w_sum, yw_sum = sums[point, 1] - values[leaf, 1], sums[point, 2] - values[leaf, 2]
    ww_sum, mass = sums[point, 3] - values[leaf, 3], sums[point, 4] - values[leaf, 4]
    spread, product = mass * ww_sum - w_sum * w_sum, mass * yw_sum - y_sum * w_sum
    return (y_sum * spread + product * (w * mass - w_sum)) / (mass * spread)
