"""A kernel-weighted mean of the k nearest rows, with k chosen by leave-one-out error."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Protocol

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import numbers
from simstudy.core.compiled import kernel
from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.expressions import parse
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.knn.line import Line
from simstudy.learners.knn.tree import Tree

LARGEST_K = 100_000
LARGEST_MAX_K = 1000  # choosing k costs rows * max_k^2
_CHUNK_CELLS = 13_000  # ranks * queries held at once, so that they stay in the processor's cache


class Search(Protocol):
    """Gives (3, ranks, queries): the squared distance, weighted response and weight by rank.

    Rows at one distance each carry the mean over all of them, so a tie at rank k is shared.
    """

    def around(self, queries: np.ndarray, ranks: int) -> np.ndarray:
        """The neighbours of new points."""

    def around_own(self, rows: slice, ranks: int) -> np.ndarray:
        """The neighbours of training rows, each left out in turn."""


@dataclass(frozen=True)
class KNN:
    """Nearest neighbours, weighted by a Gaussian kernel as in R's kknn, or uniformly.

    Without `k`, it is the one up to `max_k` of least leave-one-out squared error. `features` are
    expressions to measure distance on in place of the task's columns, such as `10 * A + W`.
    """

    k: int | None = None
    max_k: int = 25
    kernel: str = "gaussian"
    standardize: bool = True
    features: Sequence[str] | None = None

    def __post_init__(self) -> None:
        check_choice("kernel", self.kernel, ("gaussian", "uniform"))
        if self.k is not None:
            _check_count("k", self.k, LARGEST_K)
        _check_count("max_k", self.max_k, LARGEST_MAX_K)
        if self.features is not None:
            texts = [self.features] if isinstance(self.features, str) else self.features
            object.__setattr__(self, "features", tuple(parse(str(text)).text for text in texts))

    def train(self, task: Task, rng: Generator) -> "KNNModel":
        data = task.data
        x, y, weight, units = self.coordinates(task, data), task.y, data.weights, data.units
        if data.roles.weights is not None:
            kept = weight > 0
            x, y, weight = x[kept], y[kept], weight[kept]
            units = None if units is None else units[kept]
        available = len(y) - (self.kernel == "gaussian")  # its bandwidth is neighbour k + 1
        if self.k is None:
            available -= 1 if units is None else int(np.bincount(units).max())
        if available < (self.k or 1):
            wanted = f"{self.k} neighbours" if self.k else "choosing the number of neighbours"
            raise NotEstimable(f"{len(y)} rows are too few for {wanted}")
        search, order = _search(x, self._scale(x), y, weight, units if self.k is None else None)
        if self.k is not None:
            return KNNModel(self, task, search, self.k, None)
        errors = self._errors(search, y[order], weight[order], min(self.max_k, available))
        return KNNModel(self, task, search, 1 + int(errors.argmin()), errors)

    def coordinates(self, task: Task, data: Sample) -> np.ndarray:
        """The (rows, features) matrix on which distance is measured."""
        if self.features is None:
            x = task.x_at(data)
        else:
            columns = [numbers(text, parse(text)(data)) for text in self.features]
            x = np.column_stack(columns) if columns else np.empty((data.n_rows, 0))
            if len(x) != data.n_rows:
                raise UsageError(f"The features {self.features} give no value for each row.")
        return x if x.shape[1] else np.zeros((data.n_rows, 1))

    def _scale(self, x: np.ndarray) -> np.ndarray:
        if not self.standardize or len(x) < 2:
            return np.ones(x.shape[1])
        shifted = x - x[0]  # exactly zero for a constant feature, which then counts for nothing
        spread = shifted.std(axis=0, ddof=1)
        return np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)

    def _errors(self, search: Search, y: np.ndarray, weight: np.ndarray, most: int) -> np.ndarray:
        """The leave-one-out mean squared error for k = 1, ..., most."""
        errors = np.zeros(most)
        for rows in _chunks(len(y), most + 1):
            residuals = _means(search.around_own(rows, most + 1), _decays(self.kernel, 1, most))
            residuals -= y[rows]
            errors += np.square(residuals, out=residuals) @ weight[rows]
        return errors / weight.sum()


@dataclass(frozen=True)
class KNNModel:
    """`errors` holds the leave-one-out mean squared error of k = 1, 2, ..., if k was chosen."""

    learner: KNN
    task: Task
    search: Search
    k: int
    errors: np.ndarray | None

    def predict(self, data: Sample) -> np.ndarray:
        x = self.learner.coordinates(self.task, data)
        decay = _decays(self.learner.kernel, self.k, self.k)
        result = np.empty(len(x))
        for rows in _chunks(len(x), self.k + 1):
            result[rows] = _means(self.search.around(x[rows], self.k + 1), decay)[0]
        return result


def _check_count(name: str, value: object, largest: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not 0 < value <= largest
    ):
        raise UsageError(f"kNN's {name} must be a whole number from 1 to {largest}, not {value!r}.")


def _search(
    x: np.ndarray, scale: np.ndarray, y: np.ndarray, weight: np.ndarray, units: np.ndarray | None
) -> tuple[Search, np.ndarray | slice]:
    """The fastest search that applies, and the order in which it holds the rows."""
    if x.shape[1] == 1 and units is None:
        order = x[:, 0].argsort()
        line = x[:, 0][order]
        if (line[1:] > line[:-1]).all():
            return Line(line, scale[0], (weight * y)[order], weight[order]), order
    return Tree(x, scale, weight * y, weight, units), slice(None)


def _chunks(size: int, ranks: int) -> Iterator[slice]:
    step = max(_CHUNK_CELLS // ranks // 32, 1) * 32
    return (slice(start, start + step) for start in range(0, size, step))


@cache
def _decays(shape: str, first: int, last: int) -> np.ndarray:
    """For each k, the c with which a neighbour weighs exp(-c (distance / bandwidth)^2)."""
    quantiles = np.array([NormalDist().inv_cdf(0.5 / (k + 1)) for k in range(first, last + 1)])
    return quantiles**2 / 2 * (shape == "gaussian")


@kernel(reorder=True)
def _means(found: np.ndarray, decays: np.ndarray) -> np.ndarray:
    """Each query's weighted mean for the last `len(decays)` values of k that `found` allows.

    A call to exp would not vectorise. Its argument is centred and divided by 16, which leaves a
    short series, good to 1e-12 for k up to 25 and to 1e-9 for k up to 1000.
    """
    size = found.shape[2]
    means, slopes, mass = np.empty((len(decays), size)), np.empty(size), np.empty(size)
    for choice in range(len(decays)):
        k = found.shape[1] - len(decays) + choice
        decay, mean, bandwidths = decays[choice] / 16, means[choice], found[0, k]
        centre = decay / 2
        least = centre - decay * (1 - 1e-6) ** 2
        for i in range(size):
            slopes[i] = decay / max(bandwidths[i], 1e-12)
            mean[i] = mass[i] = 0.0
        for rank in range(k):
            squares, totals, weights = found[0, rank], found[1, rank], found[2, rank]
            for i in range(size):
                u = max(centre - slopes[i] * squares[i], least)
                tail = 1 / 24 + u * (1 / 120 + u * (1 / 720 + u * (1 / 5040)))
                closeness = (1 + u * (1 + u * (1 / 2 + u * (1 / 6 + u * tail)))) ** 16
                mean[i] += closeness * totals[i]
                mass[i] += closeness * weights[i]
        for i in range(size):
            mean[i] /= mass[i]
    return means
