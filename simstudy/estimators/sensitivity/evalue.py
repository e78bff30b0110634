"""VanderWeele and Ding's E-value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simstudy.core.errors import UsageError, check_choice, check_number
from simstudy.core.estimate import critical_value
from simstudy.estimators.sensitivity.finding import Finding, as_finding

# The published conversion of a standardised difference d: exp(0.91 d), and 1.78 se at 95%.
_PER_SD, _PER_SE = 0.91, 1.78


@dataclass(frozen=True)
class EValue:
    """The least risk ratio, with both treatment and outcome, of a confounder that could move the
    `point` estimate, or the interval's nearer `limit`, to the null."""

    point: float
    limit: float | None
    risk_ratio: float


def e_value(
    result: Any,
    interval: Sequence[float] | None = None,
    *,
    se: float | None = None,
    measure: str | None = None,
    rare: bool = False,
    sd: float | None = None,
    null: float | None = None,
    target: str | None = None,
    level: float = 0.95,
) -> EValue:
    """The E-value of a fitted result, or of a number whose `measure` is rr, or, hr or smd.

    An odds or hazard ratio is converted to a risk ratio unless the outcome is `rare`. A difference
    in means needs the outcome's `sd`; `smd` is one that is already divided by it.
    """
    if measure is not None:
        measure = measure.lower()
        check_choice("measure", measure, ("rr", "or", "hr", "smd"))
    if sd is not None and measure is not None:
        raise UsageError("`sd` is for a difference in means, so `measure` must be left out.")
    standardised = measure == "smd" or sd is not None
    measure = "difference" if standardised else measure
    found = as_finding(result, interval, se, measure, default="rr", target=target, level=level)
    if not found.is_ratio and not standardised:
        raise UsageError(
            "A difference alone has no E-value. For a binary outcome estimate the target log_rr; "
            "for a continuous one give the outcome's `sd`."
        )
    if se is not None and interval is None and standardised:
        margin = se * _PER_SE / _PER_SD * critical_value(level) / critical_value(0.95)
        found = Finding(found.value, (found.value - margin, found.value + margin), found.measure)
    spread = 1.0 if sd is None else check_number("sd", sd, 0, ends="()")

    def log_risk_ratio(value: float) -> float:
        if standardised:
            return _PER_SD * value / spread
        if rare or found.measure == "rr":
            return value
        if found.measure == "or":
            return value / 2
        root = math.exp(value / 2)
        return math.log((1 - 0.5**root) / (1 - 0.5 ** (1 / root)))

    centre = found.null(null)

    def strength(value: float) -> float:
        ratio = math.exp(abs(log_risk_ratio(value) - log_risk_ratio(centre)))
        return ratio + math.sqrt(ratio * (ratio - 1))

    limit = None if found.interval is None else strength(found.nearer_limit(centre))
    return EValue(strength(found.value), limit, math.exp(log_risk_ratio(found.value)))
