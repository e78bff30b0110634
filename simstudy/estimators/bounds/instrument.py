"""Bounds from a valid instrument. Each end is the tightest of several candidate bounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import DataError, NotEstimable
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.bounds.interval import NORMAL, Bounds, bounds_result
from simstudy.estimators.bounds.manski import extremes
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


class _Candidates:
    """Lower bounds that are linear in the means of four `columns` at each instrument level.

    `coefficients` is (candidates, levels, 4).
    """

    def __init__(
        self, data: Sample, level: np.ndarray, columns: np.ndarray, coefficients: np.ndarray
    ) -> None:
        self.data, self.level, self.coefficients = data, level, coefficients
        means = _level_means(data, level, columns)
        self.values = np.tensordot(coefficients, means)
        share = np.bincount(level, data.weights) / data.n_rows
        self._scores = (columns.T - means[level]) * (data.weights / share[level])[:, None]

    def se(self, candidate: int) -> float:
        influence = np.einsum("ij,ij->i", self._scores, self.coefficients[candidate][self.level])
        return standard_error(influence, self.data.clusters)

    def limit(self, multiplier: float) -> float:
        """The best candidate less `multiplier` standard errors, or lower if others come close.

        The largest of several noisy values is biased upwards, so the candidates that might be the
        binding one share the error rate.
        """
        best = int(self.values.argmax())
        reach = math.sqrt(2 * math.log(self.data.n_rows)) * self.se(best)
        close = np.flatnonzero(self.values >= self.values[best] - reach)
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
        level, columns = _levels(data, self.instrument), extremes(data, self.outcome_range)
        _check_instrument(data, level, columns)
        count = level.max() + 1
        first, second = np.divmod(np.arange(count**2), count)
        pairs = np.zeros((count**2, count, 4))
        pairs[np.arange(count**2), first, 2], pairs[np.arange(count**2), second, 1] = 1, -1
        # Negating the outcome swaps its least and greatest values, and the two ends.
        return _report(data, level, columns, -columns[[1, 0, 3, 2]], pairs, self.level)


@dataclass(frozen=True)
class BalkePearl:
    """The Balke-Pearl bounds: sharp for a binary outcome and a randomised binary instrument."""

    instrument: str = "Z"
    level: float = 0.95

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        y = data.binary(data.roles.outcome)
        level = _levels(data, self.instrument)
        if level.max() > 1:
            raise DataError(
                f"Balke-Pearl bounds need a binary instrument, but '{self.instrument}' has "
                f"{level.max() + 1} values. InstrumentBounds takes more."
            )
        _check_instrument(data, level, extremes(data, None))
        cells = 1.0 * (2 * y + data.treatment == np.arange(4)[:, None])
        return _report(data, level, cells, cells[[2, 3, 0, 1]], _BALKE_PEARL, self.level)


def _report(
    data: Sample,
    level: np.ndarray,
    columns: np.ndarray,
    flipped: np.ndarray,
    coefficients: np.ndarray,
    confidence: float,
) -> Estimate:
    """The upper bound is minus the lower bound of the `flipped` columns, those of minus Y."""
    lower, upper = (_Candidates(data, level, part, coefficients) for part in (columns, flipped))
    errors = [end.se(int(end.values.argmax())) for end in (lower, upper)]
    bounds = Bounds(lower.values.max(), -upper.values.max(), *errors)
    multiplier = bounds.multiplier(confidence)
    return bounds_result("ate", bounds, (lower.limit(multiplier), -upper.limit(multiplier)))


def _levels(data: Sample, instrument: str) -> np.ndarray:
    level = data.codes(instrument)
    counts = np.bincount(level, data.weights > 0)
    if len(counts) > MAX_LEVELS:
        raise DataError(
            f"The instrument '{instrument}' has {len(counts):,} values; the limit is {MAX_LEVELS}. "
            "Group them first."
        )
    if len(counts) < 2 or counts.min() < 2:
        raise NotEstimable("the instrument needs two or more values, each on two rows", "data")
    return level


def _level_means(data: Sample, level: np.ndarray, columns: np.ndarray) -> np.ndarray:
    totals = np.array([np.bincount(level, data.weights * column) for column in columns])
    return (totals / np.bincount(level, data.weights)).T


def _check_instrument(data: Sample, level: np.ndarray, extreme: np.ndarray) -> None:
    """Pearl's inequality: the levels' bounds on a mean potential outcome must share a value."""
    means = _level_means(data, level, extreme)
    overlap = means[:, 1::2].min(axis=0) - means[:, ::2].max(axis=0)
    if overlap.min() < -1e-12 * np.abs(means).max():
        raise NotEstimable("the sample contradicts the instrument: its levels' bounds are disjoint")
