"""Distances from a target point to every row, and the nearest rows in order.

Every distance subtracts before it scales or squares, so that exact ties stay exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.core.columns import frozen
from simstudy.core.compiled import kernel
from simstudy.core.errors import DataError

DISTANCES = ("l2", "l1", "l2_scaled", "mahalanobis")
_SMALLEST_SD = 1e-12
_BLOCK = 2**15

Ranked = tuple[np.ndarray, np.ndarray]  # rows, and their distances


@dataclass(slots=True)
class Distance:
    """A distance on `columns` (read-only, contiguous), with any scaling that they determine."""

    name: str
    columns: Sequence[np.ndarray]
    scaling: np.ndarray | None
    # Estimators on one sample most often ask about the same point.
    _last_sort: tuple[Sequence[float], Ranked] | None = None

    def to(self, point: Sequence[float]) -> np.ndarray:
        return self._measure(self.columns, point)

    def nearest(self, point: Sequence[float], count: int) -> Ranked:
        """At least the `count` nearest rows in order, and their distances. Ties are never split."""
        if len(self.columns[0]) > 4 * count + 1000:
            rows, distances = self._candidates(point, count)
            order = distances.argsort()
            ranked = rows[order], distances[order]
        elif (last := self._last_sort) is not None and last[0] == point:
            ranked = last[1]
        else:
            distances = self.to(point)
            order = distances.argsort()
            ranked = order, distances[order]
            self._last_sort = point, ranked
        if not ranked[1][count - 1] < np.inf:
            raise DataError("The distances to the target point overflow: rescale the covariates.")
        return ranked

    def _candidates(self, point: Sequence[float], count: int) -> Ranked:
        """Rows within a radius that a subsample suggests, or the exact one if they are too few."""
        if len(self.columns[0]) <= 4 * _BLOCK:
            distances = self.to(point)
            stride = max(1, count // 64)
            rows = np.flatnonzero(distances <= _radius(distances[::stride], count / stride))
            found = rows, distances[rows]
        else:
            found = self._scan(point, count)
        if len(found[0]) >= count:
            return found
        distances = self.to(point)
        rows = np.flatnonzero(~(distances > np.partition(distances, count - 1)[count - 1]))
        return rows, distances[rows]

    def _scan(self, point: Sequence[float], count: int) -> Ranked:
        """Block by block, so that the distances never leave the processor's cache."""
        stride = max(1, count // 64)
        subsample = [frozen(column[::stride].copy()) for column in self.columns]
        radius = _radius(self._measure(subsample, point), count / stride)
        rows, distances = [], []
        for start in range(0, len(self.columns[0]), _BLOCK):
            block = self._measure([x[start : start + _BLOCK] for x in self.columns], point)
            inside = (block <= radius).nonzero()[0]
            rows.append(inside + start)
            distances.append(block[inside])
        return np.concatenate(rows), np.concatenate(distances)

    def _measure(self, columns: Sequence[np.ndarray], point: Sequence[float]) -> np.ndarray:
        total = np.empty(len(columns[0]))
        if self.name == "mahalanobis":
            _whitened(total, np.array(columns), np.array(point), self.scaling)
            return total
        last = len(columns) - 1
        for j, column in enumerate(columns):
            scale = 1.0 if self.scaling is None else self.scaling[j]
            _add_column(total, column, point[j], scale, self.name != "l1", j == 0, j == last)
        return total


def fit_distance(name: str, columns: Sequence[np.ndarray]) -> Distance:
    if name in ("l2", "l1"):
        return Distance(name, columns, None)
    sd = np.array([_sd(column) for column in columns])
    if name == "l2_scaled":
        return Distance(name, columns, 1 / np.maximum(sd, _SMALLEST_SD))
    varies, root = sd > 0, np.zeros((len(columns), len(columns)))
    if varies.any():
        whitening = _whitening(np.array(columns)[varies], sd[varies])
        root[: len(whitening), varies] = whitening
    return Distance(name, columns, root)


def _radius(subsample: np.ndarray, expected: float) -> float:
    """Half as many rows again as are needed: about four standard errors to spare."""
    rank = int(1.5 * expected)
    return np.partition(subsample, rank)[rank]


def _sd(column: np.ndarray) -> float:
    # Shifting first makes a constant column's sd exactly 0.
    return float((column - column[0]).std(ddof=1)) if len(column) > 1 else 0.0


def _whitening(columns: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """A matrix R for which R'R is the pseudo-inverse of the covariance.

    The rank is judged on the correlations, so that a column is never dropped for its units.
    """
    standard = (columns - columns[:, :1]) / sd[:, None]
    standard -= standard.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(standard @ standard.T / (columns.shape[1] - 1))
    kept = values > 1e-12 * values.max()
    if kept.all():
        return (vectors / np.sqrt(values)).T / sd
    root = sd[:, None] * vectors[:, kept] * np.sqrt(values[kept])
    return np.linalg.pinv(root)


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
