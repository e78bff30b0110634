"""What a sensitivity analysis starts from: numbers, or a fitted result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_level, check_number
from simstudy.core.estimate import Estimate, as_estimates

_FIELDS = ("estimate", "se", "df", "lower", "upper")


class Finding(NamedTuple):
    """An estimate and its interval, as logarithms if it is a ratio.

    `measure` is `difference`, or a ratio: `rr`, `or`, `hr`.
    """

    value: float
    interval: tuple[float, float] | None
    measure: str

    @property
    def is_ratio(self) -> bool:
        return self.measure != "difference"

    def working(self, name: str, value: Any) -> float:
        """A value on the scale that the finding is held on."""
        if not self.is_ratio:
            return check_number(name, value)
        return math.log(check_number(name, value, 0, ends="()"))

    def null(self, value: float | None) -> float:
        return 0.0 if value is None else self.working("null", value)

    def natural(self, value: Any) -> Any:
        result = np.exp(value) if self.is_ratio else value
        return result if np.ndim(result) else float(result)

    @property
    def limits(self) -> tuple[float, float]:
        if self.interval is None:
            raise UsageError("This needs an interval: give `interval`, `se`, or a result with one.")
        return self.interval

    def nearer_limit(self, null: float) -> float:
        """The value in the interval that is closest to `null`."""
        return min(max(null, self.limits[0]), self.limits[1])


def as_finding(
    given: Any,
    interval: Sequence[float] | None,
    se: float | None,
    measure: str | None,
    *,
    default: str,
    target: str | None = None,
    level: float = 0.95,
) -> Finding:
    """Numbers are on their natural scale, except that the `se` of a ratio is that of its log.

    A fitted result brings its own interval, and its target says what it measures.
    """
    check_level(level)
    if isinstance(given, Real):
        scale = Finding(0.0, None, measure or default)
        result = Estimate("given", scale.working("The estimate", given))
        if se is not None:
            result.se = check_number("se", se, 0)
        if interval is not None:
            if np.shape(interval) != (2,) or not interval[0] <= float(given) <= interval[1]:
                raise UsageError(
                    f"interval must be [lower, upper] around the estimate {given}, not {interval}."
                )
            result.lower, result.upper = (scale.working("A limit", end) for end in interval)
        measure = scale.measure
    else:
        if interval is not None or se is not None:
            raise UsageError("A fitted result brings its own `interval` and `se`.")
        result = as_result(given, target, ratio_first=default != "difference")
        measure = _measure(result.target, measure)
    lower, upper = result.interval(level)
    if lower is None and upper is None:
        return Finding(result.estimate, None, measure)
    limits = -math.inf if lower is None else lower, math.inf if upper is None else upper
    return Finding(result.estimate, limits, measure)


def as_result(given: Any, target: str | None = None, ratio_first: bool = False) -> Estimate:
    """The one result meant, from an Estimate, a list of them, or rows of a table of results."""
    if hasattr(given, "to_dicts"):
        given = given.to_dicts()
    several = given if isinstance(given, list | tuple) else [given]
    results = as_estimates([_from_row(row) if isinstance(row, Mapping) else row for row in several])
    names = [result.target for result in results]
    if target is None and len(results) > 1:
        usual = ("log_rr", "log_or", "ate") if ratio_first else ("ate", "log_rr", "log_or")
        target = next((name for name in usual if name in names), None)
    if target is not None:
        check_choice("target", target, names)
        results = [result for result in results if result.target == target]
    if len(results) != 1:
        raise UsageError(f"Give one result, or choose it with `target`; there are {len(results)}.")
    result = results[0]
    if result.failure is not None:
        raise result.failure
    if result.estimate is None or np.ndim(result.estimate) or not math.isfinite(result.estimate):
        raise UsageError(f"The result for '{result.target}' has no single point estimate.")
    return replace(result, estimate=float(result.estimate))


def _measure(target: str, asked: str | None) -> str:
    own = {"log_rr": "rr", "log_or": "or", "log_hr": "hr"}.get(target, "difference")
    if asked not in (None, own):
        raise UsageError(
            f"The target '{target}' is not on the scale asked for. Estimate log_rr or log_or for "
            "a ratio, or pass the estimate as a number."
        )
    return own


def _from_row(row: Mapping[str, Any]) -> Estimate:
    if "target" not in row:
        raise UsageError(f"A row of results needs a 'target'; this one has {list(row)}.")
    result = Estimate(row["target"], *[row.get(name) for name in _FIELDS])
    if row.get("status", "ok") != "ok":
        result.failure = NotEstimable(row.get("message") or row["status"])
    return result
