"""Learners that look at the law in place of the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_number
from simstudy.core.links import expit, logit
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample

Regression = Callable[[Sample], np.ndarray]


@dataclass(frozen=True)
class Oracle:
    """The law's own propensity or outcome regression, given all its covariates."""

    def train(self, task: Task, rng: Generator) -> "OracleModel":
        return OracleModel(_true_regression(task), known=True)


@dataclass(frozen=True)
class NoisyOracle:
    """The law's own regression, shifted on `scale` by one normal draw for each fit.

    The shift's standard deviation is `noise / rows ** rate`.
    """

    noise: float = 0.1
    rate: float = 0.0
    scale: str = "logit"

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, ("logit", "identity"))
        for name, value in (("noise", self.noise), ("rate", self.rate)):
            check_number(name, value, 0)

    def train(self, task: Task, rng: Generator) -> "OracleModel":
        truth = _true_regression(task)
        shift = self.noise * task.data.n_rows**-self.rate * rng.standard_normal()

        def shifted(data: Sample) -> np.ndarray:
            mean = truth(data)
            if self.scale == "identity":
                return mean + shift
            if ((mean < 0) | (mean > 1)).any():
                raise UsageError(
                    f"The true mean of '{task.response}' leaves [0, 1], so it has no logit: "
                    "give the noisy oracle scale=identity."
                )
            with np.errstate(divide="ignore"):
                return expit(logit(mean) + shift)

        return OracleModel(shifted, known=False)


@dataclass(frozen=True)
class OracleModel:
    """`known` tells an estimator that nothing was estimated."""

    regression: Regression
    known: bool

    def predict(self, data: Sample) -> np.ndarray:
        return np.full(data.n_rows, self.regression(data), np.float64)


def _true_regression(task: Task) -> Regression:
    law, roles = task.data.law, task.data.roles
    if task.response == roles.treatment:
        return _revealed(law, "propensity")
    if task.response != roles.outcome:
        raise NotEstimable(
            f"an oracle knows the treatment's and the outcome's regression, not '{task.response}'"
        )
    outcome = _revealed(law, "outcome_regression")
    if roles.treatment in task.features or roles.treatment not in task.data:
        return outcome

    # Without the treatment among the features, the task is one arm's mean or that over both.
    def in_arm(arm: float, data: Sample) -> np.ndarray:
        return outcome(data.assign({roles.treatment: arm}))

    arms = task.data.treatment
    if arms.min() == arms.max():
        return lambda data: in_arm(float(arms[0]), data)
    propensity = _revealed(law, "propensity")

    def over_both(data: Sample) -> np.ndarray:
        g = propensity(data)
        return g * in_arm(1.0, data) + (1 - g) * in_arm(0.0, data)

    return over_both


def _revealed(law: Any, name: str) -> Regression:
    if law is None:
        raise NotEstimable("an oracle needs the law that drew the data, and this data has none")
    if not hasattr(law, name):
        raise NotEstimable(f"an oracle needs {type(law).__name__}.{name}(data), which is missing")
    return getattr(law, name)
