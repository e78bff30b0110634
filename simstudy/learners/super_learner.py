"""The Super Learner: the mixture of a library's learners that predicts held-out rows best."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.identity import describe
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.fitting import Fit, as_learner, fit, predictions
from simstudy.learners.folds import Folds
from simstudy.learners.tuning import tuning_folds


@dataclass(frozen=True)
class SuperLearner:
    """A weighted average of learners, with weights chosen by cross-validated squared error.

    `library` is a list of learners, or {name: learner}. `meta` is `simplex` (the best weights that
    are non-negative and sum to 1), `nnls` (non-negative least squares, then rescaled) or
    `discrete` (the best learner alone). A learner that cannot be fitted gets no weight, with a
    warning.
    """

    library: Sequence[Any] | Mapping[str, Any]
    meta: str = "simplex"
    folds: Folds | int | str = 5

    def __post_init__(self) -> None:
        check_choice("meta-learner", self.meta, _META_LEARNERS)
        if not isinstance(self.library, Sequence | Mapping) or not self.library:
            raise UsageError("`library` must be a list of learners, or {name: learner}.")
        for _, learner in self._members():
            as_learner(learner)
        tuning_folds(self.folds)

    def train(self, task: Task, rng: Generator) -> "SuperLearnerModel":
        names, learners = zip(*self._members(), strict=True)
        data, regression = task.data, (task.data, task.response, task.features)
        folds = tuning_folds(self.folds, task)
        held_out = np.full((data.n_rows, len(learners)), np.nan, order="F")
        folds.of(data)  # too few rows for the folds is no learner's failure
        for column, learner in enumerate(learners):
            try:
                held_out[:, column] = _finite(predictions(learner, *regression, folds=folds))
            except NotEstimable as failure:
                _leave_out(names[column], failure)
        risk = data.weights @ (held_out - task.y[:, None]) ** 2 / data.n_rows
        root = np.sqrt(data.weights / data.n_rows)
        usable = ~np.isnan(risk)
        while usable.any():
            weights = np.zeros(len(learners))
            weights[usable] = _META_LEARNERS[self.meta](
                held_out[:, usable] * root[:, None], task.y * root
            )
            fits = {}
            try:
                for column in np.flatnonzero(weights).tolist():
                    fits[column] = fit(learners[column], *regression)
                return SuperLearnerModel(names, weights, risk, fits)
            except NotEstimable as failure:
                _leave_out(names[column], failure)
                usable[column] = False
        raise NotEstimable("no learner of the Super Learner's library could be fitted", "fit")

    def _members(self) -> list[tuple[str, Any]]:
        if isinstance(self.library, Mapping):
            # Sorted, since mappings that differ only in order count as the same learner.
            return sorted(self.library.items())
        return [(describe(learner), learner) for learner in self.library]


@dataclass(frozen=True)
class SuperLearnerModel:
    """Each learner's name, weight and cross-validated mean squared error (NaN if it failed)."""

    names: tuple[str, ...]
    weights: np.ndarray
    cv_risk: np.ndarray
    fits: Mapping[int, Fit]

    def predict(self, data: Sample) -> np.ndarray:
        parts = np.array([trained.predict(data) for trained in self.fits.values()])
        # Weights sum to 1 only up to rounding, which could carry a probability past 1.
        return np.clip(self.weights[list(self.fits)] @ parts, parts.min(0), parts.max(0))


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise NotEstimable("its predictions are not all finite")
    return values


def _leave_out(name: str, failure: NotEstimable) -> None:
    warnings.warn(f"The Super Learner left out {name}: {failure}", stacklevel=2)


def _simplex(held_out: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Exact: the least-norm point of the residuals' convex hull, by non-negative least squares."""
    residuals = held_out - y[:, None]
    norms = np.linalg.norm(residuals, axis=0)
    if not norms.all():
        return _discrete(held_out, y)
    system = np.vstack([residuals / norms.min(), np.ones(len(norms))])
    return _nnls(system, np.append(np.zeros(len(y)), 1.0))


def _nnls(held_out: np.ndarray, y: np.ndarray) -> np.ndarray:
    from scipy.optimize import nnls

    weights = nnls(held_out, y, maxiter=100 * held_out.shape[1])[0]
    if not weights.any():
        raise NotEstimable("non-negative least squares gives every learner zero weight", "fit")
    return weights / weights.sum()


def _discrete(held_out: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.eye(held_out.shape[1])[np.argmin(np.linalg.norm(held_out - y[:, None], axis=0))]


_META_LEARNERS = {"simplex": _simplex, "nnls": _nnls, "discrete": _discrete}
