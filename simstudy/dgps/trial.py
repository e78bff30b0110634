"""A two-arm trial with a generalised linear outcome and any assignment design."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.links import expit, logit
from simstudy.core.sample import Sample
from simstudy.designs.assignment import check_design, randomise

_MEANS: dict[str, Callable[[Any], Any]] = {
    "identity": np.asarray,
    "log": np.exp,
    "logit": expit,
    "probit": lambda index: import_module("scipy.special").ndtr(index),
    "poisson": np.exp,
    "linear": np.asarray,
}


@dataclass(frozen=True)
class Trial:
    """A two-arm trial whose outcome has the linear index intercept + tau A + slopes . (x1, x2).

    `x1` is uniform between two limits, or "normal"; x2 is a fair coin. The family `linear` adds
    standard normal noise, `poisson` gives counts, and the others are links of a binary outcome.
    """

    tau: float = 0.15
    intercept: float = 0.35
    slopes: Sequence[float] = (0.15, 0.10)
    x1: Any = (-1.0, 1.0)
    family: str = "identity"
    design: Any = "complete"

    def __post_init__(self) -> None:
        check_choice("family", self.family, _MEANS)
        object.__setattr__(self, "design", check_design(self.design))
        _pair("tau and intercept", (self.tau, self.intercept))
        object.__setattr__(self, "slopes", _pair("slopes", self.slopes))
        if self.x1 != "normal":
            object.__setattr__(self, "x1", _pair("x1 (unless 'normal')", self.x1))
        if self.family in ("identity", "log"):
            ends = (-1e300, 1e300) if self.x1 == "normal" else self.x1
            with np.errstate(over="ignore"):
                risks = self._mean(*np.meshgrid([0, 1], ends, [0, 1]))
            if risks.min() < -1e-12 or risks.max() > 1 + 1e-12:
                raise UsageError(
                    f"The trial's risks run from {risks.min():.3g} to {risks.max():.3g}; they "
                    "must lie between 0 and 1."
                )

    def sample(self, n: int, rng: Generator) -> Sample:
        normal = self.x1 == "normal"
        x1 = rng.standard_normal(n) if normal else rng.uniform(self.x1[0], self.x1[1], n)
        covariates = {"x1": x1, "x2": 1.0 * (rng.random(n) < 0.5)}
        # Outcomes come before the design's draws, so that designs can share their patients.
        y0, y1 = self._outcomes(self._mean(np.array([[0], [1]]), x1, covariates["x2"]), rng)
        treatment, context = randomise(self.design, covariates, n, rng)
        columns = {**covariates, "A": treatment, "Y": np.where(treatment == 1, y1, y0)}
        return Sample(columns, hidden={"Y0": y0, "Y1": y1}, context=context)

    def truth(self) -> dict[str, float]:
        """Marginal effects by quadrature, and `tau` where the link does not collapse."""
        points, masses = np.polynomial.legendre.leggauss(200)
        low, high = (-12.0, 12.0) if isinstance(self.x1, str) else self.x1
        x1 = low + (high - low) * (points + 1) / 2
        masses = masses * np.exp(-(x1**2) / 2) if isinstance(self.x1, str) else masses
        control, treated = (
            float(
                np.average(self._mean(arm, x1, np.array([[0], [1]])).mean(axis=0), weights=masses)
            )
            for arm in (0, 1)
        )
        difference = float(self.tau) if self.family in ("identity", "linear") else treated - control
        truth = {"ate": difference, "att": difference, "atc": difference}
        truth |= {"ey1": treated, "ey0": control}
        if self.family != "linear" and min(control, treated) > 0:
            truth["log_rr"] = math.log(treated / control)
            if self.family != "poisson" and max(control, treated) < 1:
                truth["log_or"] = float(logit(treated) - logit(control))
        for family, target in (("logit", "conditional_log_or"), ("probit", "conditional_probit")):
            if self.family == family or self.tau == 0:
                truth[target] = float(self.tau)
        return truth

    def propensity(self, data: Sample) -> np.ndarray:
        if not hasattr(self.design, "share"):
            raise NotEstimable("the design does not state its treated share")
        return np.full(data.n_rows, self.design.share)

    def outcome_regression(self, data: Sample) -> np.ndarray:
        return self._mean(data.numbers("A"), data.numbers("x1"), data.numbers("x2"))

    def _mean(self, treatment: Any, x1: Any, x2: Any) -> np.ndarray:
        baseline = self.intercept + self.slopes[0] * x1 + self.slopes[1] * x2
        return _MEANS[self.family](baseline + self.tau * treatment)

    def _outcomes(self, means: np.ndarray, rng: Generator) -> np.ndarray:
        """Both arms share their noise, so that tau = 0 is the sharp null."""
        if self.family == "linear":
            return means + rng.standard_normal(means.shape[1])
        if self.family != "poisson":
            return 1.0 * (rng.random(means.shape[1]) < means)
        common = means.min(axis=0)
        return 1.0 * rng.poisson(common) + rng.poisson(means - common)


def _pair(name: str, values: Any) -> tuple[float, ...]:
    listed = isinstance(values, Sequence) and len(values) == 2
    if not (listed and all(isinstance(v, int | float) and math.isfinite(v) for v in values)):
        raise UsageError(f"{name} must be two finite numbers, not {values!r}.")
    return tuple(values)
