"""A law whose propensities stay clear of 0 and 1, or do not."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import UsageError, check_choice
from simstudy.core.links import expit, logit
from simstudy.core.sample import Sample

_STRENGTHS = {"good": 1 / 2.25, "poor": 1.0}
_STRONGEST = 10


@dataclass(frozen=True)
class Overlap:
    """Three normal covariates: x1 confounds, x2 drives the treatment alone, x3 the outcome alone.

    The propensity is expit(k (1.8 x1 - 1.2 x2)), where `overlap` is k, `good` (1 / 2.25) or
    `poor` (1). The outcome is A (1 + 0.5 x1) + x1 + 0.5 x3 plus standard normal noise, or binary
    with mean expit(-0.5 + 0.7 A + 0.6 x1).
    """

    overlap: str | float = "good"
    outcome: str = "continuous"

    def __post_init__(self) -> None:
        check_choice("outcome", self.outcome, ("continuous", "binary"))
        if not isinstance(self.overlap, int | float):
            check_choice("overlap", self.overlap, list(_STRENGTHS))
        elif not 0 <= self.overlap <= _STRONGEST:
            raise UsageError(f"overlap must be from 0 to {_STRONGEST}, not {self.overlap!r}.")

    def sample(self, n: int, rng: Generator) -> Sample:
        x1, x2, x3 = rng.standard_normal((3, n))
        treated = rng.random(n) < self._propensity(x1, x2)
        means = np.array([self._mean(a, x1, x3) for a in (0.0, 1.0)])
        if self.outcome == "binary":
            y0, y1 = (rng.random(n) < means).astype(np.float64)
        else:
            y0, y1 = means + rng.standard_normal(n)
        observed = {"A": treated.astype(np.float64), "Y": np.where(treated, y1, y0)}
        return Sample({"x1": x1, "x2": x2, "x3": x3, **observed}, hidden={"Y0": y0, "Y1": y1})

    def truth(self) -> dict[str, float]:
        return dict(_truth(self))

    def treated_fraction(self) -> float:
        return 0.5  # the propensity's index is symmetric about 0

    def propensity(self, data: Sample) -> np.ndarray:
        return self._propensity(data.numbers("x1"), data.numbers("x2"))

    def outcome_regression(self, data: Sample) -> np.ndarray:
        return self._mean(data.numbers("A"), data.numbers("x1"), data.numbers("x3"))

    def _propensity(self, x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
        k = _STRENGTHS[self.overlap] if isinstance(self.overlap, str) else self.overlap
        return expit(1.8 * k * x1 - 1.2 * k * x2)

    def _mean(self, a: np.ndarray | float, x1: np.ndarray, x3: np.ndarray | float) -> np.ndarray:
        if self.outcome == "binary":
            return expit(-0.5 + 0.7 * a + 0.6 * x1)
        return a * (1 + 0.5 * x1) + x1 + 0.5 * x3


@cache
def _truth(law: Overlap) -> dict[str, float]:
    """By the trapezoid rule, which converges geometrically on smooth normal integrands."""
    x = np.linspace(-8, 8, 401)
    masses = np.exp(-x * x / 2)
    masses /= masses.sum()
    treated = law._propensity(x[:, None], x) @ masses  # given x1
    q0, q1 = (law._mean(a, x, 0.0) for a in (0.0, 1.0))
    ey0, ey1 = masses @ q0, masses @ q1
    truth = {
        "ate": ey1 - ey0,
        "att": np.average(q1 - q0, weights=masses * treated),
        "atc": np.average(q1 - q0, weights=masses * (1 - treated)),
        "ey1": ey1,
        "ey0": ey0,
    }
    if law.outcome == "binary":
        truth |= {"log_rr": math.log(ey1 / ey0), "log_or": logit(ey1) - logit(ey0)}
    return {target: round(float(value), 13) + 0.0 for target, value in truth.items()}
