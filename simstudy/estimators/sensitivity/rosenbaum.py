"""Rosenbaum's bounds on a matched-pair test's p-value under hidden bias."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainc, ndtr

from simstudy.core.columns import numbers
from simstudy.core.errors import DataError, NotEstimable, UsageError, check_choice, check_number
from simstudy.core.estimate import Estimate
from simstudy.core.sample import as_sample

_Tail = Callable[[Any], Any]


@dataclass(frozen=True)
class Pairs:
    """The `details` of a result on matched pairs."""

    differences: np.ndarray


@dataclass(frozen=True)
class RosenbaumBounds:
    """The least and greatest p-value if, within a pair, the odds of treatment may differ by the
    factor `gamma`. At `critical_gamma` the greatest reaches alpha; it is 1 if it starts above."""

    gamma: np.ndarray
    p_lower: np.ndarray
    p_upper: np.ndarray
    critical_gamma: float

    def table(self) -> Any:
        """A polars frame with a row for each gamma."""
        import polars as pl

        return pl.DataFrame({"gamma": self.gamma, "p_lower": self.p_lower, "p_upper": self.p_upper})


def paired_difference(data: Any, pair: str | None = None) -> Estimate:
    """The mean of treated minus control in the pairs that the column `pair`, or clusters, name."""
    data = as_sample(data)
    pairs = data.clusters if pair is None else data.codes(pair)
    if pairs is None or data.roles.weights is not None:
        raise UsageError("Give `pair`, the column that names each row's pair, and no weights.")
    broken = (np.bincount(pairs) != 2) | (np.bincount(pairs, data.treatment) != 1)
    if broken.any():
        row = np.argmax(broken[pairs]) + 1
        raise DataError(f"The pair of row {row} does not have one treated row and one control.")
    differences = np.bincount(pairs, (2 * data.treatment - 1) * data.outcome)
    if (count := len(differences)) < 2:
        raise NotEstimable("a standard error needs two pairs", stage="se")
    se = float(differences.std(ddof=1)) / math.sqrt(count)
    return Estimate("att", float(differences.mean()), se, count - 1, details=Pairs(differences))


def rosenbaum_bounds(
    result: Any,
    gamma: Sequence[float] | float = (1, 1.25, 1.5, 2, 3, 5),
    *,
    test: str = "wilcoxon",
    alternative: str = "greater",
    alpha: float = 0.05,
) -> RosenbaumBounds:
    """The bounds for the result of `paired_difference`, or for differences treated - control.

    The `test` is `wilcoxon` (signed ranks, normal approximation) or `sign` (exact).
    """
    check_choice("test", test, _TESTS)
    check_choice("alternative", alternative, ("greater", "less", "two-sided"))
    check_number("alpha", alpha, 0, 0.5, ends="()")
    given = result
    if isinstance(result, Estimate):
        given = result.details.differences if isinstance(result.details, Pairs) else None
    if np.ndim(given) != 1:
        raise UsageError(
            "Rosenbaum bounds need matched pairs: give a list of their differences, or the result "
            "of paired_difference(data, pair)."
        )
    differences = numbers("differences", np.asarray(given))
    if not differences.any():
        raise NotEstimable("no pair has a difference")
    gammas = np.array([check_number("gamma", value, 1) for value in np.ravel(gamma)])
    signs = {"greater": [1], "less": [-1], "two-sided": [1, -1]}[alternative]
    tails = [_TESTS[test](sign * differences) for sign in signs]

    def p_value(chance: Any) -> Any:
        return np.minimum(len(tails) * np.min([tail(chance) for tail in tails], axis=0), 1.0)

    low = high = 0.5
    if p_value(0.5) < alpha:
        high = 1.0
        while low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if p_value(middle) < alpha else (low, middle)
    return RosenbaumBounds(
        gammas, p_value(1 / (1 + gammas)), p_value(gammas / (1 + gammas)), low / (1 - low)
    )


def _wilcoxon(differences: np.ndarray) -> _Tail:
    """The upper tail, as a function of the chance that a difference is positive."""
    # Differences of decimals that are equal on paper may differ in their last bits.
    sizes = np.abs(differences)
    sizes = np.round(sizes / 10 ** math.floor(math.log10(np.median(sizes[sizes > 0]))), 11)
    _, size, ties = np.unique(sizes, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[size] * (sizes > 0)
    statistic, total, squares = ranks @ (differences > 0), ranks.sum(), ranks @ ranks
    return lambda p: ndtr((p * total - statistic) / np.sqrt(p * (1 - p) * squares))


def _sign(differences: np.ndarray) -> _Tail:
    positive, count = np.count_nonzero(differences > 0), np.count_nonzero(differences)
    return lambda p: betainc(positive, count - positive + 1, p) if positive else np.ones_like(p)


_TESTS = {"wilcoxon": _wilcoxon, "sign": _sign}
