"""Nuisances that are given and not fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import refuse
from simstudy.core.errors import UsageError
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample


@dataclass(frozen=True)
class KnownPropensity:
    """The design's probability of treatment: one number, or the column that holds it."""

    value: float | str = 0.5
    known: ClassVar[bool] = True

    def __post_init__(self) -> None:
        is_probability = isinstance(self.value, int | float) and 0 < self.value < 1
        if not is_probability and not isinstance(self.value, str):
            raise UsageError(
                "A known propensity is a column's name or a number strictly between 0 and 1, "
                f"not {self.value!r}."
            )

    def train(self, task: Task, rng: Generator) -> "KnownPropensity":
        if task.response != task.data.roles.treatment:
            raise UsageError(f"A known propensity cannot predict '{task.response}'.")
        return self

    def predict(self, data: Sample) -> np.ndarray:
        if isinstance(self.value, str):
            return _probabilities(data, self.value)
        return np.full(data.n_rows, float(self.value))


@dataclass(frozen=True)
class Supplied:
    """Predictions made elsewhere: a propensity's column, or the outcome's [control, treated]."""

    columns: str | Sequence[str]

    def __post_init__(self) -> None:
        names = (self.columns,) if isinstance(self.columns, str) else tuple(self.columns)
        object.__setattr__(self, "columns", names)

    def train(self, task: Task, rng: Generator) -> "Supplied":
        if task.data.context.get("resampled"):
            raise UsageError(
                f"The supplied predictions {list(self.columns)} cannot be refitted, so a bootstrap "
                "would miss their noise. Give the learner that made them, or a KnownPropensity."
            )
        if len(self.columns) != (1 if task.response == task.data.roles.treatment else 2):
            raise UsageError(
                "Supply one column for a propensity and two, [control, treated], for an outcome; "
                f"'{task.response}' got {list(self.columns)}."
            )
        return self

    def predict(self, data: Sample) -> np.ndarray:
        if len(self.columns) == 1:
            return _probabilities(data, self.columns[0])
        control, treated = map(data.numbers, self.columns)
        return np.where(data.treatment == 1, treated, control)


def _probabilities(data: Sample, name: str) -> np.ndarray:
    values = data.numbers(name)
    refuse(name, values, (values < 0) | (values > 1), "must hold probabilities")
    return values
