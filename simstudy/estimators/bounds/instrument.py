"""Bounds from a valid instrument. Each end is the tightest of several candidate bounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import DataError, NotEstimable
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.bounds.interval import NORMAL, Bounds, bounds_result
from simstudy.estimators.bounds.manski import known_range
from simstudy.estimators.inference import standard_error
from simstudy.estimators.options import check_options

MAX_LEVELS = 50

# The vertices of the dual of Balke and Pearl's linear programme. Each is a lower bound: its
# coefficients multiply P(Y = y, A = a | Z = z), in the order of (z, y, a).
_BALKE_PEARL = np.array(
    [
        [0, -1, -1, -1, 0, 0, 0, 1],
        [0, 0, 0, 1, 0, -1, -1, -1],
        [0, -1, -1, 1, 0, 0, -1, -1],
        [0, 0, -1, -1, 0, -1, -1, 1],
        [0, 0, 0, 0, 0, -1, -1, 0],
        [0, -1, -1, 0, 0, 0, 0, 0],
        [-1, -1, 0, 0, 1, -1, -1, 0],
        [1, -1, -1, 0, -1, -1, 0, 0],
    ],
    dtype=float,
).reshape(8, 2, 4)


# For Y in [0, 1]: the least and greatest Y(0), then the same for Y(1), in the terms below.
_EXTREMES = np.array([[0, 0, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1], [1, 0, 0, 1]], dtype=float)
# The indicators of (y, a), as combinations of the terms 1 - A, A, (1 - A) Y and A Y.
_CELLS = np.array([[1, 0, -1, 0], [0, 1, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1]], dtype=float)


class _Levels:
    """(levels, 4) `means` of the terms 1 - A, A, (1 - A) Y and A Y at each instrument level."""

    def __init__(self, data: Sample, level: np.ndarray, limits: tuple[float, float]) -> None:
        weights = data.weights
        counts = np.bincount(level, None if data.roles.weights is None else weights > 0)
        if len(counts) < 2 or counts.min() < 2:
            raise NotEstimable("the instrument needs two or more values, each on two rows", "data")
        # On the unit scale, which keeps a large mean from swamping the sums.
        self.data, self.span = data, limits[1] - limits[0]
        self.y, self.group = (
            (data.outcome - limits[0]) / self.span,
            2 * level + (data.treatment > 0),
        )
        sums = [np.bincount(self.group, w, 2 * len(counts)) for w in (weights, weights * self.y)]
        totals = np.hstack([part.reshape(-1, 2) for part in sums])
        self.mass = totals[:, :2].sum(axis=1, keepdims=True)
        self.means = totals / self.mass
        # Pearl's inequality: the levels' bounds on a mean potential outcome must share a value.
        ends = self.means @ _EXTREMES.T
        if (ends[:, 1::2].min(axis=0) < ends[:, ::2].max(axis=0) - 1e-12).any():
            raise NotEstimable(
                "the sample contradicts the instrument: its levels' bounds are disjoint"
            )

    def se(self, coefficients: np.ndarray) -> float:
        """Of the sum of `coefficients` times `means`."""
        data = self.data
        scaled = coefficients * (self.span * data.n_rows / self.mass)
        intercepts = scaled[:, :2] - (scaled * self.means).sum(axis=1, keepdims=True)
        influence = scaled[:, 2:].take(self.group) * self.y
        influence += intercepts.take(self.group)
        influence *= data.weights
        return standard_error(influence, data.clusters)


class _Candidates:
    """Lower bounds that are linear in the means; `coefficients` is (candidates, levels, 4)."""

    def __init__(self, levels: _Levels, coefficients: np.ndarray) -> None:
        self.data = levels.data
        self.values = levels.span * np.tensordot(coefficients, levels.means)
        self.best = int(self.values.argmax())
        self.se = cache(lambda candidate: levels.se(coefficients[candidate]))

    def limit(self, multiplier: float) -> float:
        """The best candidate less `multiplier` standard errors, or lower if others come close.

        The largest of several noisy values is biased upwards, so the candidates that might be the
        binding one share the error rate.
        """
        reach = math.sqrt(2 * math.log(self.data.n_rows)) * self.se(self.best)
        close = np.flatnonzero(self.values >= self.values[self.best] - reach).tolist()
        ends = np.array([(self.values[candidate], self.se(candidate)) for candidate in close])
        # Candidates that differ only in an empty cell are one and the same.
        distinct = len(np.unique(np.round(ends / (reach or 1.0), 9), axis=0))
        shared = -NORMAL.inv_cdf(NORMAL.cdf(-multiplier) / distinct)
        return (ends[:, 0] - shared * ends[:, 1]).max()


@dataclass(frozen=True)
class InstrumentBounds:
    """Manski's instrument bounds: worst-case bounds at each instrument level, intersected.

    The outcome may be any that is known to lie in `outcome_range`; a binary one needs none.
    """

    instrument: str = "Z"
    outcome_range: Sequence[float] | None = None
    level: float = 0.95

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        limits, level = known_range(data, self.outcome_range), data.codes(self.instrument)
        if (count := level.max() + 1) > MAX_LEVELS:
            raise DataError(
                f"The instrument '{self.instrument}' has {count:,} values; the limit is "
                f"{MAX_LEVELS}. Group them first."
            )
        first, second = np.divmod(np.arange(count**2), count)
        pairs = np.zeros((count**2, count, 4))
        pairs[np.arange(count**2), first, 2], pairs[np.arange(count**2), second, 1] = 1, -1
        # Negating the outcome swaps its least and greatest values, and the two ends.
        ends = pairs @ _EXTREMES, pairs @ -_EXTREMES[[1, 0, 3, 2]]
        return _report(_Levels(data, level, limits), *ends, self.level)


@dataclass(frozen=True)
class BalkePearl:
    """The Balke-Pearl bounds: sharp for a binary outcome and a randomised binary instrument."""

    instrument: str = "Z"
    level: float = 0.95

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        data.binary(data.roles.outcome)
        levels = _Levels(
            data, data.binary(self.instrument).astype(np.intp), known_range(data, None)
        )
        return _report(
            levels, _BALKE_PEARL @ _CELLS, _BALKE_PEARL @ _CELLS[[2, 3, 0, 1]], self.level
        )


def _report(levels: _Levels, below: np.ndarray, above: np.ndarray, level: float) -> Estimate:
    """`below` has the candidates for the lower bound, and `above` for minus the upper bound."""
    lower, upper = _Candidates(levels, below), _Candidates(levels, above)
    errors = lower.se(lower.best), upper.se(upper.best)
    bounds = Bounds(lower.values.max(), -upper.values.max(), *errors)
    multiplier = bounds.multiplier(level)
    return bounds_result("ate", bounds, (lower.limit(multiplier), -upper.limit(multiplier)))
