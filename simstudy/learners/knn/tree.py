"""Nearest neighbours in any dimension, with ties and clusters: a k-d tree of distinct points."""

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.learners.knn.weights import Neighbours, chunks, weighted_means

_LEAF = 64  # full leaves of one size make the search a vectorised scan where it cannot prune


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
        order, links, boxes = _split(x[first], scale)
        padded = np.full((-(-len(order) // _LEAF) * _LEAF, x.shape[1]), np.nan)  # NaN is never near
        padded[: len(order)] = x[first[order]]
        leaves = padded.reshape(-1, _LEAF, x.shape[1]).transpose(0, 2, 1).copy()
        labels = np.resize(self._labels[first[order]], len(leaves) * _LEAF)
        self._tree = (leaves, scale, links, boxes, labels, sums[order])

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
    """Halve along the widest feature, at a whole number of leaves.

    Returns the points' order, each node's link, and each node's lower and upper corner. A link is
    the first of two adjacent children, or ~leaf.
    """
    order, spans, links, boxes = np.arange(len(x)), [(0, len(x))], [], []
    for start, stop in spans:
        members = order[start:stop]
        columns = x[members].T.copy()
        low, high = columns.min(axis=1), columns.max(axis=1)
        boxes.append((low, high))
        if stop - start <= _LEAF:
            links.append(~(start // _LEAF))
            continue
        half = (stop - start + _LEAF - 1) // (2 * _LEAF) * _LEAF
        order[start:stop] = members[columns[((high - low) * scale).argmax()].argpartition(half)]
        links.append(len(spans))
        spans += [(start, start + half), (start + half, stop)]
    return order, np.array(links), np.array(boxes)


@kernel
def _search(
    leaves: np.ndarray,
    scale: np.ndarray,
    links: np.ndarray,
    boxes: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    queries: np.ndarray,
    excluded: np.ndarray,
    twins: np.ndarray,
    found: np.ndarray,
) -> None:
    """`sums` and `twins` hold (rows, total, weight); twins are the other rows at the query.

    Candidates within a bound are collected and then ranked by counting. Unlike a heap, neither
    step has a branch that the processor cannot predict.
    """
    ranks, scan = found.shape[1], np.empty(_LEAF)
    squares, points = np.empty(len(labels) + 1), np.empty(len(labels) + 1, np.int64)
    gaps, nodes, groups = np.empty(64), np.empty(64, np.int64), np.empty((ranks + 1, 4))
    for i in range(len(queries)):
        query, unit = queries[i], excluded[i]
        gaps[0], nodes[0], waiting, seen, bound, room = 0.0, 0, 1, 0, np.inf, ranks
        while waiting:
            waiting -= 1
            link = links[nodes[waiting]]
            if gaps[waiting] > bound:
                continue
            if link >= 0:
                left, right = _gap(boxes, link, query, scale), _gap(boxes, link + 1, query, scale)
                near, far = (waiting + 1, waiting) if left <= right else (waiting, waiting + 1)
                gaps[near], nodes[near], gaps[far], nodes[far] = left, link, right, link + 1
                waiting += 2
                continue
            _scan(leaves, ~link, query, scale, scan)
            within = 0
            for j in range(_LEAF):
                within += scan[j] <= bound
            for j in range(_LEAF if within else 0):
                point = ~link * _LEAF + j
                squares[np.uint64(seen)], points[np.uint64(seen)] = scan[j], point
                seen += (scan[j] <= bound) & (labels[np.uint64(point)] != unit)
            if seen > room:
                seen, bound = _tighten(squares, points, seen, ranks)
                room = seen + seen // 2
        _pool(squares, points, seen, sums, groups)
        groups[0, 0], groups[0, 1], groups[0, 2] = twins[i, 0], twins[i, 1], twins[i, 2]
        filled = 0
        for group in range(ranks + 1):
            rows = groups[group, 0]
            for _ in range(min(int(rows), ranks - filled)):
                found[0, filled, i], found[1, filled, i] = groups[group, 3], groups[group, 1] / rows
                found[2, filled, i] = groups[group, 2] / rows
                filled += 1


@kernel
def _gap(boxes: np.ndarray, node: int, query: np.ndarray, scale: np.ndarray) -> float:
    """The squared distance to a node's box, rounded as a point's is, so that no tie is pruned.

    The sum over the first features is a lower bound too; with many, little is pruned anyway.
    """
    square = 0.0
    for feature in range(min(len(query), 16)):
        at = query[feature]
        inside = min(max(at, boxes[node, 0, feature]), boxes[node, 1, feature])
        square += ((inside - at) * scale[feature]) ** 2
    return square


@kernel
def _scan(
    leaves: np.ndarray, leaf: int, query: np.ndarray, scale: np.ndarray, squares: np.ndarray
) -> None:
    for j in range(_LEAF):
        squares[j] = 0.0
    for feature in range(len(query)):
        at, factor = query[feature], scale[feature]
        for j in range(len(squares)):
            squares[j] += ((leaves[leaf, feature, j] - at) * factor) ** 2


@kernel
def _tighten(squares: np.ndarray, points: np.ndarray, seen: int, ranks: int) -> tuple[int, float]:
    """Bisect for a bound that still holds `ranks` candidates, and keep only those within it."""
    low, high = np.inf, 0.0
    for j in range(seen):
        low, high = min(low, squares[j]), max(high, squares[j])
    for _ in range(10):
        middle, count = (low + high) / 2, 0
        for j in range(seen):
            count += squares[j] <= middle
        low, high = (middle, high) if count < ranks else (low, middle)
        if ranks <= count <= ranks + ranks // 8:
            break
    kept = 0
    for j in range(seen):
        square = squares[np.uint64(kept)] = squares[j]
        points[np.uint64(kept)] = points[j]
        kept += square <= high
    return kept, high


@kernel
def _pool(
    squares: np.ndarray, points: np.ndarray, seen: int, sums: np.ndarray, groups: np.ndarray
) -> None:
    """Add each candidate's sums to the group 1 + the number of nearer ones; its square is last."""
    for group in range(len(groups)):
        groups[group, 0] = groups[group, 1] = groups[group, 2] = groups[group, 3] = 0.0
    edge, edge_group, beyond = -1.0, 0, np.inf  # so that a crowd of ties is counted only once
    for j in range(seen):
        square, group = squares[j], 1
        if square >= beyond:
            continue
        if square == edge:
            group = edge_group
        else:
            for other in range(seen):
                group += squares[other] < square
        if group >= len(groups):
            beyond = square
            continue
        if square > edge:
            edge, edge_group = square, group
        groups[group, 3] = square
        for part in range(3):
            groups[group, part] += sums[points[j], part]
