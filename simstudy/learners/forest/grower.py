"""The tree grower that every forest shares.

A tree's rows are sorted once by each feature, and a split partitions those lists, so that no node
sorts. With far more features than a node tries, keeping all the lists would cost more than it
saves; then each node sorts by the features that it draws.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.core.compiled import kernel
from simstudy.learners.forest.features import Features
from simstudy.learners.forest.ordering import (
    RADIX_BITS,
    is_constant,
    mark_constant,
    partition,
    rank_of,
    row_of,
    sort_by_rank,
)
from simstudy.learners.forest.relabelling import relabel
from simstudy.learners.forest.rule import NODE, Rows, Rule
from simstudy.learners.forest.sampling import Draws
from simstudy.learners.forest.splitting import best_split

_KEPT_LISTS_PER_TRY = 6


class _Room(NamedTuple):
    """Working memory, made once for a batch of trees."""

    lists: np.ndarray  # (2, lists, rows): a node's children go in the copy that it is not in
    sorted: np.ndarray
    spare: np.ndarray
    counts: np.ndarray
    goes_right: np.ndarray
    inverses: np.ndarray
    shuffled: np.ndarray  # the features
    chances: np.ndarray  # that a node tries at most 1, 2, ... features
    stack: np.ndarray  # of (node, start, end, copy)


def grow_batch(
    features: Features, labels: np.ndarray, draws: Draws, rule: Rule, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The trees' nodes, end to end, and where each tree starts. A leaf's number is its node's.

    `labels` is (3, rows): the outcome, treatment and weight that splits are scored on.
    """
    sizes = draws.bounds[:, 3 if rule.counts_estimation else 1] - draws.bounds[:, 0]
    most, width = int(sizes.max()), len(features.bits)
    keeps_lists = rule.mtry == 0 or width <= _KEPT_LISTS_PER_TRY * rule.mtry
    room = _Room(
        np.empty((2, 1 + width * keeps_lists, most), np.int64),
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty(1 << RADIX_BITS, np.uint32),
        np.empty(most, np.uint8),
        np.append(np.nan, 1 / np.arange(1, most + 1)),
        np.arange(width),
        _poisson_distribution(rule.mtry, width),
        np.empty((most + 1, 4), np.int64),
    )
    y, w, mass, response, deviation = np.empty((5, most))
    counted, tally = np.empty((2, most), np.int64)
    rows = Rows(y, w, mass, counted, response, deviation, tally)
    nodes, starts = np.empty(2 * sizes.sum(), NODE), np.zeros(len(sizes) + 1, np.int64)
    _grow_trees(features, labels, draws, sizes, rule, rng, rows, room, nodes, starts)
    return nodes[: starts[-1]], starts


@cache
def _poisson_distribution(mean: int, width: int) -> np.ndarray:
    """P(Poisson(mean) <= k) for k = 1, ..., width - 1; for a mean of 0, that of all features."""
    if mean == 0:
        return np.zeros(width - 1)
    k = np.arange(1, min(width, 3 * mean + 30))
    return math.exp(-mean) + np.exp(np.log(mean / k).cumsum() - mean).cumsum()


@kernel(allocates=False)
def _grow_trees(
    features: Features,
    labels: np.ndarray,
    draws: Draws,
    sizes: np.ndarray,
    rule: Rule,
    rng: Generator,
    rows: Rows,
    room: _Room,
    nodes: np.ndarray,
    starts: np.ndarray,
) -> None:
    for tree in range(len(sizes)):
        first = draws.bounds[tree, 0]
        drawn = draws.rows[first : first + sizes[tree]]
        for i in range(len(drawn)):
            splits = first + i < draws.bounds[tree, 1]
            rows.y[i], rows.w[i] = labels[0, drawn[i]], labels[1, drawn[i]]
            rows.mass[i] = labels[2, drawn[i]] * splits
            rows.counted[i] = splits != rule.counts_estimation
            room.lists[0, 0, i] = i
        count = _grow(features, drawn, rule, rng, rows, room, nodes[starts[tree] :])
        starts[tree + 1] = starts[tree] + count


@kernel(allocates=False)
def _grow(
    features: Features,
    drawn: np.ndarray,
    rule: Rule,
    rng: Generator,
    rows: Rows,
    room: _Room,
    nodes: np.ndarray,
) -> int:
    """List 0 holds a node's members, and list 1 + j holds them in the order of feature j."""
    x, ranks, bits = features
    lists, sorted_, spare, counts, goes_right, inverses, shuffled, chances, stack = room
    width, kept, size = len(bits), lists.shape[1] - 1, len(drawn)
    for feature in range(kept):
        entries = lists[0, 1 + feature, :size]
        _enter(lists[0, 0, :size], ranks[feature], drawn, entries)
        sort_by_rank(entries, bits[feature], spare, counts)

    stop_size = max(rule.stop_size, 4 * rule.min_arm - 1, 2 * rule.min_rows - 1)
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, size, 0
    waiting = count = 1
    while waiting:
        waiting -= 1
        at, start, end = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        copy = stack[waiting, 3]
        nodes[at].feature, nodes[at].child, nodes[at].threshold = -1, at, 0.0
        if end - start <= stop_size:
            continue
        members = lists[copy, 0, start:end]
        node = relabel(members, rows, rule)
        if node.floor == np.inf:
            continue

        best, chosen = node.floor, -1
        lefts = below = above = np.int64(0)
        tries, luck = 1, rng.random()
        for i in range(len(chances)):
            tries += luck >= chances[i]
        for attempt in range(tries):
            pick = attempt + int(rng.random() * (width - attempt))
            feature = shuffled[pick]
            shuffled[pick], shuffled[attempt] = shuffled[attempt], feature
            entries = lists[copy, 1 + feature, start:end] if kept else sorted_[: end - start]
            if not kept:
                _enter(members, ranks[feature], drawn, entries)
                sort_by_rank(entries, bits[feature], spare, counts)
            if not is_constant(entries):
                score, position = best_split(entries, rows, node, rule, inverses)
                if score > best:
                    best, chosen, lefts = score, feature, position
                    below, above = entries[position - 1], entries[position]
        if chosen < 0:
            continue

        low, high = x[drawn[row_of(below)], chosen], x[drawn[row_of(above)], chosen]
        middle = low / 2 + high / 2
        nodes[at].threshold = middle if rule.midpoints and low < middle < high else low
        nodes[at].feature, nodes[at].child = chosen, count
        if max(lefts, end - start - lefts) > stop_size:
            for i in range(len(members)):
                row = row_of(members[i])
                goes_right[row] = ranks[chosen, drawn[row]] > rank_of(below)
            for index in range(kept + 1):
                source, target = lists[copy, index, start:end], lists[1 - copy, index, start:end]
                if index and is_constant(source):
                    mark_constant(target, lefts)
                else:
                    partition(source, target, goes_right, lefts)
        for side in range(2):
            stack[waiting, 0], stack[waiting, 3] = count, 1 - copy
            stack[waiting, 1] = start + lefts if side else start
            stack[waiting, 2] = end if side else start + lefts
            waiting, count = waiting + 1, count + 1
    return count


@kernel(allocates=False)
def _enter(members: np.ndarray, ranks: np.ndarray, drawn: np.ndarray, entries: np.ndarray) -> None:
    for i in range(len(members)):
        entries[i] = np.int64(ranks[drawn[row_of(members[i])]]) << 32 | members[i]
