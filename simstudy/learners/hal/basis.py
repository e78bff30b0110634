"""Step functions of the features, and products with them that never form the basis matrix.

A block is a set of features. Its knots cut their space into cells, and each cell is the corner of
one step function, which is 1 on that cell and on every cell above it. A row lies in one cell of
each block, so sums over rows are histograms of cells followed by cumulative sums.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.core.errors import UsageError

MAX_FUNCTIONS = 250_000
MAX_CELLS = 500_000_000  # rows times blocks, at four bytes each


def choose_knots(values: np.ndarray, count: int) -> np.ndarray:
    """`count` evenly spaced order statistics, or all distinct values if few; never the least."""
    ordered = np.sort(values)
    knots = np.unique(ordered)
    if len(knots) > count + 1:
        positions = -(-len(ordered) * np.arange(1, count + 1) // (count + 1))
        knots = np.unique(ordered[positions - 1])
    return knots[knots > ordered[0]]


class StepBasis:
    """Function 0 is the constant. `counts[d]` knots of each feature enter products of d + 1."""

    def __init__(self, x: np.ndarray, counts: Sequence[int]) -> None:
        self.knots = [[choose_knots(column, count) for column in x.T] for count in counts]
        self.size = 1 + sum(
            _products([len(knots) for knots in by_feature], degree)
            for degree, by_feature in enumerate(self.knots, 1)
        )
        if self.size > MAX_FUNCTIONS:
            raise UsageError(
                f"HAL would have {self.size:,} basis functions; the limit is {MAX_FUNCTIONS:,}. "
                "Use fewer `knots`, or fewer features."
            )
        self.blocks = [
            block
            for degree, by_feature in enumerate(self.knots, 1)
            for block in combinations([j for j, k in enumerate(by_feature) if len(k)], degree)
        ]
        # Along each axis of its block: a function's feature, its knot, and the function one knot
        # lower (0 where there is none). Axes that a block lacks have a knot of minus infinity.
        self.feature = np.zeros((len(counts), self.size), dtype=np.intp)
        self.knot = np.full((len(counts), self.size), -np.inf)
        self.below = np.zeros((len(counts), self.size), dtype=np.uint32)
        self._functions = []
        start = 1
        for block in self.blocks:
            knots = [self.knots[len(block) - 1][feature] for feature in block]
            shape = [len(along) for along in knots]
            own = np.arange(start, start + math.prod(shape))
            # Indexed by how many knots a row reaches on each axis; none on any axis is no cell.
            table = np.zeros([length + 1 for length in shape], dtype=np.uint32)
            table[(slice(1, None),) * len(block)] = own.reshape(shape)
            for axis, place in enumerate(np.unravel_index(own - start, shape)):
                self.feature[axis, own] = block[axis]
                self.knot[axis, own] = knots[axis][place]
                self.below[axis, own] = np.where(place > 0, own - math.prod(shape[axis + 1 :]), 0)
            self._functions.append(table)
            start += len(own)

    def cells(self, x: np.ndarray) -> np.ndarray:
        """(rows, blocks): each row's cell, or 0 where all of a block's functions vanish."""
        if len(x) * len(self.blocks) > MAX_CELLS:
            raise UsageError(
                f"HAL cannot hold {len(x):,} rows by {len(self.blocks):,} sets of features; the "
                f"limit is {MAX_CELLS:,} in all. Use fewer features, or fewer entries in `knots`."
            )
        reached = [
            [np.searchsorted(k, column, "right") for k, column in zip(knots, x.T, strict=True)]
            for knots in self.knots
        ]
        cells = np.empty((len(x), len(self.blocks)), dtype=np.uint32)
        for position, (block, table) in enumerate(zip(self.blocks, self._functions, strict=True)):
            cells[:, position] = table[tuple(reached[len(block) - 1][j] for j in block)]
        return cells

    def columns(self, x: np.ndarray, functions: np.ndarray) -> np.ndarray:
        """(rows, functions): a few columns of the basis matrix, as booleans."""
        values = np.ones((len(x), len(functions)), dtype=bool)
        for feature, knot in zip(self.feature[:, functions], self.knot[:, functions], strict=True):
            if x.shape[1]:
                values &= x[:, feature] >= knot
        return values

    def combine(self, cells: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The basis matrix times `coefficients`."""
        return _combine(cells, self.below, coefficients)

    def totals(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The transposed basis matrix times `values`."""
        return _totals(cells, self.below, values)

    def gram(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weighted sums of products of every two functions."""
        gram = _joint_histogram(cells, self.size, weights)
        _cumulate_rows(gram, self.below)
        gram = np.ascontiguousarray(gram.T)
        _cumulate_rows(gram, self.below)
        gram = gram + gram.T
        gram[0] = gram[:, 0] = self.totals(cells, weights)
        return gram


def _products(lengths: list[int], degree: int) -> int:
    """The sum of the products of every `degree` of `lengths`, without listing them."""
    sums = [1] + [0] * degree
    for length in lengths:
        for order in range(degree, 0, -1):
            sums[order] += sums[order - 1] * length
    return sums[degree]


@kernel(reorder=True)
def _combine(cells: np.ndarray, below: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    height = coefficients.copy()
    height[0] = 0.0
    for axis in range(len(below)):
        for cell in range(1, len(height)):
            height[cell] += height[below[axis, cell]]
    result = np.empty(len(cells))
    for row in range(len(cells)):
        total = coefficients[0]
        for block in range(cells.shape[1]):
            total += height[cells[row, block]]
        result[row] = total
    return result


@kernel
def _totals(cells: np.ndarray, below: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals = np.zeros(below.shape[1])
    everything = 0.0
    for row in range(len(cells)):
        value = values[row]
        everything += value
        for block in range(cells.shape[1]):
            totals[cells[row, block]] += value
    for axis in range(len(below)):
        for cell in range(len(totals) - 1, 0, -1):
            totals[below[axis, cell]] += totals[cell]
    totals[0] = everything
    return totals


@kernel
def _joint_histogram(cells: np.ndarray, size: int, weights: np.ndarray) -> np.ndarray:
    """Half of the weight in every two cells: adding the transpose gives the whole."""
    counts = np.zeros((size, size))
    for row in range(len(cells)):
        weight = weights[row]
        for block in range(cells.shape[1]):
            cell = cells[row, block]
            if cell:
                counts[cell, cell] += weight / 2
                for other in range(block):
                    counts[cell, cells[row, other]] += weight
    return counts


@kernel
def _cumulate_rows(table: np.ndarray, below: np.ndarray) -> None:
    for axis in range(len(below)):
        for cell in range(len(table) - 1, 0, -1):
            if below[axis, cell]:
                source, target = table[cell], table[below[axis, cell]]
                for column in range(len(source)):
                    target[column] += source[column]
