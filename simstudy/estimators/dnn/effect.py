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
from simstudy.estimators.nuisances import fit_outcome, fit_propensity
from simstudy.estimators.scores import aipw_scores
from simstudy.learners.fitting import predictions
from simstudy.learners.folds import Folds, as_folds
from simstudy.learners.glm import GLM
from simstudy.learners.oracle import Oracle
from simstudy.learners.supplied import KnownPropensity, Supplied

_GIVEN = (Oracle, Supplied, KnownPropensity)  # nothing is fitted, so folds would change nothing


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
        fitted = fit_propensity(self.propensity, data, self._folds(self.propensity, data))
        bound = self.propensity_bound
        if bound is None:
            bound = 1e-8 if isinstance(self.propensity, _GIVEN) else 0.01
        g = fitted.bounded(bound)
        control, treated = g.values
        if self.signal == "robinson":
            residual = data.outcome - self._outcome_mean(data, treated)
            return (data.treatment - treated) * residual / (treated * control), treated
        q = self._arm_means(data)

        def scores() -> np.ndarray:
            by_arm = aipw_scores(data, q.values, g.values)
            return by_arm[1] - by_arm[0]

        return data.shared(("effect scores", q, g), scores), treated

    def _arm_means(self, data: Sample) -> Any:
        by_arm = False if isinstance(self.outcome, _GIVEN) else self.by_arm
        return fit_outcome(self.outcome, data, self._folds(self.outcome, data), by_arm)

    def _outcome_mean(self, data: Sample, propensity: np.ndarray) -> np.ndarray:
        """E[Y | X]. Mixing the arms keeps it right if a formula brings the treatment in."""
        learner = self.outcome
        if isinstance(learner, Supplied) and len(learner.columns) == 1:
            return data.numbers(learner.columns[0])
        if self.by_arm:
            control, treated = self._arm_means(data).values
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
