"""Nearest neighbours among distinct points on a line: walk outwards from the query."""

import numpy as np

from simstudy.core.compiled import kernel


class Line:
    """Strictly increasing `x`, with each row's `weight` and weighted response `total`."""

    def __init__(self, x: np.ndarray, scale: float, total: np.ndarray, weight: np.ndarray) -> None:
        self._scale = scale
        self._rows = np.empty((3, len(x) + 2))
        self._rows[:, 1:-1] = x, total, weight
        self._rows[:, 0], self._rows[:, -1] = (-np.inf, 0, 0), (np.inf, 0, 0)

    def around(self, queries: np.ndarray, ranks: int) -> np.ndarray:
        return self._walk(queries[:, 0].copy(), ranks, skip=0)

    def around_own(self, rows: slice, ranks: int) -> np.ndarray:
        return self._walk(self._rows[0, 1:-1][rows], ranks, skip=1)

    def _walk(self, queries: np.ndarray, ranks: int, skip: int) -> np.ndarray:
        found = np.empty((3, ranks, len(queries)))
        _walk(self._rows, self._scale, queries, skip, np.zeros(len(queries), np.uint64), found)
        return found


@kernel
def _walk(
    rows: np.ndarray,
    scale: float,
    queries: np.ndarray,
    skip: int,
    left: np.ndarray,
    found: np.ndarray,
) -> None:
    """Every step is taken for all queries in turn, without branches, so that they overlap.

    Indexes are unsigned to spare numba's check for negative ones.
    """
    x, total, weight = rows[0], rows[1], rows[2]
    span = len(x) - 1
    while span > 1:
        half = np.uint64(span // 2)
        for i in range(len(queries)):
            left[i] += half * np.uint64(x[left[i] + half] < queries[i])
        span -= span // 2
    steps = np.zeros(2, np.uint64)  # a table, since the compiler turns a choice into a branch
    for rank in range(found.shape[1]):
        gap = steps[0] = np.uint64(rank + 1 + skip)
        squares, totals, weights = found[0, rank], found[1, rank], found[2, rank]
        for i in range(len(queries)):
            query, below = queries[i], left[i]
            leftwards = np.uint64(query - x[below] <= x[below + gap] - query)
            nearest = below + steps[leftwards]
            left[i] = below - leftwards
            squares[i] = ((x[nearest] - query) * scale) ** 2
            totals[i], weights[i] = total[nearest], weight[nearest]
    for rank in range(1, found.shape[1]):
        nearer, farther = found[0, rank - 1], found[0, rank]
        ties = 0
        for i in range(len(queries)):
            ties += nearer[i] == farther[i]
        for i in range(len(queries) if ties else 0):
            if nearer[i] == farther[i]:
                for part in range(1, 3):
                    shared = (found[part, rank - 1, i] + found[part, rank, i]) / 2
                    found[part, rank - 1, i] = found[part, rank, i] = shared
