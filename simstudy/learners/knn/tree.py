"""Nearest neighbours in any dimension, with ties and clusters: a k-d tree of distinct points."""

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.learners.knn.weights import Neighbours, chunks, weighted_means

_LEAF_SIZE = 128  # large leaves make the search a vectorised scan where nothing can be pruned


class Tree:
    """Rows `x`, with each one's `weight` and weighted response `total`.

    A row's own neighbours leave out its whole unit, or only the row if `units` is None.
    """

    def __init__(
        self,
        x: np.ndarray,
        scale: np.ndarray,
        total: np.ndarray,
        weight: np.ndarray,
        units: np.ndarray | None,
    ) -> None:
        first, point = _distinct(x if units is None else np.column_stack([x, units]))
        own = np.column_stack([np.ones(len(x)), total, weight])
        sums = np.column_stack([np.bincount(point, column) for column in own.T])
        self._x = x
        self._labels = (point if units is None else units).astype(np.int64)
        self._twins = sums[point] - own if units is None else np.zeros_like(own)
        order, starts, boxes = _split(x[first], scale)
        coordinates = np.ascontiguousarray(x[first[order]].T)
        self._tree = (coordinates, scale, starts, boxes, self._labels[first[order]], sums[order])

    def means(self, queries: np.ndarray, k: int, decay: float) -> np.ndarray:
        means = np.empty(len(queries))
        for rows in chunks(len(queries), k + 1):
            size = len(means[rows])
            nobody, no_twins = np.full(size, -1, np.int64), np.zeros((size, 3))
            means[rows] = weighted_means(
                self._search(queries[rows], nobody, no_twins, k + 1), decay
            )
        return means

    def left_out(self, rows: slice, ranks: int) -> Neighbours:
        return self._search(self._x[rows], self._labels[rows], self._twins[rows], ranks)

    def _search(
        self, queries: np.ndarray, excluded: np.ndarray, twins: np.ndarray, ranks: int
    ) -> Neighbours:
        found = np.zeros((3, ranks, len(queries)))
        found[0] = np.inf
        _search(*self._tree, np.array(queries, order="C"), excluded, twins, found)
        return Neighbours(*found)


def _distinct(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row of each distinct point, and each row's point."""
    _, first, point = np.unique(x[:, 0], return_index=True, return_inverse=True)
    for column in x.T[1:]:
        if len(first) == len(x):
            break
        pairs = point * len(x) + np.unique(column, return_inverse=True)[1]
        _, first, point = np.unique(pairs, return_index=True, return_inverse=True)
    return first, point


def _split(x: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Halve at the widest feature's median. Node i has the children 2i + 1 and 2i + 2.

    Returns the points' order, where each leaf starts in it, and each node's lower and upper corner.
    """
    order, starts, boxes = np.arange(len(x)), np.array([0, len(x)]), []
    while True:
        low = np.minimum.reduceat(x[order], starts[:-1])
        high = np.maximum.reduceat(x[order], starts[:-1])
        boxes.append(np.stack([low, high], axis=1))
        if np.diff(starts).max() <= _LEAF_SIZE:
            return order, starts, np.ascontiguousarray(np.concatenate(boxes))
        middles = (starts[:-1] + starts[1:]) // 2
        widest = ((high - low) * scale).argmax(axis=1)
        for start, middle, stop, feature in zip(starts, middles, starts[1:], widest, strict=False):
            members = order[start:stop]
            order[start:stop] = members[np.argpartition(x[members, feature], middle - start)]
        starts = np.union1d(starts, middles)


@kernel
def _search(
    coordinates: np.ndarray,
    scale: np.ndarray,
    starts: np.ndarray,
    boxes: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    queries: np.ndarray,
    excluded: np.ndarray,
    twins: np.ndarray,
    found: np.ndarray,
) -> None:
    """`sums` and `twins` hold (rows, total, weight); twins are the other rows at the query."""
    ranks, first_leaf = found.shape[1], len(boxes) // 2
    heap, groups, scan = np.empty(ranks), np.empty(3 * ranks), np.empty(_LEAF_SIZE)
    squares, points = np.empty(len(labels)), np.empty(len(labels), np.int64)
    gaps, nodes = np.empty(64), np.empty(64, np.int64)
    for i in range(len(queries)):
        query = queries[i]
        for rank in range(ranks):
            heap[rank] = np.inf
            groups[3 * rank] = groups[3 * rank + 1] = groups[3 * rank + 2] = 0.0
        gaps[0], nodes[0], waiting, seen = 0.0, 0, 1, 0
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            if gaps[waiting] > heap[0]:
                continue
            if node < first_leaf:
                left = _gap(boxes, 2 * node + 1, query, scale)
                right = _gap(boxes, 2 * node + 2, query, scale)
                near, far = (waiting + 1, waiting) if left <= right else (waiting, waiting + 1)
                gaps[near], nodes[near] = left, 2 * node + 1
                gaps[far], nodes[far] = right, 2 * node + 2
                waiting += 2
                continue
            start, stop = starts[node - first_leaf], starts[node - first_leaf + 1]
            for j in range(stop - start):
                scan[j] = 0.0
            for feature in range(len(scale)):
                column, at, factor = (
                    coordinates[feature, start:stop],
                    query[feature],
                    scale[feature],
                )
                for j in range(stop - start):
                    scan[j] += ((column[j] - at) * factor) ** 2
            for j in range(stop - start):
                if scan[j] <= heap[0] and labels[start + j] != excluded[i]:
                    squares[seen], points[seen] = scan[j], start + j
                    seen += 1
                    _replace_largest(heap, ranks, scan[j])
        for size in range(ranks - 1, 0, -1):
            last, heap[size] = heap[size], heap[0]
            _replace_largest(heap, size, last)
        # Points at one distance are pooled at the first rank that has it.
        for j in range(seen):
            if squares[j] <= heap[ranks - 1]:
                rank, span = 0, ranks
                while span > 1:
                    rank += span // 2 * (heap[rank + span // 2 - 1] < squares[j])
                    span -= span // 2
                for part in range(3):
                    groups[3 * rank + part] += sums[points[j], part]
        filled = 0
        square, rows, total, weight = 0.0, twins[i, 0], twins[i, 1], twins[i, 2]
        for group in range(ranks + 1):
            for _ in range(min(int(rows), ranks - filled)):
                found[0, filled, i] = square
                found[1, filled, i], found[2, filled, i] = total / rows, weight / rows
                filled += 1
            if group < ranks:
                square, rows = heap[group], groups[3 * group]
                total, weight = groups[3 * group + 1], groups[3 * group + 2]


@kernel
def _gap(boxes: np.ndarray, node: int, query: np.ndarray, scale: np.ndarray) -> float:
    """The squared distance to a node's box, rounded as a point's is, so that no tie is pruned."""
    square = 0.0
    for feature in range(len(query)):
        at = query[feature]
        inside = min(max(at, boxes[node, 0, feature]), boxes[node, 1, feature])
        square += ((inside - at) * scale[feature]) ** 2
    return square


@kernel
def _replace_largest(heap: np.ndarray, size: int, value: float) -> None:
    parent, child = 0, 1
    while child < size:
        child += heap[min(child + 1, size - 1)] > heap[child]
        if heap[child] <= value:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = value
