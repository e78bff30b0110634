"""The conditional average treatment effect at target points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.dnn.diagnostics import effective_size, weighted_quantile
from simstudy.estimators.dnn.fit import LocalFit, check_local_options, prepare
from simstudy.estimators.dnn.neighbourhood import Neighbourhood
from simstudy.estimators.dnn.signals import Signal
from simstudy.estimators.dnn.space import set_aside
from simstudy.estimators.nuisances import arm_probabilities, fit_outcome, fit_propensity
from simstudy.estimators.scores import aipw_scores
from simstudy.learners.fitting import predictions
from simstudy.learners.folds import Folds, as_folds
from simstudy.learners.glm import GLM
from simstudy.learners.oracle import Oracle
from simstudy.learners.supplied import KnownPropensity, Supplied

_GIVEN = (Oracle, Supplied, KnownPropensity)  # nothing is fitted, so folds would change nothing
_GIVEN_BOUND, _FITTED_BOUND = 1e-8, 0.01
_DRAWN = frozenset({"propensity", "control_mean", "cate"})


@dataclass(frozen=True)
class DNNEffect:
    """Distributional nearest neighbours estimate of the effect at X = x, with a jackknife SE.

    It averages a pseudo-outcome: the doubly robust `aipw` score, `robinson`'s (which needs the
    right propensity), or the column `pseudo_outcome`. Distance is measured in `covariates`, while
    the learners see all the sample's covariates. A fitted propensity is clipped at 0.01 and a
    given one at 1e-8, unless `propensity_bound` says otherwise.
    """

    points: Any = None
    covariates: Sequence[str] | None = None
    weighting: Any = None
    signal: str = "aipw"
    pseudo_outcome: str | None = None
    outcome: Any = field(default_factory=GLM)
    propensity: Any = field(default_factory=GLM)
    by_arm: bool | None = None
    folds: Any = 5
    propensity_bound: float | None = None
    diagnostics: bool = False
    level: float = 0.95

    def __post_init__(self) -> None:
        check_local_options(self)
        check_choice("signal", self.signal, ("aipw", "robinson"))
        if not isinstance(self.pseudo_outcome, str | None):
            raise UsageError(f"pseudo_outcome is a column's name, not {self.pseudo_outcome!r}.")

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = set_aside(as_sample(data, rng), self._input_columns())
        local = prepare(data, self.covariates, self.points, self.weighting)
        if self.pseudo_outcome is not None:
            route, values, propensity = "supplied", data.numbers(self.pseudo_outcome), None
        else:
            route, (values, propensity) = self.signal, self._pseudo_outcome(data)
        diagnose = partial(_overlap_diagnostics, data, values, propensity)
        signal = Signal("cate", values, diagnose, {"signal": route})
        return LocalFit(*local, signal, self.level).results(self.diagnostics)[0]

    def _pseudo_outcome(self, data: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The signal at each row, and the clipped propensity."""
        bound = self.propensity_bound
        oracles = type(self.outcome) is Oracle and type(self.propensity) is Oracle
        if oracles and bound is None and self.signal == "aipw" and data.hidden.keys() >= _DRAWN:
            return data.shared("oracle pseudo-outcome", lambda: _from_drawn_nuisances(data))
        if bound is None:
            bound = _GIVEN_BOUND if isinstance(self.propensity, _GIVEN) else _FITTED_BOUND
        fitted = fit_propensity(self.propensity, data, self._folds(self.propensity, data))
        g = fitted.bounded(bound).values
        if self.signal == "aipw":
            return _doubly_robust(data, self._arm_means(data), g)
        residual = data.outcome - self._outcome_mean(data, g[1])
        return (data.treatment - g[1]) * residual / (g[0] * g[1]), g[1]

    def _arm_means(self, data: Sample) -> np.ndarray:
        by_arm = False if isinstance(self.outcome, _GIVEN) else self.by_arm
        return fit_outcome(self.outcome, data, self._folds(self.outcome, data), by_arm).values

    def _outcome_mean(self, data: Sample, propensity: np.ndarray) -> np.ndarray:
        """E[Y | X]. Mixing the arms keeps it right if a formula brings the treatment in."""
        learner = self.outcome
        if isinstance(learner, Supplied) and len(learner.columns) == 1:
            return data.numbers(learner.columns[0])
        if self.by_arm:
            control, treated = self._arm_means(data)
        else:
            task, folds = (data.roles.outcome, data.covariates), self._folds(learner, data)
            control, treated = (
                predictions(learner, data, *task, folds=folds, at={data.roles.treatment: arm})
                for arm in (0.0, 1.0)
            )
        mean = control + propensity * (treated - control)
        if not np.isfinite(mean).all():
            raise NotEstimable("the outcome learner's predictions are not all finite", "outcome")
        return mean

    def _folds(self, learner: Any, data: Sample) -> Folds | None:
        if isinstance(learner, _GIVEN):
            return None
        if isinstance(self.folds, int):
            return Folds(self.folds, stratify=data.roles.treatment)
        return as_folds(self.folds)

    def _input_columns(self) -> list[Any]:
        names = [self.pseudo_outcome, self.folds]
        for learner in (self.outcome, self.propensity):
            if isinstance(learner, Supplied):
                names += learner.columns
            elif isinstance(learner, KnownPropensity):
                names.append(learner.value)
        return names


def _doubly_robust(data: Sample, q: np.ndarray, g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scores = aipw_scores(data, q, g)
    return scores[1] - scores[0], g[1]


def _from_drawn_nuisances(data: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Asking the law again for what it computed in drawing would cost thrice the draw."""
    control = data.hidden["control_mean"]
    q = np.array((control, control + data.hidden["cate"]))
    return _doubly_robust(data, q, arm_probabilities(data.hidden["propensity"], _GIVEN_BOUND))


def _overlap_diagnostics(
    data: Sample, signal: np.ndarray, propensity: np.ndarray | None, near: Neighbourhood
) -> dict[str, float]:
    weights, values = near.weights, signal[near.rows]
    missing = np.full(len(weights), math.nan)
    treated = data.treatment[near.rows] if data.roles.treatment in data else missing
    chances = missing if propensity is None else propensity[near.rows]
    pulls = np.sort(np.abs(weights * (values - weights @ values)))
    return {
        "treated_share": weights @ treated,
        "treated_ess": effective_size(weights * treated),
        "control_ess": effective_size(weights * (1 - treated)),
        "propensity_mean": weights @ chances,
        "propensity_q10": weighted_quantile(chances, weights, 0.1),
        "propensity_q90": weighted_quantile(chances, weights, 0.9),
        "top5_score_share": pulls[-5:].sum() / pulls.sum() if pulls.any() else math.nan,
    }
