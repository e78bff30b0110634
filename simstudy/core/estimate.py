"""What an estimator returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError


@dataclass(slots=True)
class Estimate:
    """One target's result.

    With only `se` the interval is normal, or Student's with `df`. A pure test gives only
    `p_value`; bounds give only the limits. `method` names one of several methods that a fit
    yields. `extras` are numbers or text, stored as columns.

    Arrays in place of numbers make a group of targets, such as a function's values or a vector of
    coefficients, stored as `target[label]`. `labels` default to 0, 1, ...

    `failure` marks this one result as not estimable while its siblings stand. `influence` (one
    value for each row) and `details` (the fit, a selection path) are for callers, and not stored.
    """

    target: str
    estimate: Any = None
    se: Any = None
    df: Any = None
    lower: Any = None
    upper: Any = None
    p_value: Any = None
    method: str | None = None
    extras: Mapping[str, Any] | None = None
    labels: Sequence[object] | None = None
    failure: NotEstimable | None = None
    influence: np.ndarray | None = field(default=None, repr=False, compare=False)
    details: Any = field(default=None, repr=False, compare=False)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The limits that the estimator gave, else those that `se` implies at `level`."""
        if self.lower is not None or self.upper is not None:
            return self.lower, self.upper
        if self.se is None or self.estimate is None:
            return None, None
        margin = critical_value(level, self.df) * self.se
        return self.estimate - margin, self.estimate + margin


def as_estimates(returned: Any) -> list[Estimate]:
    """What an estimator returned, as a list."""
    if type(returned) is Estimate:
        return [returned]
    if isinstance(returned, Mapping):
        found = list(returned.values())
    else:
        is_many = isinstance(returned, list | tuple | Iterator)
        found = list(returned) if is_many else [returned]
    if not found or not all(isinstance(result, Estimate) for result in found):
        raise UsageError(
            f"An estimator must return an Estimate or a list of them, not {returned!r:.60} "
            f"({type(returned).__name__}). For example: Estimate('mean', value, se=error)."
        )
    return found


def critical_value(level: float, df: Any = None) -> Any:
    """The two-sided quantile of the normal law, or of Student's with `df`."""
    if df is None:
        return _normal_critical_value(level)
    from scipy.special import stdtrit

    return stdtrit(df, (1 + level) / 2)


@cache
def _normal_critical_value(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)
