"""The honest regression forest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.forest.features import Coding, regressors, training_sample
from simstudy.learners.forest.forest import Forest
from simstudy.learners.forest.generalised import grow_generalised
from simstudy.learners.forest.options import check_forest
from simstudy.learners.forest.prediction import MEAN
from simstudy.learners.forest.variance import bag_variance


@dataclass(frozen=True)
class RegressionForest:
    """An honest regression forest, with the defaults of grf. It is also a learner."""

    trees: int = 2000
    sample_fraction: float = 0.5
    mtry: int | None = None
    min_node_size: int = 5
    honesty: bool = True
    honesty_fraction: float = 0.5
    prune: bool = True
    alpha: float = 0.05
    imbalance_penalty: float = 0.0
    bag_size: int = 2
    equalize_clusters: bool = False
    tune: bool | str | Sequence[str] = ()

    def __post_init__(self) -> None:
        check_forest(self)

    def fit(
        self,
        x: Any,
        y: Any = None,
        *,
        cluster: Any = None,
        weights: Any = None,
        rng: Generator | int | None = None,
        threads: int | None = None,
    ) -> Forest:
        """Regress `y` on a matrix or on named columns, among which `y` and the rest may be."""
        data = training_sample(x, rng, outcome=y, treatment=None, cluster=cluster, weights=weights)
        coding = Coding(data, regressors(data))
        return self.grow(coding, data.outcome, data.stream("regression forest"), threads)

    def train(self, task: Task, rng: Generator) -> "ForestModel":
        return ForestModel(self.grow(Coding(task.data, task.features), task.y, rng, None))

    def grow(self, coding: Coding, y: np.ndarray, rng: Generator, threads: int | None) -> Forest:
        options, trees = grow_generalised(self, coding, y, None, rng, threads)
        return Forest(options, coding, trees, MEAN, bag_variance, "mean")


@dataclass(frozen=True)
class ForestModel:
    """A nuisance. A row that it was trained on is predicted out of bag, so it does not fit itself.

    Such a row is known by its features, where no other training row has the same.
    """

    forest: Forest

    def predict(self, data: Sample) -> np.ndarray:
        forest = self.forest
        x = forest.coding.matrix(data)
        values = forest.predict_matrix(x, self._units(x))
        if (unserved := np.isnan(values)).any():
            values[unserved] = forest.predict_matrix(x[unserved])
        return values

    def _units(self, x: np.ndarray) -> np.ndarray:
        plan = self.forest.trees.plan
        if np.array_equal(x, plan.features.x):
            return plan.sampling.units
        known, first, counts = np.unique(_as_bytes(plan.features.x), True, return_counts=True)
        asked = _as_bytes(x)
        at = np.minimum(np.searchsorted(known, asked), len(known) - 1)
        is_trained = (known[at] == asked) & (counts[at] == 1)
        return np.where(is_trained, plan.sampling.units[first[at]], -1)


def _as_bytes(x: np.ndarray) -> np.ndarray:
    return x.view(f"V{x.itemsize * x.shape[1]}").ravel()
