"""Nearest neighbours among distinct, unweighted points on a line, where they form a window."""

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.learners.knn.weights import LARGEST_RATIO, SMALLEST_BANDWIDTH, Neighbours

_BLOCK = 32  # a loop of fixed length vectorises with no remainder


class Line:
    """Strictly increasing `x` with its response `y`, for up to `ranks` neighbours."""

    def __init__(self, x: np.ndarray, scale: float, y: np.ndarray, ranks: int) -> None:
        self._scale, self._size, self._margin = scale, len(x), ranks + _BLOCK
        far, nothing = np.full(self._margin, np.inf), np.zeros(self._margin)
        self._x, self._y = np.concatenate((-far, x, far)), np.concatenate((nothing, y, nothing))

    def means(self, queries: np.ndarray, k: int, decay: float) -> np.ndarray:
        line = queries[:, 0].copy()
        starts, means = np.zeros(len(line), np.uint64), np.empty(len(line))
        x, y = self._x[self._margin - 1 :], self._y[self._margin - 1 :]
        _find_windows(x, x[k : self._size + 1], line, starts)
        _window_means(x, y, self._scale, line, starts, k, decay, means)
        return means

    def left_out(self, rows: slice, ranks: int) -> Neighbours:
        first, last, _ = rows.indices(self._size)
        squares, totals = np.empty((2, ranks, last - first))
        _merge_sides(self._x, self._y, self._scale, self._margin + first, squares, totals)
        return Neighbours(squares, totals, np.ones((1, last - first)))


@kernel
def _find_windows(
    x: np.ndarray, ahead: np.ndarray, queries: np.ndarray, starts: np.ndarray
) -> None:
    """The last place before each query's window, where x is no nearer than k places `ahead`.

    Each halving is done for all queries in turn, without branches, so that they overlap.
    """
    span = len(ahead)
    while span > 1:
        half = np.uint64(span // 2)
        for i in range(len(queries)):
            place = starts[i] + half
            starts[i] += half * np.uint64(queries[i] - x[place] >= ahead[place] - queries[i])
        span -= span // 2


@kernel(reorder=True)
def _window_means(
    x: np.ndarray,
    y: np.ndarray,
    scale: float,
    queries: np.ndarray,
    starts: np.ndarray,
    k: int,
    decay: float,
    means: np.ndarray,
) -> None:
    """A call to exp would not vectorise. Its argument is centred and divided by 16, which leaves
    a short series, good to 1e-12 for k up to 25 and to 1e-9 for k up to 1000."""
    centre = decay / 32
    least = centre - decay / 16 * LARGEST_RATIO**2
    for i in range(len(queries)):
        query, before = queries[i], starts[i]
        end = before + np.uint64(k)
        bandwidth = min(abs(query - x[before]), abs(x[end + np.uint64(1)] - query))
        inverse = scale / max(bandwidth * scale, SMALLEST_BANDWIDTH)
        tied = query - x[before] == x[end] - query
        shift = (y[before] - y[end]) / 2 if tied else 0.0  # they share rank k
        total = mass = 0.0
        for block in range(0, k, _BLOCK):
            for j in range(_BLOCK):
                place = before + np.uint64(1 + block + j)
                u = max(centre - decay / 16 * ((x[place] - query) * inverse) ** 2, least)
                tail = 1 / 24 + u * (1 / 120 + u * (1 / 720 + u * (1 / 5040)))
                closeness = (1 + u * (1 + u * (1 / 2 + u * (1 / 6 + u * tail)))) ** 16
                closeness = closeness if place <= end else 0.0
                total += closeness * (y[place] + (shift if place == end else 0.0))
                mass += closeness
        means[i] = total / mass


@kernel
def _merge_sides(
    x: np.ndarray, y: np.ndarray, scale: float, first: int, squares: np.ndarray, totals: np.ndarray
) -> None:
    """Merge the rows' left and right neighbours by a bitonic network, the same for every row."""
    ranks, size = squares.shape
    for j in range(ranks):
        left, right = first - 1 - j, first + ranks - j
        own, x_left, x_right, y_left, y_right = x[first:], x[left:], x[right:], y[left:], y[right:]
        for i in range(size):
            below, above, y_below, y_above = (
                own[i] - x_left[i],
                x_right[i] - own[i],
                y_left[i],
                y_right[i],
            )
            squares[j, i] = (min(below, above) * scale) ** 2
            totals[j, i] = y_below if below <= above else y_above
    stride = 1
    while 2 * stride < ranks:
        stride *= 2
    while stride:
        for j in range(ranks - stride):
            if not j & stride:
                near, far = squares[ranks - 1 - j - stride], squares[ranks - 1 - j]
                y_near, y_far = totals[ranks - 1 - j - stride], totals[ranks - 1 - j]
                for i in range(size):
                    a, b, y_a, y_b = near[i], far[i], y_near[i], y_far[i]
                    near[i], far[i] = (a, b) if a <= b else (b, a)
                    y_near[i], y_far[i] = (y_a, y_b) if a <= b else (y_b, y_a)
        stride //= 2
    for j in range(1, ranks):
        ties = 0
        for i in range(size):
            ties += squares[j - 1, i] == squares[j, i]
        for i in range(size if ties else 0):
            if squares[j - 1, i] == squares[j, i]:
                totals[j - 1, i] = totals[j, i] = (totals[j - 1, i] + totals[j, i]) / 2
