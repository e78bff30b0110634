"""Distances from a target point to every row, and the nearest rows in order.

Every distance subtracts before it scales or squares, so that exact ties stay exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.core.errors import DataError

DISTANCES = ("l2", "l1", "l2_scaled", "mahalanobis")
_SMALLEST_SD = 1e-12


@dataclass(slots=True)
class Distance:
    """A distance on `columns` (read-only, contiguous), with any scaling that they determine."""

    name: str
    columns: Sequence[np.ndarray]
    scaling: np.ndarray | None

    def to(self, point: Sequence[float]) -> np.ndarray:
        total = np.empty(len(self.columns[0]))
        if self.name == "mahalanobis":
            _whitened(total, np.array(self.columns), np.array(point), self.scaling)
            return total
        last = len(self.columns) - 1
        for j, column in enumerate(self.columns):
            scale = 1.0 if self.scaling is None else self.scaling[j]
            _add_column(total, column, point[j], scale, self.name != "l1", j == 0, j == last)
        return total


def fit_distance(name: str, columns: Sequence[np.ndarray]) -> Distance:
    if name in ("l2", "l1"):
        return Distance(name, columns, None)
    sd = np.array([_sd(column) for column in columns])
    if name == "l2_scaled":
        return Distance(name, columns, 1 / np.maximum(sd, _SMALLEST_SD))
    return Distance(name, columns, _whitening(np.array(columns), sd))


def nearest(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At least the `count` nearest rows in order, and their distances. Ties are never split."""
    if len(distances) <= 4 * count + 1000:
        rows = distances.argsort()
    else:
        rows = _candidates(distances, count)
        rows = rows[distances[rows].argsort()]
    ordered = distances[rows]
    if not ordered[count - 1] < np.inf:
        raise DataError("The distances to the target point overflow: rescale the covariates.")
    return rows, ordered


def _candidates(distances: np.ndarray, count: int) -> np.ndarray:
    """Rows within a radius that a subsample suggests, or the exact radius if they are too few."""
    stride = max(1, count // 64)
    rank = count * 3 // (2 * stride)
    rows = np.flatnonzero(distances <= np.partition(distances[::stride], rank)[rank])
    if len(rows) < count:
        rows = np.flatnonzero(distances <= np.partition(distances, count - 1)[count - 1])
    return rows


def _sd(column: np.ndarray) -> float:
    # Shifting first makes a constant column's sd exactly 0.
    return float((column - column[0]).std(ddof=1)) if len(column) > 1 else 0.0


def _whitening(columns: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """A matrix R for which R'R is the pseudo-inverse of the covariance.

    The rank is judged on the correlations, so that a column is never dropped for its units.
    """
    sd = np.where(sd > 0, sd, 1.0)
    standard = (columns - columns[:, :1]) / sd[:, None]
    standard -= standard.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(standard @ standard.T / max(columns.shape[1] - 1, 1))
    kept = values > 1e-12 * values.max()
    if kept.all():
        return np.ascontiguousarray((vectors / np.sqrt(values)).T / sd)
    root = sd[:, None] * vectors[:, kept] * np.sqrt(values[kept])
    return np.ascontiguousarray(np.linalg.pinv(root))


@kernel
def _add_column(
    total: np.ndarray,
    column: np.ndarray,
    centre: float,
    scale: float,
    square: bool,
    first: bool,
    last: bool,
) -> None:
    """Taking one column at a time spares a copy of the covariates into a matrix."""
    for i in range(len(total)):
        gap = abs(column[i] - centre) * scale
        value = gap * gap if square else gap
        if not first:
            value += total[i]
        total[i] = np.sqrt(value) if last and square else value


@kernel
def _whitened(total: np.ndarray, columns: np.ndarray, point: np.ndarray, root: np.ndarray) -> None:
    block = 256
    part = np.empty(block)
    for start in range(0, len(total), block):
        sums = total[start : start + block]
        sums[:] = 0.0
        for axis in range(len(root)):
            part[:] = 0.0
            for j in range(len(point)):
                column, centre, loading = columns[j, start:], point[j], root[axis, j]
                for i in range(len(sums)):
                    part[i] += (column[i] - centre) * loading
            for i in range(len(sums)):
                sums[i] += part[i] * part[i]
        for i in range(len(sums)):
            sums[i] = np.sqrt(sums[i])
