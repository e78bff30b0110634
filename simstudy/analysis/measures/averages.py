"""Means, shares and quantiles along the replications, each as (value, Monte Carlo SE)."""

from typing import Any

import numpy as np

from simstudy.analysis.block import centred
from simstudy.core.estimate import critical_value

Measured = tuple[Any, Any]  # a number or an array of one for each cell; NaN or None if undefined

CONFIDENCE = 0.95  # of every statement about Monte Carlo error, whatever the study's level
MARGIN = critical_value(CONFIDENCE)


def standard_deviation(terms: np.ndarray) -> np.ndarray:
    deviations = centred(terms)
    return np.sqrt(np.einsum("ij,ij->i", deviations, deviations) / (terms.shape[1] - 1))


def mean(terms: np.ndarray) -> Measured:
    terms = terms.astype(float, copy=False)
    return terms.mean(axis=1), standard_deviation(terms) / np.sqrt(terms.shape[1])


def mean_where_given(terms: np.ndarray) -> Measured:
    """Leaves out NaN."""
    given = ~np.isnan(terms)
    if given.all():
        return mean(terms)
    count = given.sum(axis=1)
    value = np.where(given, terms, 0).sum(axis=1) / count
    squares = np.where(given, (terms - value[:, None]) ** 2, 0).sum(axis=1)
    return value, np.sqrt(squares / (count - 1) / count)


def share(successes: np.ndarray, trials: Any) -> Measured:
    value = successes / trials
    return value, np.sqrt(value * (1 - value) / trials)


def root(square: Measured) -> Measured:
    """By the delta method."""
    value = np.sqrt(square[0])
    return value, np.where(square[1] == 0, 0, square[1] / (2 * value))


def quantile(ordered: np.ndarray, probability: float) -> Measured:
    """Of sorted terms. The Monte Carlo SE comes from the order statistics on either side."""
    spread = np.sqrt(probability * (1 - probability) / ordered.shape[1])
    return _interpolate(ordered, probability), _sparsity(ordered, probability) * spread


def interquartile_range(ordered: np.ndarray) -> Measured:
    low, high = _sparsity(ordered, 0.25), _sparsity(ordered, 0.75)
    variance = (3 * low**2 + 3 * high**2 - 2 * low * high) / (16 * ordered.shape[1])
    return _interpolate(ordered, 0.75) - _interpolate(ordered, 0.25), np.sqrt(variance)


def _sparsity(ordered: np.ndarray, probability: float) -> np.ndarray:
    """The slope of the quantile function: one over the density."""
    count = ordered.shape[1]
    if count < 2:
        return np.full(len(ordered), np.nan)
    reach = MARGIN * np.sqrt(probability * (1 - probability) / count)
    low, high = max(probability - reach, 0), min(probability + reach, 1)
    return (_interpolate(ordered, high) - _interpolate(ordered, low)) / (high - low)


def _interpolate(ordered: np.ndarray, probability: float) -> np.ndarray:
    below, fraction = divmod(probability * (ordered.shape[1] - 1), 1)
    low = ordered[:, int(below)]
    if fraction == 0:
        return low
    high = ordered[:, int(below) + 1]
    return np.where(low == high, low, low + fraction * (high - low))  # both may be infinite
