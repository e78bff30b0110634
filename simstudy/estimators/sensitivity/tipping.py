"""Tipping points: the confounder that would bring an effect to the null."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_number
from simstudy.estimators.sensitivity.finding import as_finding

_NEEDS = (
    "Describe the confounder by `outcome_effect` and `mean_difference`, or by `outcome_effect`, "
    "`treated_prevalence` and `control_prevalence`. Leave out at most one, which is solved for."
)


@dataclass(frozen=True)
class TippingPoint:
    """A confounder, the `effect` once `adjusted` for it, and how many such `confounders` tip it."""

    effect: float
    adjusted: float
    confounders: float
    outcome_effect: float
    mean_difference: float | None = None
    treated_prevalence: float | None = None
    control_prevalence: float | None = None


def tipping_point(
    result: Any,
    interval: Sequence[float] | None = None,
    *,
    outcome_effect: float | None = None,
    mean_difference: float | None = None,
    treated_prevalence: float | None = None,
    control_prevalence: float | None = None,
    limit: bool = False,
    se: float | None = None,
    measure: str | None = None,
    null: float | None = None,
    target: str | None = None,
    level: float = 0.95,
) -> TippingPoint:
    """Solve for the one property of the confounder that is left out, or else adjust for it.

    The confounder has an `outcome_effect` on the result's scale, and differs between the arms by a
    `mean_difference` or, if binary, in prevalence. A number's `measure` is `difference` (the
    default) or `rr`. `limit` tips the interval's nearer limit instead of the estimate.
    """
    check_choice("measure", measure or "rr", ("difference", "rr"))
    found = as_finding(
        result, interval, se, measure, default="difference", target=target, level=level
    )
    if found.measure not in ("difference", "rr"):
        raise UsageError(
            "A tipping point needs a difference or a risk ratio: estimate log_rr. If the outcome "
            "is rare, pass the odds or hazard ratio as a number with measure='rr'."
        )
    centre = found.null(null)
    effect = found.nearer_limit(centre) if limit else found.value
    strength = None if outcome_effect is None else found.working("outcome_effect", outcome_effect)
    binary = treated_prevalence is not None or control_prevalence is not None
    if binary and mean_difference is not None:
        raise UsageError(_NEEDS)
    arms: list[Any] = [treated_prevalence, control_prevalence] if binary else [mean_difference, 0.0]
    for value in arms:
        if value is not None:
            check_number(*(("A prevalence", value, 0, 1) if binary else ("mean_difference", value)))
    if [strength, *arms].count(None) > 1:
        raise UsageError(_NEEDS)

    curved, needed = binary and found.is_ratio, effect - centre
    if strength is None or None in arms:
        strength, arms = _solve(needed, strength, arms, curved, binary)
    bias = _shift(strength, arms[0], curved) - _shift(strength, arms[1], curved)
    count = max(needed / bias, 0.0) if bias else math.inf if needed else 0.0
    described = (None, *arms) if binary else (arms[0],)
    natural = found.natural
    return TippingPoint(
        natural(effect), natural(effect - bias), count, natural(strength), *described
    )


def _shift(strength: float, mean: float, curved: bool) -> float:
    """What the confounder adds to an arm's mean outcome, or to its logarithm."""
    return math.log1p(math.expm1(strength) * mean) if curved else strength * mean


def _solve(
    bias: float, strength: float | None, arms: list[Any], curved: bool, binary: bool
) -> tuple[float, list[Any]]:
    treated, control = arms
    try:
        if strength is None:
            if not curved:
                return bias / (treated - control), arms
            return math.log1p(math.expm1(bias) / (treated - math.exp(bias) * control)), arms
        sign, other = (1, control) if treated is None else (-1, treated)
        shift = _shift(strength, other, curved) + sign * bias
        solved = math.expm1(shift) / math.expm1(strength) if curved else shift / strength
    except (ZeroDivisionError, ValueError):
        raise NotEstimable("no confounder of this kind can tip the effect") from None
    if binary and not -1e-12 <= solved <= 1 + 1e-12:
        raise NotEstimable(f"tipping the effect would take a prevalence of {solved:.3g}")
    return strength, [solved if value is None else value for value in arms]
