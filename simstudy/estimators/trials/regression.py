"""The treatment's coefficient in a binomial or Poisson regression, with a choice of tests."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_count
from simstudy.core.estimate import Estimate, critical_value
from simstudy.core.sample import as_sample
from simstudy.estimators.trials.model import (
    TREATMENT,
    TrialFit,
    check_trial_options,
    checked_se,
    chi_square_tail,
    fit_trial,
    set_wald,
)
from simstudy.estimators.trials.profile import Profile, inverted
from simstudy.estimators.trials.simulated import BootstrapLR

_LIKELIHOOD_TESTS = ("score", "gradient", "lr", "bootstrap_lr")
# Differences and ratios collapse: their conditional and marginal values are one.
_TARGETS = {"identity": "ate", "logit": "conditional_log_or", "probit": "conditional_probit"}


@dataclass(frozen=True)
class TrialRegression:
    """A risk difference, log ratio or conditional log odds ratio, adjusted by `formula`.

    The test `auto` is `lr`, or `score` without covariates; both stand where a fitted risk is 0 or
    1. Where the likelihood is not to be trusted (Poisson, sampling weights, clusters, a fractional
    outcome) it is `wald` with a sandwich variance.
    """

    family: str = "identity"
    formula: str | None = None
    test: str = "auto"
    se: str = "auto"
    weighting: str = "sampling"
    null_value: float = 0.0
    interval: bool = True
    draws: int = 199
    target: str | None = None
    level: float = 0.95
    se_choices: ClassVar = ("auto", "model", "sandwich")

    def __post_init__(self) -> None:
        check_trial_options(self)
        check_choice("test", self.test, ("auto", "wald", *_LIKELIHOOD_TESTS))
        if self.test == "bootstrap_lr":
            check_count("draws", self.draws, math.ceil(1 / (1 - self.level) - 1.001), 10**6)
        if self.test in _LIKELIHOOD_TESTS and self.se == "sandwich":
            raise UsageError(f"se=sandwich goes with test=wald, not {self.test}.")
        if self.family == "identity" and abs(self.null_value) >= 1:
            raise UsageError(f"A risk difference lies between -1 and 1, not at {self.null_value}.")

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        fit = fit_trial(data, self.family, self.formula, self.weighting)
        target = self.target or _TARGETS.get(self.family, "log_rr")
        estimate, extras = fit.model.solution.coefficients.item(TREATMENT), fit.extras
        result = Estimate(target, estimate, extras=extras, details=fit.model)
        sandwich = self._needs_sandwich(fit)
        try:
            if sandwich:
                unit = 1.0 * (np.arange(len(fit.model.columns)) == TREATMENT)
                fit.set_sandwich(result, fit.influence(unit))
            else:
                result.se = checked_se(math.hypot(*fit.root()[:, TREATMENT].tolist()))
        except NotEstimable as failure:
            if sandwich or self.test == "wald":
                result.failure = failure
                return result
        if sandwich or self.test == "wald":
            extras["statistic"] = set_wald(result, self.null_value, self.level)
        else:
            self._set_likelihood_test(result, extras, fit)
        return result

    def _needs_sandwich(self, fit: TrialFit) -> bool:
        trusts_model = self.se == "model" or self.test in _LIKELIHOOD_TESTS
        if trusts_model and fit.no_likelihood:
            raise UsageError(
                f"There is no likelihood with {fit.no_likelihood}: only test=wald with "
                "se=sandwich is valid."
            )
        doubted = self.se == "sandwich" or self.family == "poisson" or bool(fit.no_likelihood)
        return doubted and not trusts_model

    def _set_likelihood_test(self, result: Estimate, extras: dict, fit: TrialFit) -> None:
        """The test and the interval each stand if the other fails."""
        profile, step = Profile(fit.model.solution), result.se or 0.05
        usual = "score" if len(profile.problem.columns) == 2 else "lr"
        test = {"auto": usual, "bootstrap_lr": "lr"}.get(self.test, self.test)
        bootstrap = None
        if self.test == "bootstrap_lr":
            bootstrap = BootstrapLR(profile, self.draws, fit.model.data.stream("bootstrap_lr"))
        try:
            null = profile.restricted(self.null_value)
            extras["null_on_boundary"] = float(null.on_boundary)
            statistic = extras["statistic"] = profile.statistic(test, self.null_value, null)
            result.p_value = (
                bootstrap.p_value(self.null_value) if bootstrap else chi_square_tail(statistic)
            )
        except NotEstimable as failure:
            result.failure = failure
        if not self.interval:
            result.se = None  # it would stand for a Wald interval
            return
        try:
            result.lower, result.upper = (
                bootstrap.interval(self.level, step)
                if bootstrap
                else inverted(profile, test, critical_value(self.level), step)
            )
        except NotEstimable as failure:
            result.se, result.failure = None, result.failure or failure
