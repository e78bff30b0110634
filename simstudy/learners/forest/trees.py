"""Growing a forest in batches, on any number of threads, and finding the leaves of points."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.core.errors import UsageError, check_count
from simstudy.core.streams import generator, make_key
from simstudy.core.threads import available
from simstudy.learners.forest.features import Features
from simstudy.learners.forest.grower import grow_batch
from simstudy.learners.forest.leaves import fill_batch, route
from simstudy.learners.forest.prediction import Prediction
from simstudy.learners.forest.rule import Rule
from simstudy.learners.forest.sampling import Draws, Sampling

T = TypeVar("T")

MOST_WORK = 4_000_000_000  # trees times rows
_BATCH_ROWS = 1 << 16
_TABLE_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Plan:
    """All that decides a forest. Each batch of trees has its own streams, whoever grows it."""

    features: Features
    labels: np.ndarray  # (3, rows): the outcome, treatment and weight that splits are scored on
    prediction: Prediction
    terms: np.ndarray  # (rows, k): the prediction's, which the leaves average
    sampling: Sampling
    rule: Rule
    unsupported: int
    count: int
    key: bytes

    @property
    def batch_size(self) -> int:
        """Whole bags, and whole bytes of in-bag bits."""
        step = math.lcm(8, self.sampling.bag_size)
        return step * max(1, min(_BATCH_ROWS // self.sampling.most_rows, 256) // step)

    @property
    def batches(self) -> range:
        """Each batch's first tree."""
        return range(0, self.count, self.batch_size)

    def draws(self, first: int) -> Draws:
        """Drawn again when they are needed, which is cheaper than to keep them."""
        trees = min(self.batch_size, self.count - first)
        return self.sampling.draw(trees, generator(make_key(self.key, "rows", first)))

    def grow(self, threads: int | None = None) -> "Trees":
        x = self.features.x
        if self.count * len(x) > MOST_WORK:
            raise UsageError(
                f"{self.count:,} trees on {len(x):,} rows are too many: their product may be at "
                f"most {MOST_WORK:,}. Ask for fewer trees."
            )

        def batch(first: int) -> tuple[np.ndarray, ...]:
            draws, rng = self.draws(first), generator(make_key(self.key, "splits", first))
            grown = grow_batch(self.features, self.labels, draws, self.rule, rng)
            filled = fill_batch(*grown, x, self.terms, draws, self.unsupported, self.sampling.arms)
            return *filled, draws.in_bag

        nodes, starts, means, in_bag = zip(*spread(batch, self.batches, threads), strict=True)
        leaves = 0
        for part, values in zip(nodes, means, strict=True):
            numbers = part["child"]
            numbers += np.uint32(leaves) * ((part["feature"] < 0) & (numbers > 0))
            leaves += len(values)
        return Trees(
            self,
            np.concatenate(nodes, dtype=nodes[0].dtype),
            np.concatenate([[0], *map(np.diff, starts)]).cumsum(),
            np.concatenate([np.zeros((1, self.terms.shape[1])), *means]),
            np.concatenate(in_bag),
            threads,
        )


@dataclass(frozen=True, eq=False)
class Trees:
    """A grown forest. Leaf 0, whose `values` are 0, stands for a tree that is of no use."""

    plan: Plan
    nodes: np.ndarray
    starts: np.ndarray
    values: np.ndarray  # (leaves + 1, k)
    in_bag: np.ndarray
    threads: int | None

    def __len__(self) -> int:
        return self.plan.count

    def over_points(
        self,
        summarise: Callable[[np.ndarray, slice], np.ndarray],
        x: np.ndarray | None = None,
        units: np.ndarray | None = None,
    ) -> np.ndarray:
        """The results of `by_block`, joined along their last axis."""
        return np.concatenate(self.by_block(summarise, x, units), axis=-1)

    def by_block(
        self,
        summarise: Callable[[np.ndarray, slice], T],
        x: np.ndarray | None = None,
        units: np.ndarray | None = None,
    ) -> list[T]:
        """`summarise(table, rows)` of each block of points.

        `table` is (trees, points) and holds leaf numbers. Without `x` the points are the training
        rows, out of bag. A point with a unit, not -1, is kept from the trees that drew that unit.
        """
        if x is None:
            x, units = self.plan.features.x, self.plan.sampling.units
        points = x
        held = np.full(len(x), -1) if units is None else np.array(units, np.int64)
        share = math.ceil(len(x) / (self.threads or available()))
        step = max(64, min(_TABLE_CELLS // len(self), 4096, share))

        def block(start: int) -> T:
            rows = slice(start, start + step)
            table = np.zeros((len(self), len(held[rows])), np.uint32)
            active = np.empty(step, np.int64)
            _find_leaves(
                self.nodes, self.starts, self.in_bag, points[rows], held[rows], active, table
            )
            return summarise(table, rows)

        return spread(block, range(0, max(len(x), 1), step), self.threads)

    def tree(self, index: int) -> np.ndarray:
        return self.nodes[self.starts[index] : self.starts[index + 1]]

    def members(self, trees: range) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each of a run of trees, its estimation rows and their leaves."""
        x, size = self.plan.features.x, self.plan.batch_size
        reached = np.empty(len(x), np.uint32)
        for index in trees:
            if index == trees.start or index % size == 0:
                draws = self.plan.draws(index - index % size)
            rows = draws.estimation_rows(index % size)
            route(self.tree(index), x, rows.astype(np.int64), reached)
            yield rows, reached[rows]


def spread(work: Callable[[Any], T], items: Sequence[Any], threads: int | None) -> list[T]:
    """`work` of each item, in order. The kernels release the interpreter's lock."""
    if threads is not None:
        check_count("threads", threads, 1, 1024)
    workers = min(threads or available(), len(items))
    if workers == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))


@kernel(allocates=False)
def _find_leaves(
    nodes: np.ndarray,
    starts: np.ndarray,
    in_bag: np.ndarray,
    x: np.ndarray,
    units: np.ndarray,
    active: np.ndarray,
    table: np.ndarray,
) -> None:
    for tree in range(len(table)):
        drew, count = in_bag[tree >> 3], 0
        for point in range(len(x)):
            active[np.uint64(count)] = point
            count += 1 - (drew[units[point]] >> (tree & 7) & 1)
        route(nodes[starts[tree] : starts[tree + 1]], x, active[:count], table[tree])
