"""Two treatments in time, with a confounder of the second that the first one affects."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import check_choice
from simstudy.core.links import expit, logit
from simstudy.core.roles import Roles
from simstudy.core.sample import Sample


@dataclass(frozen=True)
class Longitudinal:
    """L0, A0, C0, L1, A1, C1, Y in time order; the targets compare always with never treating.

    With `censoring`, a row whose C is 0 has every later value missing. A `binary` outcome is Y > 1.
    The `regime` `dynamic` replaces always treating by: treat at first, and again only if L1 > 0.
    """

    censoring: bool = True
    binary: bool = False
    regime: str = "always"
    roles: ClassVar = Roles(treatment="A0", covariates=("L0",))

    def __post_init__(self) -> None:
        check_choice("censoring", self.censoring, (True, False))
        check_choice("binary", self.binary, (True, False))
        check_choice("regime", self.regime, ("always", "dynamic"))

    def sample(self, n: int, rng: Generator) -> Sample:
        (l0, e1, e2), coins = rng.standard_normal((3, n)), rng.random((4, n))
        a0 = 1.0 * (coins[0] < expit(0.5 * l0))
        l1 = 0.5 * l0 + 0.8 * a0 + e1
        a1 = 1.0 * (coins[1] < expit(-0.3 + 0.6 * l1 + 0.5 * a0))
        y = 0.5 * l0 + 0.5 * a0 + 0.7 * l1 + a1 + e2
        y = 1.0 * (y > 1) if self.binary else y
        c0, c1 = np.ones((2, n))
        if self.censoring:
            c0 = 1.0 * (coins[2] < expit(2.5 - 0.3 * l0))
            c1 = 1.0 * (coins[3] < expit(2.5 - 0.3 * l1 + 0.3 * a1))
            y[c0 * c1 == 0] = np.nan
            l1[c0 == 0] = a1[c0 == 0] = c1[c0 == 0] = np.nan
        columns = {"L0": l0, "A0": a0, "C0": c0, "L1": l1, "A1": a1, "C1": c1, "Y": y}
        return Sample(columns, self.roles)

    def truth(self) -> dict[str, float]:
        ey0 = self._mean(0, lambda l1: 0 * l1)
        ey1 = self._mean(1, lambda l1: (l1 > 0) | (self.regime == "always"))
        truth = {"ate": ey1 - ey0, "ey1": ey1, "ey0": ey0}
        if self.binary:
            truth |= {"log_rr": math.log(ey1 / ey0), "log_or": float(logit(ey1) - logit(ey0))}
        return truth

    def _mean(self, a0: int, a1: Callable[[np.ndarray], np.ndarray]) -> float:
        """By quadrature over L1 ~ N(0.8 a0, 1.25), on each side of the rule's jump at 0."""
        nodes, weights = np.polynomial.legendre.leggauss(64)
        l1 = 6 * np.concatenate([nodes - 1, nodes + 1])
        deviation = l1 - 0.8 * a0
        mass = np.tile(weights, 2) * np.exp(-(deviation**2) / 2.5)
        # Given L1, L0 is N(0.4 deviation, 0.8), so Y is normal with variance 1.2.
        mean = 0.2 * deviation + 0.5 * a0 + 0.7 * l1 + a1(l1)
        if self.binary:
            mean = np.array([math.erfc((1 - value) / math.sqrt(2.4)) / 2 for value in mean])
        return round(float(np.average(mean, weights=mass)), 12)
