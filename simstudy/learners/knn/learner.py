"""A kernel-weighted mean of the k nearest rows, with k chosen by leave-one-out error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import numbers
from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.expressions import parse
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.knn.line import Line
from simstudy.learners.knn.tree import Tree
from simstudy.learners.knn.weights import Neighbours, chunks, decay_of, squared_errors

LARGEST_K = 100_000
LARGEST_MAX_K = 1000


class Search(Protocol):
    def means(self, queries: np.ndarray, k: int, decay: float) -> np.ndarray:
        """The weighted mean of each query's k neighbours."""

    def left_out(self, rows: slice, ranks: int) -> Neighbours:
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
        most = self.k or min(self.max_k, available)
        apart = units if self.k is None else None
        order = _line_order(x) if data.roles.weights is None and apart is None else None
        search: Search
        if order is None:
            search = Tree(x, self._scale(x), weight * y, weight, apart)
        else:
            y = y[order]
            search = Line(x[:, 0][order], self._scale(x)[0], y, most + 1)
        if self.k is not None:
            return KNNModel(self, task, search, self.k, None)
        errors = np.zeros(most)
        y, weight = y.copy(), weight / weight.sum()
        for rows in chunks(len(y), most + 1):
            found = search.left_out(rows, most + 1)
            errors += squared_errors(found, self.kernel, y[rows], weight[rows])
        return KNNModel(self, task, search, 1 + int(errors.argmin()), errors)

    def coordinates(self, task: Task, data: Sample) -> np.ndarray:
        """The (rows, features) matrix on which distance is measured."""
        if self.features is None:
            x = task.x_at(data)
        else:
            columns = [numbers(text, parse(text)(data)) for text in self.features]
            x = np.array(columns).T if columns else np.empty((data.n_rows, 0))
            if len(x) != data.n_rows:
                raise UsageError(f"The features {self.features} give no value for each row.")
        return x if x.shape[1] else np.zeros((data.n_rows, 1))

    def _scale(self, x: np.ndarray) -> np.ndarray:
        if not self.standardize or len(x) < 2:
            return np.ones(x.shape[1])
        shifted = x - x[0]  # exactly zero for a constant feature, which then counts for nothing
        shifted -= shifted.sum(axis=0) / len(x)
        spread = np.sqrt(np.vecdot(shifted, shifted, axis=0) / (len(x) - 1))
        return np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)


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
        return self.search.means(x, self.k, decay_of(self.learner.kernel, self.k))


def _check_count(name: str, value: object, largest: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not 0 < value <= largest
    ):
        raise UsageError(f"kNN's {name} must be a whole number from 1 to {largest}, not {value!r}.")


def _line_order(x: np.ndarray) -> np.ndarray | None:
    """The order that sorts one feature without ties; else None."""
    if x.shape[1] > 1 or len(x) < 2:
        return None
    order = x[:, 0].argsort()
    line = x[:, 0][order]
    return order if (line[1:] > line[:-1]).all() else None
