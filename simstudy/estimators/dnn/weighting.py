"""The options of the weights and of their jackknife, which every moment shares."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from simstudy.core.errors import (
    NotEstimable,
    UsageError,
    check_choice,
    check_number,
)
from simstudy.estimators.dnn.distances import DISTANCES
from simstudy.estimators.dnn.ranks import METHODS, Scales

MULTIPLIER = 0.4
MULTIPLIER_GRID = (0.3, 0.4, 0.5, 0.75)
JACKKNIVES = ("fast", "loo", "none")
MOST_ROWS_FOR_LOO = 50_000


@dataclass(frozen=True)
class Weighting:
    """Averages the `k` nearest rows of every subsample of size `s`.

    Without `s`, it is floor(`multiplier` n^((p + 1) / (p + 2))). `two_scale` removes the leading
    bias by combining `s` with the smaller size `s1`, by default half of it.
    """

    s: int | None = None
    multiplier: float | None = None
    k: int = 1
    method: str = "exact"
    distance: str = "l2"
    jackknife: str = "fast"
    two_scale: bool = False
    s1: int | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("distance", self.distance, DISTANCES)
        check_choice("jackknife", self.jackknife, JACKKNIVES)
        check_choice("two_scale", self.two_scale, (True, False))
        for name in ("s", "k", "s1"):
            if name == "k" or getattr(self, name) is not None:
                object.__setattr__(self, name, _count(name, getattr(self, name)))
        if self.multiplier is not None:
            if self.s is not None:
                raise UsageError("Give s or the multiplier of its rule, not both.")
            check_number("multiplier", self.multiplier, 0, ends="()")
        if self.s1 is not None and not self.two_scale:
            raise UsageError("s1 is the smaller of two scales, so it needs two_scale=True.")
        if self.s is not None and (problem := self._disorder(self.s)):
            raise UsageError(f"DNN weights need {problem}.")

    @property
    def rule_multiplier(self) -> float | None:
        """The multiplier in force; None when s is given."""
        return None if self.s is not None else float(self.multiplier or MULTIPLIER)

    def size(self, n: int, p: int) -> int:
        """s, as given or by the rule."""
        if self.s is not None:
            return self.s
        # The nudge keeps 0.4 * 1000^(2/3) at 40, where rounding would give 39.
        return math.floor((self.multiplier or MULTIPLIER) * n ** ((p + 1) / (p + 2)) + 1e-9)

    def scales(self, n: int, p: int) -> Scales:
        """The sizes to combine on n rows and p covariates. One that does not fit is not clipped."""
        s = self.size(n, p)
        if problem := self._disorder(s):
            raise NotEstimable(f"DNN weights on {n} rows need {problem}", "weights")
        if s > n:
            raise NotEstimable(f"s = {s} is more than the {n} rows", "weights")
        if s == n and self.jackknife != "none":
            raise NotEstimable(f"a jackknife needs s < n, but both are {n}", "weights")
        if self.jackknife == "loo" and n > MOST_ROWS_FOR_LOO:
            raise UsageError(
                f"jackknife='loo' refits once for each row, and takes at most "
                f"{MOST_ROWS_FOR_LOO:,} rows, not {n:,}. Use jackknife='fast'."
            )
        smaller = self._smaller(s)
        if self.k == smaller:
            warnings.warn(
                f"with k = s = {smaller} all rows weigh the same, so nothing is localised",
                stacklevel=2,
            )
        if not self.two_scale:
            return ((1.0, s),)
        coefficient = -1 / ((s / smaller) ** (2 / p) - 1)
        return (coefficient, smaller), (1 - coefficient, s)

    def _smaller(self, s: int) -> int:
        return (self.s1 or s // 2) if self.two_scale else s

    def _disorder(self, s: int) -> str | None:
        smaller = self._smaller(s)
        if self.two_scale and not self.k <= smaller < s:
            return f"k <= s1 < s, but k = {self.k}, s1 = {smaller} and s = {s}"
        return None if self.k <= s else f"k <= s, but k = {self.k} and s = {s}"


def as_weighting(options: Weighting | Mapping[str, Any] | None) -> Weighting:
    """An estimator's `weighting` option, which a config gives as a mapping."""
    if isinstance(options, Weighting):
        return options
    if options is None:
        return Weighting()
    if not isinstance(options, Mapping):
        raise UsageError(f"weighting takes options such as {{s: 50}}, not {options!r}.")
    if "lambda" in options:
        raise UsageError("The tuning rule's lambda is the weighting option 'multiplier'.")
    for name in options:
        check_choice("weighting option", name, [field.name for field in fields(Weighting)])
    return Weighting(**options)


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0 or value < 1:
        raise UsageError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)  # type: ignore[call-overload]
