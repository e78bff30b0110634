"""A kernel-weighted mean of the k nearest rows, with k chosen by leave-one-out error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import all_finite, numbers
from simstudy.core.errors import DataError, NotEstimable, UsageError, check_choice, check_count
from simstudy.core.expressions import parse
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.knn.line import Line
from simstudy.learners.knn.tree import Tree
from simstudy.learners.knn.weights import Neighbours, chunks, decay_of, squared_errors

LARGEST_K = 10_000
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
            check_count("k", self.k, 1, LARGEST_K)
        check_count("max_k", self.max_k, 1, LARGEST_MAX_K)
        if self.features is not None:
            texts = [self.features] if isinstance(self.features, str) else self.features
            object.__setattr__(self, "features", tuple(parse(str(text)).text for text in texts))

    def train(self, task: Task, rng: Generator) -> "KNNModel":
        self._check_features(task)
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
        return KNNModel(self, task, search, 1 + int(_finite(errors).argmin()), errors)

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
        if not self.standardize:
            return np.ones(x.shape[1])
        return np.array([_inverse_spread(column) for column in x.T])

    def _check_features(self, task: Task) -> None:
        hidden = {task.response}
        if task.response == task.data.roles.treatment:
            hidden.add(task.data.roles.outcome)
        for text in self.features or ():
            for name in hidden.intersection(parse(text).names):
                raise UsageError(f"kNN's features for '{task.response}' use '{name}'.")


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
        return _finite(self.search.means(x, self.k, decay_of(self.learner.kernel, self.k)))


def _inverse_spread(values: np.ndarray) -> float:
    """1 / the standard deviation; 0 for a constant feature, which then counts for nothing."""
    low, high = values.item(values.argmin()), values.item(values.argmax())
    if low == high:
        return 0.0
    shares = (values - low) / (high - low)  # whose squares cannot overflow
    shares -= shares.sum() / len(shares)
    return math.sqrt((len(shares) - 1) / (shares @ shares)) / (high - low)


def _finite(values: np.ndarray) -> np.ndarray:
    if not all_finite(values):
        raise DataError("kNN's features or responses lie too far apart to compute with.")
    return values


def _line_order(x: np.ndarray) -> np.ndarray | None:
    """The order that sorts one feature without ties; else None."""
    if x.shape[1] > 1 or len(x) < 2:
        return None
    order = x[:, 0].argsort()
    line = x[:, 0][order]
    return order if np.count_nonzero(line[1:] > line[:-1]) == len(line) - 1 else None
