"""The Gram matrix of a few step functions, from their values packed 64 rows to a word."""

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.learners.hal.basis import StepBasis

_BAND = np.log(1.15)
_FIVES, _THREES, _NIBBLES, _ONES = (np.uint64(0x0101010101010101 * b) for b in (85, 51, 15, 1))


def banded_gram(
    basis: StepBasis, x: np.ndarray, weights: np.ndarray, functions: np.ndarray
) -> np.ndarray:
    """Rows whose weights are within 15% share their mean weight, and so can be counted in bits.

    That is exact for equal weights, and else near enough for a Newton step.
    """
    rows = np.flatnonzero(weights)
    bands = (np.log(weights.max() / weights[rows]) / _BAND).astype(np.intp)
    order = np.argsort(bands, kind="stable")
    rows, sizes = rows[order], np.bincount(bands)
    words = -(-sizes // 64)
    padding = 64 * words - sizes
    places = np.arange(len(rows)) + np.repeat(np.cumsum(padding) - padding, sizes)
    shared = np.repeat(np.bincount(bands[order], weights[rows]) / np.maximum(sizes, 1), words)

    column = np.full(64 * len(shared), np.nan)  # padding reaches no knot
    bits = np.full((len(functions), len(shared)), ~np.uint64(0))
    features, knots = basis.feature[:, functions], basis.knot[:, functions]
    for feature in np.unique(features):
        column[places] = x[rows, feature] if x.shape[1] else 0.0
        for uses, knot in zip(features == feature, knots, strict=True):
            distinct, which = np.unique(knot[uses], return_inverse=True)
            bits[uses] &= np.packbits(column >= distinct[:, None], axis=1).view(np.uint64)[which]
    return _count_pairs(bits, shared)


@kernel(reorder=True)
def _count_pairs(bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    gram = np.empty((len(bits), len(bits)))
    for first in range(len(bits)):
        for second in range(first + 1):
            total = 0.0
            for word in range(len(weights)):
                # The compiler knows this idiom for the number of set bits.
                v = bits[first, word] & bits[second, word]
                v -= (v >> np.uint64(1)) & _FIVES
                v = (v & _THREES) + ((v >> np.uint64(2)) & _THREES)
                v = (((v + (v >> np.uint64(4))) & _NIBBLES) * _ONES) >> np.uint64(56)
                total += weights[word] * np.int32(v)
            gram[first, second] = gram[second, first] = total
    return gram
