"""The bootstrap, around any estimator."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_count, check_number
from simstudy.core.estimate import Estimate, as_estimates, critical_value
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.options import check_options
from simstudy.estimators.resampling import MAX_RESAMPLES, check_failures, draws

_QUANTILES: dict[str, Any] = {"rank": "weibull", "linear": "linear"}  # numpy's names


class Draws(NamedTuple):
    """A result's `details`: each usable resample's estimate and extras; the sample's details."""

    estimates: np.ndarray
    extras: list[Mapping[str, Any] | None]
    original: Any


@dataclass(frozen=True)
class Bootstrap:
    """An estimator's own estimate, with a bootstrap standard error and interval.

    Everything is redone on each resample: fits, selection and targeting. Failed resamples are
    skipped and counted in the extra `failed_resamples`. A result with no estimate (a pure test,
    bounds) passes through as it is.

    With `quantiles="rank"` the p quantile of B resamples is the one of rank (B + 1) p. The usual
    `linear` rule takes limits that are nearer the middle: at B = 200, a 95% interval covers 94%.
    """

    estimator: Any
    resamples: int = 200
    interval: str = "percentile"
    quantiles: str = "rank"
    max_failure_rate: float = 0.1
    level: float = 0.95

    def __post_init__(self) -> None:
        check_options(self)
        check_count("resamples", self.resamples, 2, MAX_RESAMPLES)
        check_choice("interval", self.interval, ("percentile", "basic", "normal"))
        check_choice("rule for quantiles", self.quantiles, _QUANTILES)
        if not callable(self.estimator) or isinstance(self.estimator, type):
            raise UsageError(f"Bootstrap needs an estimator to call, not {self.estimator!r}.")
        check_number("max_failure_rate", self.max_failure_rate, 0, 1, "[)")

    @property
    def targets(self) -> Any:
        return getattr(self.estimator, "targets", None)

    @cached_property
    def _point_estimator(self) -> Any:
        skips_se = "none" in getattr(self.estimator, "se_choices", ())
        return replace(self.estimator, se="none") if skips_se else self.estimator

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data = as_sample(data, deepcopy(rng))  # a copy, so that resamples begin the stream
        rng = data.stream("bootstrap") if rng is None else np.random.default_rng(rng)
        estimator, own_rng = self._point_estimator, rng.spawn(1)[0]
        returned = estimator(data, own_rng)
        originals = as_estimates(returned)

        def statistic(resample: Sample) -> dict[tuple, tuple]:
            return {
                _name(result): (result.estimate, result.extras, result.failure)
                for result in as_estimates(estimator(resample, own_rng))
            }

        if not any(map(_has_estimate, originals)):
            return returned
        drawn = draws(statistic, data, rng, self.resamples, self.max_failure_rate)
        if isinstance(returned, Estimate):
            return self._summarised(returned, drawn)
        results = []
        for result in originals:
            try:
                results.append(self._summarised(result, drawn) if _has_estimate(result) else result)
            except NotEstimable as failure:
                results.append(replace(result, se=None, lower=None, upper=None, failure=failure))
        return results

    def _summarised(self, result: Estimate, drawn: list[dict[tuple, tuple]]) -> Estimate:
        name, shape = _name(result), np.shape(result.estimate)
        found = [draw.get(name, (None, None, "the result was missing")) for draw in drawn]
        given = [d for d in found if d[2] is None and d[0] is not None and np.shape(d[0]) == shape]
        values = np.array([d[0] for d in given], dtype=np.float64).reshape(len(given), *shape)
        finite: Any = np.isfinite(values).all(axis=tuple(range(1, values.ndim)))
        values = values[finite]
        failed = self.resamples - len(values)
        reason = next((d[2] for d in found if d[2] is not None), "no finite estimate")
        check_failures(failed, self.resamples, self.max_failure_rate, reason)
        se = values.std(axis=0, ddof=1)
        lower, upper = self._limits(np.asarray(result.estimate), se, values)
        if not shape:
            se, lower, upper = float(se), float(lower), float(upper)
        extras = [d[1] for d, kept in zip(given, finite, strict=True) if kept]
        return Estimate(
            result.target,
            result.estimate,
            se,
            lower=lower,
            upper=upper,
            method=result.method,
            extras={**(result.extras or {}), "failed_resamples": failed},
            labels=result.labels,
            details=Draws(values, extras, result.details),
        )

    def _limits(self, estimate: np.ndarray, se: Any, values: np.ndarray) -> tuple[Any, Any]:
        if self.interval == "normal":
            margin = critical_value(self.level) * se
            return estimate - margin, estimate + margin
        tails = (1 - self.level) / 2, (1 + self.level) / 2
        low, high = np.quantile(values, tails, axis=0, method=_QUANTILES[self.quantiles])
        return (
            (2 * estimate - high, 2 * estimate - low) if self.interval == "basic" else (low, high)
        )


def own_details(result: Estimate) -> Any:
    """The details that the estimator gave on the sample itself, bootstrapped or not."""
    return result.details.original if isinstance(result.details, Draws) else result.details


def _name(result: Estimate) -> tuple:
    return result.target, result.method, None if result.labels is None else tuple(result.labels)


def _has_estimate(result: Estimate) -> bool:
    return result.failure is None and result.estimate is not None
