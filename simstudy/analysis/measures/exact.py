"""Exact binomial tests and intervals, and Holm's adjustment. All take arrays."""

from typing import Any

import numpy as np
from scipy.special import betainc, betaincinv, gammaln

from simstudy.analysis.measures.averages import CONFIDENCE


def at_most(count: Any, trials: Any, probability: float) -> np.ndarray:
    """P(X <= count) for a binomial X."""
    inside = betainc(np.maximum(trials - count, 1), np.maximum(count + 1, 1), 1 - probability)
    return np.where(count < 0, 0.0, np.where(count >= trials, 1.0, inside))


def binomial_p_value(count: Any, trials: Any, probability: float) -> np.ndarray:
    """Two-sided: the chance of all the outcomes that are no likelier than `count`."""
    count, trials = np.broadcast_arrays(np.asarray(count, np.int64), np.asarray(trials, np.int64))
    log_odds = np.log(probability / (1 - probability))

    def log_mass(outcome: np.ndarray) -> np.ndarray:
        return outcome * log_odds - gammaln(outcome + 1) - gammaln(trials - outcome + 1)

    threshold = log_mass(count) + 1e-7
    mode = np.minimum(np.floor((trials + 1) * probability), trials).astype(np.int64)

    def first_unlikely(beyond: np.ndarray) -> np.ndarray:
        """Bisects between the mode and a point just outside the support."""
        likely = mode
        while (open_ := np.abs(beyond - likely) > 1).any():
            middle = np.where(open_, (likely + beyond) // 2, mode)
            unlikely = log_mass(middle) <= threshold
            beyond = np.where(open_ & unlikely, middle, beyond)
            likely = np.where(open_ & ~unlikely, middle, likely)
        return beyond

    left = at_most(first_unlikely(np.full_like(trials, -1)), trials, probability)
    right = at_most(trials - first_unlikely(trials + 1), trials, 1 - probability)
    return np.where(log_mass(mode) <= threshold, 1.0, np.minimum(left + right, 1.0))


def clopper_pearson(count: Any, trials: Any) -> tuple[np.ndarray, np.ndarray]:
    tail = (1 - CONFIDENCE) / 2
    lower = np.where(count == 0, 0.0, betaincinv(count, trials - count + 1, tail))
    upper = np.where(count == trials, 1.0, betaincinv(count + 1, trials - count, 1 - tail))
    return lower, upper


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjusted for all that are not NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted
