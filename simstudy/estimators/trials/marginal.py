"""Marginal effects from a trial's regression: average its predictions under each arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import as_sample
from simstudy.estimators.nuisances import set_arm
from simstudy.estimators.targets import contrast, each_target
from simstudy.estimators.trials.model import (
    TrialFit,
    check_trial_options,
    checked_se,
    fit_trial,
    set_wald,
)


@dataclass(frozen=True)
class Standardisation:
    """The marginal difference, log ratio or log odds ratio, with Wald inference.

    With the logit or Poisson family it is consistent in a trial even if the formula is wrong. The
    standard error `influence` counts the sampling of the covariates; `delta` holds them fixed.
    """

    family: str = "logit"
    formula: str | None = None
    targets: Sequence[str] = ("ate",)
    se: str = "influence"
    weighting: str = "sampling"
    null_value: float = 0.0
    level: float = 0.95
    se_choices: ClassVar = ("influence", "delta")

    def __post_init__(self) -> None:
        check_trial_options(self)
        for target in self.targets:
            check_choice("target", target, ("ate", "log_rr", "log_or", "ey1", "ey0"))

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate | list[Estimate]:
        data = as_sample(data, rng)
        fit = fit_trial(data, self.family, self.formula, self.weighting, interactions=True)
        model, weights = fit.model, data.weights
        family, arms = model.solution.problem.family, [set_arm(data, 0), set_arm(data, 1)]
        indices = np.array([model.index(arm) for arm in arms])
        predictions = family.mean(indices)
        means = predictions @ weights / data.n_rows
        slopes = family.slope(indices) * (weights / data.n_rows)
        gradients = np.array([model.columns_at(arms[a]) @ slopes[a] for a in (0, 1)])

        def result(target: str) -> Estimate:
            value, signs = contrast(target, means, data)
            found = Estimate(target, value, extras=fit.extras, details=model)
            try:
                spread = weights * (signs @ predictions - signs @ means)
                self._set_se(found, fit, signs @ gradients, spread)
                set_wald(found, self.null_value, self.level)
            except NotEstimable as failure:
                found.failure = failure
            return found

        return each_target(self.targets, result)

    def _set_se(
        self, result: Estimate, fit: TrialFit, gradient: np.ndarray, spread: np.ndarray
    ) -> None:
        if self.se == "influence":
            fit.set_sandwich(result, fit.influence(gradient) + spread)
        elif fit.no_likelihood:
            fit.set_sandwich(result, fit.influence(gradient))
        else:
            result.se = checked_se(float(np.linalg.norm(fit.root() @ gradient)))
