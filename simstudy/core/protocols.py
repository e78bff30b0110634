"""What a DGP, an estimator, a metric and a learner must offer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample


class DGP(Protocol):
    """A law to draw from, and the values of its targets.

    It may also have:

    - `roles`: the `Roles` of its columns, which also serve for a data file;
    - `prepare(n, rng)`: run once for each scenario and n, returning the DGP to use there;
    - `truth_mcse()`: the Monte Carlo SE of each truth that was itself simulated;
    - `propensity(data)` and `outcome_regression(data)`: P(A = 1 | W) and E[Y | A, W] at each
      row's own values, for oracle learners and diagnostics. Either raises `NotEstimable` when
      the law does not give it.
    """

    def sample(self, n: int, rng: Generator) -> Mapping[str, Any]:
        """Named columns, or a `Sample`."""

    def truth(self) -> Mapping[str, Any]:
        """A number for each target; for a group of targets, an array or {label: number}."""


class Estimator(Protocol):
    def __call__(self, data: Sample, rng: Generator) -> Estimate | Sequence[Estimate]:
        """One result or several. Raises `NotEstimable` when the sample supports none."""


class Metric(Protocol):
    def __call__(self, result: Estimate, data: Sample, dgp: Any) -> Any:
        """A number, {name: number}, or None where the metric does not apply."""


@dataclass(frozen=True)
class Task:
    """A regression of `response` on `features`, over all rows of `data`, with `data.weights`."""

    data: Sample
    response: str
    features: tuple[str, ...]

    @property
    def x(self) -> np.ndarray:
        return self.data.matrix(self.features)

    @property
    def y(self) -> np.ndarray:
        return self.data.numbers(self.response)

    @property
    def is_binary(self) -> bool:
        return bool(((self.y == 0) | (self.y == 1)).all())

    def x_at(self, data: Sample) -> np.ndarray:
        """The features of other rows, coded as in training."""
        return data.matrix(self.features, like=self.data)


class Model(Protocol):
    def predict(self, data: Sample) -> np.ndarray:
        """The fitted mean of the response (a probability, if binary) at each row."""


class Learner(Protocol):
    def train(self, task: Task, rng: Generator) -> Model:
        """Fit. Estimators go through `learners.fitting.fit`, which shares equal fits."""
