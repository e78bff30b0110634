"""A sample's propensity and outcome regression: fitted, cross-fitted, supplied or known."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.columns import all_finite, frozen
from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.estimators.shared_design import glm_predictions
from simstudy.estimators.targets import arm_indicators, with_complement
from simstudy.learners.fitting import Fit, fit, identity, predictions
from simstudy.learners.folds import Folds, as_folds
from simstudy.learners.glm import GLM

USUAL_BOUND = 0.025
SIGNS = np.array([[-1.0], [1.0]])
_SMALLEST_PROBABILITY = 1e-15


@dataclass(eq=False)
class Propensity:
    """P(A = 1 | W) at each row, in `values`, not bounded."""

    learner: Any
    data: Sample
    folds: Folds | None
    values: np.ndarray

    def trained(self, train: np.ndarray | None = None) -> Fit:
        """The fit on the rows in the mask `train`; by default on all."""
        rows = self.data if train is None else self.data.take(train)
        return fit(self.learner, rows, rows.roles.treatment, _features(rows, self.folds))

    @property
    def known(self) -> bool:
        return type(self.learner) is not GLM and getattr(self._model, "known", False)

    @property
    def _model(self) -> Any:
        return self.trained(_first_training_rows(self.folds, self.data)).model

    @property
    def has_influence(self) -> bool:
        """Whether the noise of the fit is known: it is none, or that of a GLM's coefficients."""
        return type(self.learner) is GLM or _has_influence(self._model)

    def influence(self, sensitivity: np.ndarray) -> np.ndarray | float:
        """What fitting adds to the influence curve of mean(sensitivity * values)."""
        if self.known:
            return 0.0
        model = self.trained().model
        return model.influence_along(_direction(model, self.data, sensitivity))

    def bounded(
        self, bound: float | None, default: float = 0.0, rule: str = "clip"
    ) -> "ArmProbabilities":
        """Without a `bound`, a known propensity is left alone and a fitted one gets `default`."""
        if bound is None:
            bound = 0.0 if not default or self.known else default
        return self.data.shared((self, bound, rule), lambda: self._bounded(bound, rule))

    def _bounded(self, bound: float, rule: str) -> "ArmProbabilities":
        both = with_complement(self.values)
        edge = bound or USUAL_BOUND
        outside = np.count_nonzero(both < edge)
        if not outside:
            return ArmProbabilities(both, self, bound, rule)
        if not bound and both.min() < _SMALLEST_PROBABILITY:
            _check_positivity(self.values, self.data.treatment)
        if outside > 0.05 * len(self.values):
            warnings.warn(
                f"Poor overlap: over 5% of propensities lie outside [{edge:g}, {1 - edge:g}]"
                + (" and were bounded." if bound else ", so the interval may be too short."),
                stacklevel=2,
            )
        return ArmProbabilities(_held(both, bound, rule), self, bound, rule)


@dataclass(eq=False)
class ArmProbabilities:
    """(2, rows) `values`: each arm's probability, bounded."""

    values: np.ndarray
    propensity: Propensity
    bound: float
    rule: str

    def log_slopes(self) -> np.ndarray:
        """The derivative of log(values) in the propensity; zero where the bound holds a value."""
        slopes = SIGNS / self.values
        if self.bound:
            slopes *= self.values == with_complement(self.propensity.values)
        return slopes


@dataclass(eq=False)
class OutcomeRegression:
    """(2, rows) `values`: E[Y | A = a, W] at each row, for a = 0 and 1."""

    learner: Any
    data: Sample
    folds: Folds | None
    by_arm: bool
    values: np.ndarray

    def trained(self, arm: int, train: np.ndarray | None = None) -> Fit:
        """The fit that predicts `arm`, on the rows in the mask `train`; by default on all."""
        if self.by_arm:
            member = self.data.treatment == arm
            train = member if train is None else train & member
        rows = self.data if train is None else self.data.take(train)
        return fit(
            self.learner, rows, rows.roles.outcome, _features(rows, self.folds, not self.by_arm)
        )

    def predict(self, points: Sample, train: np.ndarray | None = None) -> np.ndarray:
        """(2, points): the predictions at any rows, from the fit on the rows in `train`."""
        return np.array([self.trained(arm, train).predict(set_arm(points, arm)) for arm in (0, 1)])

    @property
    def has_influence(self) -> bool:
        train = _first_training_rows(self.folds, self.data)
        return _has_influence(self.trained(0, train).model)

    def influence(self, sensitivity: np.ndarray) -> np.ndarray | float:
        """What fitting adds to the influence curve of the sum over arms of such means."""
        data = self.data
        if getattr(self.trained(0).model, "known", False):
            return 0.0
        models = [self.trained(arm).model for arm in (0, 1)]
        for model in models:
            spare_rows(model)
        directions = [_direction(models[a], set_arm(data, a), sensitivity[a]) for a in (0, 1)]
        if not self.by_arm:
            return models[0].influence_along(directions[0] + directions[1])
        curve = np.empty(data.n_rows)
        for arm in (0, 1):
            own = models[arm].influence_along(directions[arm])
            curve[data.treatment == arm] = own * (data.n_rows / len(own))
        return curve


class Nuisances(NamedTuple):
    """A result's `details`. `update(q, g)` turns the outcome regression into the one used."""

    outcome: OutcomeRegression | None
    probabilities: ArmProbabilities | None
    update: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


def fit_propensity(learner: Any, data: Sample, folds: Any = None) -> Propensity:
    """Regress the treatment on the covariates; with `folds`, each row's value is out of fold."""
    split = as_folds(folds)

    def fitted() -> Propensity:
        task = data.roles.treatment, _features(data, split)
        values = _predicted("propensity", learner, data, task, split, False, (None,))[0]
        return Propensity(learner, data, split, values)

    return data.shared(("propensity", identity(learner)[1], split), fitted)


def fit_outcome(
    learner: Any, data: Sample, folds: Any = None, by_arm: bool | None = None
) -> OutcomeRegression:
    """Regress the outcome on the covariates in each arm, or on treatment and covariates at once.

    By default the fit is by arm, unless the learner's formula names the treatment.
    """
    split = as_folds(folds)
    separate = by_arm
    if separate is None:
        separate = not _names(getattr(learner, "formula", None) or "", data.roles.treatment)

    def fitted() -> OutcomeRegression:
        task = data.roles.outcome, _features(data, split, not separate)
        both = _predicted("outcome", learner, data, task, split, separate, (0, 1))
        return OutcomeRegression(learner, data, split, separate, both)

    return data.shared(("outcome", identity(learner)[1], split, separate), fitted)


def arm_probabilities(propensity: np.ndarray, bound: float = 0.0, rule: str = "clip") -> np.ndarray:
    """(2, rows): 1 - g and g, clipped to [bound, 1 - bound] or only floored at `bound`."""
    return _held(with_complement(propensity), bound, rule)


def _held(both: np.ndarray, bound: float, rule: str) -> np.ndarray:
    np.maximum(both, bound or _SMALLEST_PROBABILITY, out=both)
    return np.minimum(both, 1 - bound, out=both) if bound and rule == "clip" else both


def set_arm(data: Sample, arm: int) -> Sample:
    return data.assign({data.roles.treatment: float(arm)})


def has_sandwich(se: str, *nuisances: Propensity | OutcomeRegression) -> bool:
    """Whether the fits' own noise can enter the standard error. If not, there is none."""
    for nuisance in nuisances:
        if not nuisance.has_influence:
            problem = f"{type(nuisance.learner).__name__} has no valid analytic standard error here"
            advice = "wrap the estimator in Bootstrap, or use DML or TMLE"
            if se == "sandwich":
                raise UsageError(f"se=sandwich needs GLMs or known functions: {problem}; {advice}.")
            warnings.warn(f"{problem}, so none is given; {advice}.", stacklevel=3)
            return False
    return True


def spare_rows(model: Any) -> int:
    """A GLM's residual degrees of freedom. With none, nothing shows the outcome's noise."""
    spare = len(model.solution.index) - len(model.coefficients)
    if spare < 1:
        raise NotEstimable("an outcome fit has no more rows than coefficients", stage="se")
    return spare


def _first_training_rows(folds: Folds | None, data: Sample) -> np.ndarray | None:
    """Rows on which a fit has been made already, to see what kind of model the learner gives."""
    return None if folds is None else folds.of(data) != 0


def _has_influence(model: Any) -> bool:
    return getattr(model, "known", False) or hasattr(model, "influence_along")


def _direction(model: Any, rows: Sample, sensitivity: np.ndarray) -> np.ndarray:
    """The gradient of mean(sensitivity * predictions) in a GLM's coefficients."""
    return (sensitivity * model.slope(rows)).dot(model.design(rows)) / len(sensitivity)


def _features(data: Sample, folds: Folds | None, with_treatment: bool = False) -> tuple[str, ...]:
    names = data.covariates
    if folds is not None and folds.column and data.roles.covariates is None:
        names = tuple(name for name in names if name != folds.column)
    return (data.roles.treatment, *names) if with_treatment else names


@lru_cache(maxsize=256)
def _names(formula: str, column: str) -> bool:
    return re.search(rf"(?<![\w.]){re.escape(column)}(?![\w.])", formula) is not None


def _predicted(
    stage: str,
    learner: Any,
    data: Sample,
    task: tuple[str, tuple[str, ...]],
    folds: Folds | None,
    by_arm: bool,
    arms: tuple[int | None, ...],
) -> np.ndarray:
    """(arms, rows): the predictions with the treatment set to each of `arms`, or left as it is."""
    arm_indicators(data)
    if type(learner) is GLM and (by_arm or folds is not None):
        values = glm_predictions(learner, data, *task, folds, by_arm, arms)
        if values is not None:
            return frozen(values)
    values = np.empty((len(arms), data.n_rows))
    try:
        for row, arm in enumerate(arms):
            where = data.treatment == arm if by_arm else None
            at = None if arm is None else {data.roles.treatment: float(arm)}
            values[row] = predictions(learner, data, *task, folds=folds, where=where, at=at)
    except NotEstimable as failure:
        raise NotEstimable(failure.reason, stage) from failure
    except DataError:
        with suppress(NotEstimable):
            fit(learner, data, *task)  # names the bad row by its place in the whole sample
        raise
    if not all_finite(values):
        raise NotEstimable(f"the {stage} learner's predictions are not all finite", stage)
    return frozen(values)


def _check_positivity(g: np.ndarray, treatment: np.ndarray) -> None:
    """For propensities that reach 0 or 1, with no bound to hold them."""
    if g.min() < 0 or g.max() > 1:
        raise NotEstimable("a propensity lies outside [0, 1]; set propensity_bound", "propensity")
    if (np.where(treatment == 1, g, 1 - g) < _SMALLEST_PROBABILITY).any():
        raise NotEstimable(
            "a row's own treatment has probability 0; set propensity_bound", "propensity"
        )
    warnings.warn("Positivity fails: some propensities are 0 or 1.", stacklevel=2)
