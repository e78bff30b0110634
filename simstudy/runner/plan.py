"""What a study asks the runner to compute, and how that work is cut up."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from simstudy.runner import ranges
from simstudy.runner.isolation import Guards
from simstudy.runner.ranges import Ranges

Work = dict[int, Ranges]  # the replications of each series


@dataclass(frozen=True)
class Arm:
    """An estimator in a cell. Its `series` keys its stored rows; its `stream`, its draws."""

    name: str
    estimator: Any
    stream: bytes
    series: int
    metrics: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Cell:
    """A law and a sample size, with the estimators that share its samples.

    `observe(sample, truth, targets)` gives, for each target, columns of what the law knows.
    """

    dgp: Any
    n: int
    stream: bytes
    arms: tuple[Arm, ...]
    level: float = 0.95
    observe: Callable[..., Mapping[str, Mapping[str, float]]] | None = None
    guards: Guards = Guards.NUMPY
    reserved: tuple[str, ...] = ()  # column names that extras may not take


@dataclass(frozen=True)
class Slice:
    """Replications `start` to `stop` of some arms of a cell, all given by position."""

    cell: int
    arms: tuple[int, ...]
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start


def slices(cells: Sequence[Cell], work: Work) -> list[Slice]:
    """The work, cut so that each sample is drawn once for all the arms that lack it."""
    result = []
    for index, cell in enumerate(cells):
        toggles = defaultdict(list)
        for position, arm in enumerate(cell.arms):
            for start, stop in work.get(arm.series, ()):
                toggles[start].append(position)
                toggles[stop].append(position)
        active: set[int] = set()
        for start, stop in pairwise(sorted(toggles)):
            active.symmetric_difference_update(toggles[start])
            if active:
                result.append(Slice(index, tuple(sorted(active)), start, stop))
    return result


def as_work(cells: Sequence[Cell], pieces: Sequence[Slice]) -> Work:
    pairs = defaultdict(list)
    for piece in pieces:
        for arm in piece.arms:
            pairs[cells[piece.cell].arms[arm].series].append((piece.start, piece.stop))
    return {series: ranges.merge(found) for series, found in pairs.items()}


def without(work: Work, done: Mapping[int, Ranges]) -> Work:
    left = {series: ranges.subtract(asked, done.get(series, [])) for series, asked in work.items()}
    return {series: missing for series, missing in left.items() if missing}


def size(work: Work) -> int:
    """The number of estimator calls."""
    return sum(map(ranges.count, work.values()))


def share(cells: Sequence[Cell], work: Work, index: int, total: int) -> Work:
    """Share `index` of `total`. Each gets an equal part of every cell, and so an equal cost.

    What does not divide is dealt in turn, the largest n first.
    """
    mine, turn = [], 0
    for piece in sorted(slices(cells, work), key=lambda piece: -cells[piece.cell].n):
        each, extra = divmod(len(piece), total)
        place = (index - turn) % total
        start = piece.start + place * each + min(place, extra)
        if length := each + (place < extra):
            mine.append(replace(piece, start=start, stop=start + length))
        turn += extra
    return as_work(cells, mine)
