"""Gradient-boosted regression trees, tuned by cross-validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import refuse
from simstudy.core.compiled import kernel
from simstudy.core.errors import NotEstimable, check_choice, check_count, check_number
from simstudy.core.links import expit, logit
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.folds import Folds
from simstudy.learners.tuning import tuning_folds

MAX_ROUNDS = 10_000
MAX_DEPTH = 10
_SUREST = 1e-9  # how near to 0 or 1 a logistic fit may start


class Setting(NamedTuple):
    rounds: int
    rate: float
    depth: int


class Ensemble(NamedTuple):
    """A row for each tree. Node i has the children 2i and 2i + 1; the root is node 1."""

    start: float
    features: np.ndarray
    thresholds: np.ndarray
    steps: np.ndarray


@dataclass(frozen=True)
class BoostedTrees:
    """Friedman's gradient boosting with exact splits.

    `rounds`, `rate` and `depth` each take one value or several, among which cross-validation
    chooses. The loss `auto` is logistic for a binary response, and else squared error.
    """

    rounds: int | Sequence[int] = (10, 20, 30)
    rate: float | Sequence[float] = (0.1, 0.2)
    depth: int | Sequence[int] = (1, 2, 5)
    min_leaf: int = 5
    loss: str = "auto"
    folds: Folds | int | str = 10

    def __post_init__(self) -> None:
        check_choice("loss", self.loss, ("auto", "squared", "logistic"))
        tuning_folds(self.folds)
        check_count("min_leaf", self.min_leaf, 1, 1_000_000)
        for name, most in (("rounds", MAX_ROUNDS), ("rate", 1), ("depth", MAX_DEPTH)):
            object.__setattr__(self, name, _candidates(name, getattr(self, name), most))

    def train(self, task: Task, rng: Generator | None = None) -> "BoostedModel":
        logistic = task.is_binary if self.loss == "auto" else self.loss == "logistic"
        if logistic:
            refuse(task.response, task.y, (task.y < 0) | (task.y > 1), "must lie between 0 and 1")
        booster, weights = _Booster(task, logistic, self.min_leaf), task.data.weights
        grid: Any = (self.rounds, self.rate, self.depth)
        risks = {Setting(*values): 0.0 for values in product(*grid)}
        if len(risks) > 1:
            for held in tuning_folds(self.folds, task).held_out(task.data):
                for rate, depth in product(*grid[1:]):
                    longest = Setting(max(grid[0]), rate, depth)
                    _, losses = booster.grow(longest, weights * ~held, weights * held)
                    for rounds in grid[0]:
                        risks[Setting(rounds, rate, depth)] += losses[rounds - 1] / len(weights)
        best = min(risks, key=risks.__getitem__)
        trees, _ = booster.grow(best, weights.copy(), np.zeros(len(weights)))
        return BoostedModel(task, trees, logistic, best, risks if len(risks) > 1 else {})


@dataclass(frozen=True)
class BoostedModel:
    """`risks` holds each setting's cross-validated mean loss, if there was a choice."""

    task: Task
    trees: Ensemble
    logistic: bool
    setting: Setting
    risks: dict[Setting, float]

    def predict(self, data: Sample) -> np.ndarray:
        start, features, thresholds, steps = self.trees
        index, columns = np.full(data.n_rows, start), _columns(self.task.x_at(data))
        nodes = np.empty(data.n_rows, np.uint32)
        for tree in zip(features, thresholds, steps, strict=True):
            nodes.fill(1)
            for _ in range(self.setting.depth):
                _descend(columns, tree[0], tree[1], nodes)
            index += tree[2][nodes - len(tree[2])]
        return expit(index) if self.logistic else index


class _Booster:
    """A task's columns, sorted once for all folds and settings."""

    def __init__(self, task: Task, logistic: bool, min_leaf: int) -> None:
        self.columns, self.y = _columns(task.x), task.y.copy()
        self.order = self.columns.argsort(axis=1).astype(np.uint32)
        self.sorted = np.take_along_axis(self.columns, self.order, axis=1)
        self.logistic, self.min_leaf = logistic, min_leaf

    def grow(
        self, setting: Setting, weights: np.ndarray, held: np.ndarray
    ) -> tuple[Ensemble, np.ndarray]:
        """The trees fitted with `weights`, and the loss summed with `held` after each round."""
        if not weights.any():
            raise NotEstimable("a fold holds all the rows that have weight")
        start = float(weights @ self.y / weights.sum())
        if self.logistic:
            start = float(logit(min(max(start, _SUREST), 1 - _SUREST)))
        shape = (setting.rounds, 2**setting.depth)
        trees = Ensemble(start, np.zeros(shape, np.uint32), np.full(shape, np.inf), np.zeros(shape))
        losses = np.zeros(setting.rounds)
        _boost(
            *(self.columns, self.order, self.sorted, self.y, weights, held),
            *(self.logistic, self.min_leaf, float(setting.rate), *trees, losses),
        )
        return trees, losses


def _candidates(name: str, given: Any, most: int) -> tuple:
    values = list(given) if isinstance(given, Sequence | np.ndarray) else [given]
    for value in values or [given]:
        if name != "rate":
            check_count(name, value, 1, most)
        else:
            check_number(name, value, 0, most, "(]")
    return tuple(sorted(set(values)))


def _columns(x: np.ndarray) -> np.ndarray:
    return np.array(x.T, order="C") if x.shape[1] else np.zeros((1, len(x)))


@kernel
def _boost(
    columns: np.ndarray,
    order: np.ndarray,
    ordered: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    held: np.ndarray,
    logistic: bool,
    min_leaf: int,
    rate: float,
    start: float,
    features: np.ndarray,
    thresholds: np.ndarray,
    steps: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Each tree is fitted to the residuals by least squares; each leaf takes a Newton step."""
    n, leaves = len(y), steps.shape[1]
    index, residuals, curvatures = np.empty(n), np.empty(n), np.empty(n)
    nodes, masses, work = np.empty(n, np.uint32), np.empty(leaves), np.empty((leaves, 8))
    for i in range(n):
        index[i] = start
    for tree in range(len(steps)):
        for i in range(n):
            mean = 1 / (1 + math.exp(-index[i])) if logistic else index[i]
            residuals[i], nodes[i] = weights[i] * (y[i] - mean), 1
            curvatures[i] = weights[i] * (mean * (1 - mean) if logistic else 1.0)
        width, feature, threshold, step = 1, features[tree], thresholds[tree], steps[tree]
        while width < leaves:
            level = work[: 2 * width]
            _split(order, ordered, residuals, weights, nodes, min_leaf, level, feature, threshold)
            _descend(columns, feature, threshold, nodes)
            width *= 2
        for leaf in range(leaves):
            masses[leaf] = 0.0
        for i in range(n):
            step[nodes[i] - leaves] += residuals[i]
            masses[nodes[i] - leaves] += curvatures[i]
        for leaf in range(leaves):
            step[leaf] = rate * step[leaf] / masses[leaf] if masses[leaf] > 1e-150 else 0.0
        for i in range(n):
            value = index[i] = index[i] + step[nodes[i] - leaves]
            if not logistic:
                losses[tree] += held[i] * (y[i] - value) ** 2
            elif held[i]:
                softplus = max(value, 0.0) + math.log1p(math.exp(-abs(value)))
                losses[tree] += held[i] * (softplus - y[i] * value)


@kernel
def _split(
    order: np.ndarray,
    ordered: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    min_leaf: int,
    work: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
) -> None:
    """The best split of every node of a level, in one sweep of each feature.

    A node that has none keeps its infinite threshold, and sends all its rows left.
    """
    rows, mass, mean, best, left_rows, left_mass, left_sum, last = 0, 1, 2, 3, 4, 5, 6, 7
    for node in range(len(work)):
        work[node, rows] = work[node, mass] = work[node, mean] = work[node, best] = 0.0
    for i in range(len(nodes)):
        work[nodes[i], rows] += weights[i] > 0
        work[nodes[i], mass] += weights[i]
        work[nodes[i], mean] += residuals[i]
    for node in range(len(work)):
        work[node, mean] /= work[node, mass]
    for feature in range(len(order)):
        for node in range(len(work)):
            work[node, left_rows] = work[node, left_mass] = work[node, left_sum] = 0.0
        for place in range(len(nodes)):
            row, value = order[feature, place], ordered[feature, place]
            at, weight = nodes[row], weights[row]
            if weight == 0:
                continue
            count, below, excess = work[at, left_rows], work[at, left_mass], work[at, left_sum]
            balance = below * (work[at, mass] - below)
            if (
                (excess * excess > work[at, best] * balance)
                & (min_leaf <= count)
                & (count <= work[at, rows] - min_leaf)
                & (work[at, last] < value)
                & (balance > 0)
            ):
                middle = work[at, last] / 2 + value / 2
                thresholds[at] = middle if middle < value else work[at, last]
                features[at], work[at, best] = feature, excess * excess / balance
            work[at, left_rows], work[at, left_mass] = count + 1, below + weight
            work[at, left_sum] = excess + (residuals[row] - weight * work[at, mean])
            work[at, last] = value


@kernel
def _descend(
    columns: np.ndarray, features: np.ndarray, thresholds: np.ndarray, nodes: np.ndarray
) -> None:
    for i in range(len(nodes)):
        nodes[i] = 2 * nodes[i] + (columns[features[nodes[i]], i] > thresholds[nodes[i]])
