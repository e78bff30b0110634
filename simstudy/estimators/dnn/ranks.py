"""The weight of each rank: the chance that it is among the k nearest of a random s rows, over k."""

import math
from functools import lru_cache

import numpy as np

from simstudy.core.columns import frozen
from simstudy.core.errors import UsageError, check_choice

METHODS = ("exact", "asymp")
NEGLIGIBLE = 1e-15

# (coefficient, subsample size) pairs: one for plain DNN, two for the two-scale estimator.
Scales = tuple[tuple[float, int], ...]


def rank_table(n: int, s: int, k: int = 1, method: str = "exact") -> np.ndarray:
    """The weights of all n ranks, nearest first. They sum to 1."""
    check_choice("method", method, METHODS)
    if not 1 <= k <= s <= n:
        raise UsageError(f"A rank table needs 1 <= k <= s <= n, not k = {k}, s = {s}, n = {n}.")
    return _leading(n, s, k, method, n)


@lru_cache(maxsize=32)
def truncated_tables(n: int, scales: Scales, k: int, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The tables for n rows and for n - 1, both cut where the remaining weight is negligible.

    The second is all zeros when s = n, since no row can then be left out.
    """
    sizes = [s for _, s in scales]
    length = _reach(n, min(sizes), k)
    full, deleted = np.zeros(length), np.zeros(length)
    for coefficient, s in scales:
        full += coefficient * _leading(n, s, k, method, length)
        if max(sizes) < n:
            deleted[: n - 1] += coefficient * _leading(n - 1, s, k, method, min(length, n - 1))
    remaining = np.cumsum(np.abs(full[::-1]))
    kept = int(np.count_nonzero(remaining > NEGLIGIBLE)) + 1
    return frozen(full[:kept].copy()), frozen(deleted[:kept].copy())


def _reach(n: int, s: int, k: int) -> int:
    """A rank beyond which the weight is below exp(-50), by Chernoff's bound."""
    expected = k + 50 + math.sqrt(2500 + 100 * k)
    return min(n, math.ceil(expected * n / s))


def _leading(n: int, s: int, k: int, method: str, length: int) -> np.ndarray:
    """The first `length` weights, which must hold all but a negligible part of the total."""
    if k == s:
        return np.full(length, 1 / n)
    table = (_exact if method == "exact" else _asymptotic)(n, s, k, length)
    return table / table.sum()


def _exact(n: int, s: int, k: int, length: int) -> np.ndarray:
    """Sums the drops between ranks, whose ratios are simple; binomials would overflow."""
    last = min(n - s + k, length)
    rank = np.arange(k, last, dtype=np.float64)
    ratios = rank * (n - s + k - rank) / ((rank - k + 1) * (n - 1 - rank))
    logs = np.concatenate([[0.0], np.cumsum(np.log(ratios))])
    drops = np.zeros(length)
    drops[k - 1 : last] = np.exp(logs - logs.max())
    return np.cumsum(drops[::-1])[::-1]


def _asymptotic(n: int, s: int, k: int, length: int) -> np.ndarray:
    """Differences of the sum of the k Beta survival functions, which is E (k - Bin(s, u))+."""
    from scipy.special import betaincc

    u = np.arange(length + 1) / n
    beyond = k * betaincc(k, s - k + 1, u)
    if k > 1:
        beyond -= s * u * betaincc(k - 1, s - k + 1, u)
    return np.maximum(beyond[:-1] - beyond[1:], 0)
