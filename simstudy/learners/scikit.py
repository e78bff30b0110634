"""Any scikit-learn regressor, classifier or pipeline as a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample


@dataclass(frozen=True)
class ScikitLearn:
    """Fits a clone, with every unset `random_state` seeded, on one job."""

    estimator: Any

    def train(self, task: Task, rng: Generator) -> "ScikitModel":
        from sklearn.base import clone, is_classifier

        model = clone(self.estimator)
        for name, value in sorted(model.get_params().items()):
            option = name.rpartition("__")[2]
            if option == "random_state" and value is None:
                model.set_params(**{name: int(rng.integers(2**31))})
            elif option == "n_jobs" and value not in (None, 1):
                model.set_params(**{name: 1})
        classifies = is_classifier(model)
        if classifies and task.data.binary(task.response).std() == 0:
            raise NotEstimable(f"'{task.response}' is constant, so there is nothing to classify")
        weights = (
            {} if task.data.roles.weights is None else {_weight_option(model): task.data.weights}
        )
        # Copies, since some estimators work in place.
        model.fit(task.x.copy(), task.y.copy(), **weights)
        return ScikitModel(model, task, classifies)


@dataclass(frozen=True)
class ScikitModel:
    estimator: Any
    task: Task
    classifies: bool

    def predict(self, data: Sample) -> np.ndarray:
        x = self.task.x_at(data).copy()
        if self.classifies:
            return self.estimator.predict_proba(x)[:, 1]
        return np.ravel(self.estimator.predict(x))


def _weight_option(model: Any) -> str:
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_option(last)}"
    if not has_fit_parameter(model, "sample_weight") and not hasattr(model, "estimator"):
        raise UsageError(f"The data has weights, but {type(model).__name__} cannot take them.")
    return "sample_weight"
