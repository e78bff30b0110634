"""The one route from a learner to predictions: shared within a replication, and cross-fitted."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.identity import describe
from simstudy.core.protocols import Learner, Model, Task
from simstudy.core.sample import Sample
from simstudy.core.streams import drop_spare_normal, swap_global
from simstudy.learners.folds import Folds
from simstudy.learners.scikit import ScikitLearn


class Fit:
    """A trained model whose predictions are shared and read-only."""

    def __init__(self, model: Model) -> None:
        self.model: Any = model

    def predict(self, data: Sample) -> np.ndarray:
        return data.shared(self, lambda: np.asarray(self.model.predict(data), dtype=np.float64))


def fit(learner: Any, data: Sample, response: str, features: Sequence[str]) -> Fit:
    """Regress `response` on `features`, unless an equal fit was made on this sample before."""
    task = (response, tuple(features))
    name, sharing_key = identity(learner)

    def train() -> Fit:
        if data.n_rows == 0:
            raise NotEstimable(f"no rows to fit '{response}' on")
        rng = data.stream(name, task)
        # A learner that draws from numpy's global state must not depend on who asked first.
        outer = swap_global(rng.bit_generator)
        try:
            return Fit(as_learner(learner).train(Task(data, *task), rng))
        finally:
            swap_global(outer)

    drop_spare_normal()  # whether or not this caller is the one that trains
    return data.shared((sharing_key, task), train)


def predictions(
    learner: Any,
    data: Sample,
    response: str,
    features: Sequence[str],
    *,
    folds: Folds | None = None,
    where: np.ndarray | None = None,
    at: Mapping[str, Any] | None = None,
) -> np.ndarray:
    """A prediction for every row, from the other folds if `folds` is given.

    Only rows in the mask `where` are trained on. `at` sets columns to numbers before predicting.
    """

    def predict(train: np.ndarray | None, rows: Sample) -> np.ndarray:
        trained = fit(learner, data if train is None else data.take(train), response, features)
        return trained.predict(rows.assign(at) if at else rows)

    if folds is None:
        return predict(where, data)
    result = np.empty(data.n_rows)
    for held in folds.held_out(data):
        result[held] = predict(~held if where is None else ~held & where, data.take(held))
    return result


def as_learner(learner: Any) -> Learner:
    """A learner as it is, or a scikit-learn estimator as a learner."""
    if hasattr(learner, "train"):
        return learner
    if hasattr(learner, "fit") and hasattr(learner, "get_params"):
        return ScikitLearn(learner)
    raise UsageError(
        f"{learner!r} is not a learner: give a built-in one or a scikit-learn estimator."
    )


def identity(learner: Any) -> tuple[str, Hashable]:
    """The text that keys a learner's stream, and the key under which its fits are shared."""
    known = getattr(learner, "__dict__", {}).get("_identity")
    if known is None:
        name = describe(learner)
        # Text cannot tell two lambdas apart, so only built-in options are compared by it.
        known = name, (name, *_opaque_parts(learner))
        if _is_frozen(learner) and hasattr(learner, "__dict__"):
            learner.__dict__["_identity"] = known
    return known


def _is_frozen(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen  # type: ignore[union-attr]


def _opaque_parts(value: Any) -> list[Hashable]:
    """The classes in a learner, and the objects that its description does not pin down."""
    if value is None or isinstance(value, str | int | float | np.generic | np.ndarray):
        return []
    if isinstance(value, Mapping):
        parts = list(value.values())
    elif isinstance(value, list | tuple):
        parts = list(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [
            type(value),
            *_opaque_parts([getattr(value, f.name) for f in dataclasses.fields(value)]),
        ]
    elif hasattr(value, "get_params") and not isinstance(value, type):
        return [type(value), *_opaque_parts(value.get_params(deep=False))]
    else:
        return [_Itself(value)]
    return [found for part in parts for found in _opaque_parts(part)]


class _Itself:
    """Equal only to a wrapper of the same object, which it keeps alive."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.value is self.value
