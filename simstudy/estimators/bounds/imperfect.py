"""Nevo and Rosen's bounds from an instrument that is itself somewhat endogenous."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, check_choice
from simstudy.core.estimate import Estimate, critical_value
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.bounds.interval import Bounds, bounds_result, imbens_manski
from simstudy.estimators.inference import standard_error
from simstudy.estimators.options import check_options


@dataclass(frozen=True)
class NevoRosen:
    """The Nevo-Rosen bounds on the slope of Y = beta A + U, from an imperfect instrument.

    The treatment, which may be continuous, and the instrument are both correlated with U in the
    `direction` given, the instrument no more strongly. The set has two ends if they are negatively
    correlated with each other, and otherwise one.
    """

    instrument: str = "Z"
    direction: str = "positive"
    target: str = "ate"
    level: float = 0.95

    def __post_init__(self) -> None:
        check_options(self)
        check_choice("direction", self.direction, ("positive", "negative"))

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        negative = self.direction == "negative"
        y = -data.outcome if negative else data.outcome
        bounds, (lower, upper) = self._bound(data, y - _mean(data, y))
        if negative:
            return bounds_result(self.target, bounds.negated(), (-upper, -lower))
        return bounds_result(self.target, bounds, (lower, upper))

    def _bound(self, data: Sample, y: np.ndarray) -> tuple[Bounds, tuple[float, float]]:
        z, _ = _standardised(data, self.instrument)
        d, spread = _standardised(data, data.roles.treatment)
        correlation = _mean(data, z * d)
        if correlation > 1 - 1e-12:
            raise NotEstimable("the instrument is the treatment itself")

        def se(influence: np.ndarray) -> float:
            return standard_error(data.weights * influence, data.clusters)

        def slope(instrument: np.ndarray, rescaling: float = 0.0) -> tuple[float, float]:
            strength = _mean(data, instrument * d) * spread
            value = _mean(data, instrument * y) / strength
            residual = y - value * spread * d
            # d - z has estimated standard deviations in it, and their noise counts.
            rescaled = rescaling * _mean(data, z * residual) * (z * z - d * d) / 2
            return value, se((instrument * residual + rescaled) / strength)

        combined, se_combined = slope(d - z, rescaling=1.0)
        one_sided = Bounds(-math.inf, combined, 0.0, se_combined)
        if abs(correlation) < 1e-12:
            return one_sided, imbens_manski(one_sided, self.level)
        plain, se_plain = slope(z)
        if correlation < 0:
            if plain > combined:
                raise NotEstimable("the sample contradicts the assumed direction of the bias")
            bounds = Bounds(plain, combined, se_plain, se_combined)
        else:
            bounds = Bounds(-math.inf, plain, 0.0, se_plain) if plain < combined else one_sided
        # Which end the plain slope bounds depends on the correlation's sign, so it must be clear.
        doubt = critical_value(0.999) * se(z * d - correlation * (z * z + d * d) / 2)
        return bounds, imbens_manski(bounds if abs(correlation) > doubt else one_sided, self.level)


def _mean(data: Sample, values: np.ndarray) -> float:
    return data.weights @ values / data.n_rows


def _standardised(data: Sample, name: str) -> tuple[np.ndarray, float]:
    values = data.numbers(name)
    if not np.ptp(values[data.weights > 0]):
        raise NotEstimable(f"'{name}' is constant", stage="data")
    centred = values - _mean(data, values)
    spread = math.sqrt(_mean(data, centred**2))
    return centred / spread, spread
