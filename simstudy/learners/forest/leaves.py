"""Sending rows down a tree, and what its leaves store: means over their estimation rows."""

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.learners.forest.ordering import row_of
from simstudy.learners.forest.rule import INHERIT, NODE, PRUNE
from simstudy.learners.forest.sampling import Draws


def fill_batch(
    nodes: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    terms: np.ndarray,
    draws: Draws,
    unsupported: int,
    arms: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The finished trees, their starts, and each leaf's means of the (rows, k) `terms`.

    Leaves are numbered from 1, and an empty one 0. With `arms`, support means rows of both.
    """
    largest, width = int(np.diff(starts).max()), terms.shape[1]
    finished, new_starts = np.empty(len(nodes), NODE), np.zeros_like(starts)
    means = np.empty((len(nodes) // 2 + len(starts), width))
    arms = np.empty(0, bool) if arms is None else arms == 1
    room = (
        np.empty(len(x), np.int64),
        np.empty(len(x), np.uint32),
        np.empty((largest, width + 2)),
        np.empty(largest, np.int64),
    )
    count = _fill(
        nodes, starts, x, terms, draws, unsupported, arms, room, finished, new_starts, means
    )
    return finished[: new_starts[-1]].copy(), new_starts, means[:count].copy()


@kernel(allocates=False)
def route(nodes: np.ndarray, x: np.ndarray, active: np.ndarray, reached: np.ndarray) -> None:
    """Write the leaf number of each of the `active` rows in `reached`; `active` is used up.

    All rows step down one level at a time, so that no step waits on the one before or branches.
    """
    count = len(active)
    if nodes[0].feature < 0:
        for i in range(count):
            reached[active[i]] = nodes[0].child
        return
    while count:
        left = 0
        for i in range(count):
            row, node = row_of(active[i]), nodes[np.uint32(active[i] >> 32)]
            child = np.uint32(node.child + (x[row, np.uint32(node.feature)] > node.threshold))
            reached[row] = nodes[child].child
            active[np.uint64(left)] = np.int64(child) << 32 | np.int64(row)
            left += nodes[child].feature >= 0
        count = left


@kernel(allocates=False)
def _fill(
    nodes: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    terms: np.ndarray,
    draws: Draws,
    unsupported: int,
    arms: np.ndarray,
    room: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    finished: np.ndarray,
    new_starts: np.ndarray,
    means: np.ndarray,
) -> int:
    active, reached, sums, queue = room
    width, leaves = terms.shape[1], 0
    for index in range(len(starts) - 1):
        tree, out = nodes[starts[index] : starts[index + 1]], finished[new_starts[index] :]
        rows = draws.rows[draws.bounds[index, 2] : draws.bounds[index, 3]]
        for i in range(len(rows)):
            active[i] = rows[i]
        route(tree, x, active[: len(rows)], reached)
        _add_up(tree, rows, reached, terms, arms, sums)
        if unsupported == INHERIT:
            _inherit(tree, sums, len(arms) > 0)

        queue[0], done, count = 0, 0, 1
        while done < count:
            at = queue[done]
            while unsupported == PRUNE and tree[at].feature >= 0:
                left = np.int64(tree[at].child)
                if sums[left, width] > 0 and sums[left + 1, width] > 0:
                    break
                at = left + (sums[left, width] == 0)
            out[done].feature, out[done].threshold = tree[at].feature, tree[at].threshold
            if tree[at].feature >= 0:
                queue[count], queue[count + 1] = tree[at].child, tree[at].child + 1
                out[done].child, count = count, count + 2
            elif sums[at, width] > 0:
                for term in range(width):
                    means[leaves, term] = sums[at, term] / sums[at, width]
                leaves += 1
                out[done].child = leaves
            else:
                out[done].child = 0
            done += 1
        new_starts[index + 1] = new_starts[index] + count
    return leaves


@kernel(allocates=False)
def _add_up(
    tree: np.ndarray,
    rows: np.ndarray,
    reached: np.ndarray,
    terms: np.ndarray,
    arms: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Each node's sums of the terms, followed by its counts of rows and of treated rows."""
    width = terms.shape[1]
    sums[: len(tree)] = 0.0
    for i in range(len(rows)):
        row = rows[i]
        at = reached[row]
        for term in range(width):
            sums[at, term] += terms[row, term]
        sums[at, width] += 1
        if len(arms):
            sums[at, width + 1] += arms[row]
    for at in range(len(tree) - 1, -1, -1):
        if tree[at].feature >= 0:
            for term in range(width + 2):
                sums[at, term] = sums[tree[at].child, term] + sums[tree[at].child + 1, term]


@kernel(allocates=False)
def _inherit(tree: np.ndarray, sums: np.ndarray, needs_arms: bool) -> None:
    """A node without support takes the sums of its nearest ancestor that has it."""
    for at in range(len(tree)):
        if tree[at].feature >= 0:
            for side in range(2):
                child = tree[at].child + side
                size, treated = sums[child, -2], sums[child, -1]
                if size == 0 or (needs_arms and (treated == 0 or treated == size)):
                    for term in range(sums.shape[1]):
                        sums[child, term] = sums[at, term]
