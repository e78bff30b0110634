"""Laws whose effect the observed data bound but do not identify."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import check_number
from simstudy.core.links import logit
from simstudy.core.roles import Roles
from simstudy.core.sample import Sample

_NO_COVARIATES = Roles(covariates=())


@dataclass(frozen=True)
class Encouragement:
    """A randomised offer Z, and a hidden U that drives both the treatment A and a binary Y.

    `compliance` is what the offer adds to the chance of treatment. A second outcome, `wage`, is
    seen only in those who work, as in `Attrition` with Z as the treatment.
    """

    compliance: float = 0.5
    roles: ClassVar = _NO_COVARIATES

    def __post_init__(self) -> None:
        check_number("compliance", self.compliance, 0, 0.6)

    def sample(self, n: int, rng: Generator) -> Sample:
        u, z = 1.0 * (rng.random((2, n)) < 0.5)
        a = 1.0 * (rng.random(n) < 0.1 + self.compliance * z + 0.3 * u)
        y0, y1 = 1.0 * (rng.random(n) < (0.2 + 0.4 * u, 0.4 + 0.4 * u))
        columns = {"Z": z, "A": a, "Y": np.where(a == 1, y1, y0), "wage": Attrition().seen(z, rng)}
        return Sample(columns, self.roles, hidden={"U": u, "Y0": y0, "Y1": y1})

    def truth(self) -> dict[str, float]:
        ratios = {"log_rr": math.log(1.5), "log_or": float(logit(0.6) - logit(0.4))}
        return {"ate": 0.2, "ey1": 0.6, "ey0": 0.4, **ratios, "always_selected": 1.0}


@dataclass(frozen=True)
class Attrition:
    """A trial in which treatment adds `retention` to the chance, 0.6, that the outcome is seen.

    Y = A + 2 V is seen if the uniform V is low, so the true effect is at an end of Lee's bounds.
    """

    retention: float = 0.2
    roles: ClassVar = _NO_COVARIATES

    def __post_init__(self) -> None:
        check_number("retention", self.retention, -0.5, 0.4)

    def sample(self, n: int, rng: Generator) -> Sample:
        a = 1.0 * (rng.random(n) < 0.5)
        return Sample({"A": a, "Y": self.seen(a, rng)}, self.roles)

    def truth(self) -> dict[str, float]:
        return {"ate": 1.0, "always_selected": 1.0}

    def seen(self, treatment: np.ndarray, rng: Generator) -> np.ndarray:
        v = rng.random(len(treatment))
        return np.where(v < 0.6 + self.retention * treatment, treatment + 2 * v, np.nan)


@dataclass(frozen=True)
class ImperfectInstrument:
    """Y = A + U + noise for a continuous A = `strength` V + U + noise; Z = V + `leak` U."""

    strength: float = -1.0
    leak: float = 0.2
    roles: ClassVar = _NO_COVARIATES

    def __post_init__(self) -> None:
        check_number("strength", self.strength, -100, 100)
        check_number("leak", self.leak, -100, 100)

    def sample(self, n: int, rng: Generator) -> Sample:
        v, u, e1, e2 = rng.standard_normal((4, n))
        a = self.strength * v + u + e1
        columns = {"Z": v + self.leak * u, "A": a, "Y": a + u + e2}
        return Sample(columns, self.roles, hidden={"U": u})

    def truth(self) -> dict[str, float]:
        return {"ate": 1.0}
