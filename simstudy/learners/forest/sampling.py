"""Which rows each tree splits on and estimates from. Units are drawn without replacement."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.core.compiled import kernel
from simstudy.core.errors import NotEstimable
from simstudy.core.sample import Sample

_ATTEMPTS = 10_000


class Draws(NamedTuple):
    """A batch of trees' rows."""

    rows: np.ndarray
    bounds: np.ndarray  # (trees, 4): where the splitting rows start and end, then the others
    in_bag: np.ndarray  # (trees / 8, units + 1): a bit for each tree; no tree has the last unit

    def estimation_rows(self, tree: int) -> np.ndarray:
        return self.rows[self.bounds[tree, 2] : self.bounds[tree, 3]]


def units_of(data: Sample) -> np.ndarray:
    """Each row's unit: its cluster, the row that it is a resampled copy of, or itself."""
    if data.units is None:
        return np.arange(data.n_rows)
    return np.unique(data.units, return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Sampling:
    """Each tree draws `size` units; in bags of several trees, from its bag's half of all units.

    The `honesty` share of a tree's units places the splits, and the rest estimate; with None all
    do both. With `equalise` every cluster gives as many rows as the smallest has. With `arms`, a
    draw is repeated until its estimation rows hold both.
    """

    units: np.ndarray  # each row's, from 0 and without gaps
    size: int
    honesty: float | None
    bag_size: int = 1
    equalise: bool = False
    arms: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.splitting_size < 1 or (self.honesty and self.splitting_size >= self.size):
            raise NotEstimable(
                f"a tree draws {self.size} of {self.unit_count} independent units, too few to "
                "place splits and to fill leaves"
            )

    @cached_property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def splitting_size(self) -> int:
        return math.ceil(self.honesty * self.size) if self.honesty else self.size

    @cached_property
    def most_rows(self) -> int:
        """The most rows that a tree can get."""
        sizes = np.sort(np.bincount(self.units))
        return int(self.size * sizes[0] if self.equalise else sizes[-self.size :].sum())

    @cached_property
    def _members(self) -> tuple[np.ndarray, np.ndarray]:
        starts = np.append(0, np.bincount(self.units).cumsum())
        return np.argsort(self.units, kind="stable").astype(np.uint32), starts

    def draw(self, trees: int, rng: Generator) -> Draws:
        members, starts = self._members
        draws = Draws(
            np.empty(trees * self.most_rows, np.uint32),
            np.empty((trees, 4), np.int64),
            np.zeros(((trees + 7) // 8, self.unit_count + 1), np.uint8),
        )
        arms = np.empty(0, bool) if self.arms is None else self.arms == 1
        quota = self.most_rows // self.size if self.equalise else len(members)
        sizes = (self.bag_size, self.size, self.splitting_size, quota)
        if not _draw(np.arange(self.unit_count), members.copy(), starts, sizes, arms, rng, draws):
            raise NotEstimable("an arm is too rare for a tree's estimation rows to hold both")
        return draws


@kernel(allocates=False)
def _draw(
    units: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    sizes: tuple[int, int, int, int],
    arms: np.ndarray,
    rng: Generator,
    draws: Draws,
) -> bool:
    bag_size, size, splitting_size, quota = sizes
    rows, bounds, in_bag = draws
    pool = len(units) // 2 if bag_size > 1 else len(units)
    tree = first = attempts = 0
    while tree < len(bounds):
        if bag_size > 1 and tree % bag_size == 0:
            _shuffle(units, 0, len(units), pool, rng)
        _shuffle(units, 0, pool, splitting_size if size == pool else size, rng)
        middle = end = first
        for i in range(size):
            start, stop = starts[units[i]], starts[units[i] + 1]
            if stop - start > quota:
                _shuffle(members, start, stop, quota, rng)
            for member in range(start, min(stop, start + quota)):
                rows[end] = members[member]
                end += 1
            if i < splitting_size:
                middle = end
        estimation = middle if splitting_size < size else first
        if len(arms):
            treated = 0
            for i in range(estimation, end):
                treated += arms[rows[i]]
            if treated == 0 or treated == end - estimation:
                attempts += 1
                if attempts == _ATTEMPTS:
                    return False
                continue
        for i in range(size):
            in_bag[tree >> 3, units[i]] |= 1 << (tree & 7)
        bounds[tree, 0], bounds[tree, 1] = first, middle
        bounds[tree, 2], bounds[tree, 3] = estimation, end
        tree, first, attempts = tree + 1, end, 0
    return True


@kernel(allocates=False)
def _shuffle(items: np.ndarray, start: int, stop: int, count: int, rng: Generator) -> None:
    """Bring a random `count` of items[start:stop] to the front, in random order."""
    for i in range(start, start + count):
        pick = i + int(rng.random() * (stop - i))
        items[i], items[pick] = items[pick], items[i]
