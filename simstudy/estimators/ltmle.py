"""Longitudinal TMLE: sequential regression, targeted at each time point."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.estimate import Estimate
from simstudy.core.links import expit
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators import regimes
from simstudy.estimators.fluctuation import Scale, fluctuate
from simstudy.estimators.inference import from_influence
from simstudy.estimators.options import check_bound, check_options
from simstudy.estimators.targets import POPULATIONS, contrast, each_target, outcome_range
from simstudy.learners.fitting import fit
from simstudy.learners.glm import GLM
from simstudy.learners.glm.formula import parse_formula


class _Step(NamedTuple):
    """What the options say about one time point. `rules` holds the control regime's first."""

    visit: regimes.Visit
    rules: tuple[regimes.Rule, regimes.Rule]
    outcome: Any
    propensity: Any
    censoring: Any


@dataclass(frozen=True)
class LTMLE:
    """Longitudinal TMLE of the mean outcome under two treatment regimes, and of their contrast.

    At time k come `covariates[k]`, `treatments[k]` and then `censoring[k]`, which is 1 while a row
    is still observed; the outcome comes last. A regime has an entry for each time: 0, 1, or a rule
    on the history, such as "L1 > 0". `ey1` is the mean under `regime_treated`.

    A regime or a learner is one value for all times, or a list with one for each. The `outcome`
    learner's response lies in [0, 1]. `propensity_bound` is a floor on the probability of having
    followed a regime so far, uncensored.
    """

    treatments: Sequence[str]
    covariates: Sequence[Sequence[str]]
    censoring: Sequence[str | None] | None = None
    regime_treated: Any = 1
    regime_control: Any = 0
    outcome: Any = field(default_factory=lambda: GLM(family="logit"))
    propensity: Any = field(default_factory=GLM)
    censoring_learner: Any = field(default_factory=GLM)
    targets: Sequence[str] = ("ate",)
    propensity_bound: float = 0.01
    outcome_bound: float = 0.0001
    se: str = "influence"
    level: float = 0.95
    se_choices: ClassVar = ("influence", "none")

    def __post_init__(self) -> None:
        shared = SimpleNamespace(
            targets=self.targets, se=self.se, se_choices=self.se_choices, level=self.level
        )
        check_options(shared)
        object.__setattr__(self, "targets", shared.targets)
        for target in self.targets:
            if POPULATIONS[target] != "all":
                raise UsageError(f"Longitudinal TMLE averages over everyone, so has no {target}.")
        check_bound("propensity_bound", self.propensity_bound)
        check_bound("outcome_bound", self.outcome_bound)
        self._steps  # noqa: B018

    @cached_property
    def _steps(self) -> list[_Step]:
        visits = regimes.make_visits(self.treatments, self.covariates, self.censoring)
        names = ("regime_control", "regime_treated", "outcome", "propensity", "censoring_learner")
        options = [regimes.for_each_visit(name, getattr(self, name), len(visits)) for name in names]
        steps = []
        for visit, control, treated, q, g, c in zip(visits, *options, strict=True):
            regimes.check_rule(control, visit)
            regimes.check_rule(treated, visit)
            past = (*visit.history, visit.treatment)
            learners = (
                _learner("outcome", q, past),
                _learner("propensity", g, visit.history),
                _learner("propensity", c, past) if visit.uncensored else None,
            )
            steps.append(_Step(visit, (control, treated), *learners))
        return steps

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data, seen = regimes.follow_up(as_sample(data, rng), [step.visit for step in self._steps])
        if data.roles.outcome in (*self._steps[-1].visit.history, self.treatments[-1]):
            raise UsageError(f"The outcome '{data.roles.outcome}' cannot be part of the history.")
        if len(set(outcome_range(data))) == 1:
            raise NotEstimable("the outcome is constant", stage="data")
        scale = Scale.of(data, None, self.outcome_bound)
        chances = self._chances(data, seen)

        @cache
        def under(arm: int) -> tuple[float, np.ndarray]:
            mean, curve = self._targeted_mean(data, seen, chances, scale, arm)
            return scale.low + scale.span * mean, scale.span * curve

        def result(target: str) -> Estimate:
            # One regime's mean does not need the other to have followers.
            arms = {"ey0": (0, 0), "ey1": (1, 1)}.get(target, (0, 1))
            means, curves = zip(*map(under, arms), strict=True)
            estimate, gradient = contrast(target, np.array(means), data)
            if self.se == "none":
                return Estimate(target, estimate)
            return from_influence(target, estimate, gradient @ curves, data, level=self.level)

        return each_target(self.targets, result)

    def _chances(self, data: Sample, seen: list[np.ndarray]) -> list[np.ndarray]:
        """At each time, the probability of each row's own treatments so far, and of staying."""
        chances, chance = [], np.ones(data.n_rows)
        for time, step in enumerate(self._steps):
            visit = step.visit
            chance = chance * _own_chance(
                step.propensity, data, seen[time], visit.treatment, visit.history
            )
            if visit.uncensored is not None:
                past = (*visit.history, visit.treatment)
                chance *= _own_chance(step.censoring, data, seen[time], visit.uncensored, past)
            chances.append(chance)
        return chances

    def _targeted_mean(
        self,
        data: Sample,
        seen: list[np.ndarray],
        chances: list[np.ndarray],
        scale: Scale,
        arm: int,
    ) -> tuple[float, np.ndarray]:
        """A regime's mean and its influence curve, on the unit scale."""
        visits = [step.visit for step in self._steps]
        regime = regimes.assigned(data, visits, [step.rules[arm] for step in self._steps])
        on_regime = [data.binary(name) == values for name, values in regime.items()]
        following = np.logical_and.accumulate(on_regime) & seen[1:] & (data.weights > 0)
        units = np.arange(data.n_rows) if data.clusters is None else data.clusters
        if not following[-1].any() or not np.ptp(units[following[-1]]):
            name = ("regime_control", "regime_treated")[arm]
            raise NotEstimable(f"fewer than two units follow {name} to the end", stage="data")
        self._check_support(chances[-1][following[-1]])

        treated, response = data.assign(regime), data.roles.outcome
        unit = Scale(0.0, 1.0, scale.bound)
        value, curve = np.clip(scale.unit(data.outcome), 0, 1), np.zeros(data.n_rows)
        for time, step in reversed(list(enumerate(self._steps))):
            past, rows = (*step.visit.history, step.visit.treatment), following[time]
            current = data.assign({response: value})
            logits = unit.logits(
                _regress(step.outcome, current, seen[time + 1], response, past, treated, "outcome")
            )
            weights = data.weights[rows] / np.maximum(chances[time][rows], self.propensity_bound)
            epsilon = fluctuate(value[rows], logits[rows], np.ones((len(weights), 1)), weights)
            targeted = expit(logits + epsilon)
            curve[rows] += weights * (value - targeted)[rows]
            value = targeted
        mean = data.weights @ value / data.n_rows
        return mean, curve + data.weights * (value - mean)

    def _check_support(self, chances: np.ndarray) -> None:
        if not self.propensity_bound and not chances.all():
            raise NotEstimable("a follower has probability 0; set propensity_bound", "propensity")
        if np.mean(chances < self.propensity_bound) > 0.05:
            warnings.warn(
                "Poor support: over 5% of a regime's followers had a probability below "
                f"{self.propensity_bound:g} of following it, which was raised to that.",
                stacklevel=2,
            )


def _learner(option: str, learner: Any, past: tuple[str, ...]) -> Any:
    """The learner, checked as that option is everywhere; its formula must not see the future."""
    options = SimpleNamespace(**{option: learner})
    check_options(options)
    formula = getattr(learner, "formula", None)
    if formula is not None:
        names = [name for name in parse_formula(formula, past).names if name != "pi"]
        regimes.check_past(f"The formula '{formula}'", names, past)
    return getattr(options, option)


def _own_chance(
    learner: Any, data: Sample, rows: np.ndarray, response: str, features: tuple[str, ...]
) -> np.ndarray | float:
    """The probability of the value that each row has in a binary column."""
    values = data.binary(response)
    if not np.ptp(values[rows]):  # nobody was censored here, or all were treated alike
        return 1.0
    data = data.with_roles(treatment=response, covariates=features)
    chance = np.clip(_regress(learner, data, rows, response, features, data, "propensity"), 0, 1)
    return np.where(values == 1, chance, 1 - chance)


def _regress(
    learner: Any,
    data: Sample,
    rows: np.ndarray,
    response: str,
    features: tuple[str, ...],
    points: Sample,
    stage: str,
) -> np.ndarray:
    try:
        trained = fit(learner, data if rows.all() else data.take(rows), response, features)
        values = trained.predict(points)
        if not np.isfinite(values).all():
            raise NotEstimable("predictions that are not finite")
    except NotEstimable as failure:
        reason = f"{failure.reason} in the regression of '{response}' on {', '.join(features)}"
        raise NotEstimable(reason, stage) from failure
    return values
