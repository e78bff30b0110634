"""From the two ends of an identified set to an interval for the effect inside it."""

import math
from statistics import NormalDist
from typing import NamedTuple

from simstudy.core.estimate import Estimate, critical_value

NORMAL = NormalDist()


class Bounds(NamedTuple):
    """The estimated ends of the identified set, and their standard errors."""

    lower: float
    upper: float
    se_lower: float
    se_upper: float

    def negated(self) -> "Bounds":
        return Bounds(-self.upper, -self.lower, self.se_upper, self.se_lower)

    def multiplier(self, level: float) -> float:
        """Standard errors to add at each end: two-sided for a point, one-sided for a wide set."""
        se = max(self.se_lower, self.se_upper)
        width = max(self.upper - self.lower, 0.0) / se if se else math.inf
        low, high = NORMAL.inv_cdf(level), critical_value(level)
        while high - low > 1e-13:
            middle = (low + high) / 2
            if NORMAL.cdf(middle + width) - NORMAL.cdf(-middle) < level:
                low = middle
            else:
                high = middle
        return high


def imbens_manski(bounds: Bounds, level: float = 0.95) -> tuple[float, float]:
    """The interval that holds the effect, wherever in the set it lies, with probability `level`."""
    multiplier = bounds.multiplier(level)
    return bounds.lower - multiplier * bounds.se_lower, bounds.upper + multiplier * bounds.se_upper


def bounds_result(target: str, bounds: Bounds, interval: tuple[float, float]) -> Estimate:
    """A result with limits and no point estimate. The set's finite ends are stored as extras."""
    bounds = Bounds(*map(float, bounds))
    extras: dict[str, float] = {}
    for end, value, se in zip(("lower", "upper"), bounds[:2], bounds[2:], strict=True):
        if math.isfinite(value):
            extras |= {f"{end}_bound": value, f"{end}_bound_se": se}
    lower, upper = map(float, interval)
    return Estimate(target, lower=lower, upper=upper, extras=extras, details=bounds)
