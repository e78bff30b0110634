"""Rows sorted into cells: one for each scenario, estimator and target."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from simstudy.analysis.rows import TRAITS, Rows, implied_level, traits_reported, traits_usable
from simstudy.core.errors import UsageError, check_level, check_number

_OK = 1 << len(TRAITS)
_BLOCK_SIZE = 100_000  # numbers; small enough for a measure's temporaries to stay in cache


@dataclass(frozen=True)
class Cells:
    """`valid` lists the valid rows' positions, by cell and within a cell by replication."""

    keys: pl.DataFrame
    traits: np.ndarray  # for each cell, a bit for each of TRAITS
    attempted: np.ndarray
    starts: np.ndarray  # cell i has the rows valid[starts[i]:starts[i + 1]]
    valid: np.ndarray
    cell: np.ndarray  # for each row
    replication: np.ndarray  # for each row, a whole number from 0
    read: Callable[[str], np.ndarray | None]  # a column for all rows; None if it holds nothing
    level: float
    null_value: float
    pooled: bool = False  # each cell is a group of targets, and each row a mean over its points
    _moments: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.attempted)

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    def report(self, index: Any, trait: str) -> Any:
        """Whether the cell or cells `index` report `trait`."""
        return (self.traits[index] & (1 << TRAITS.index(trait))) > 0

    def ids(self, columns: Sequence[str]) -> np.ndarray:
        """For each cell, a number shared by the cells that agree on `columns`."""
        return number_rows(self.keys.select(columns)) if columns else np.zeros(len(self), int)

    def alike(self, chosen: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Cells that have valid rows, in sets of equal traits and counts, to stack as a matrix."""
        counts = self.counts
        index = np.flatnonzero((counts > 0) if chosen is None else (counts > 0) & chosen)
        shape = counts[index] * _OK * 2 + self.traits[index]
        order = np.argsort(shape, kind="stable")
        for same in np.split(index[order], np.flatnonzero(np.diff(shape[order])) + 1):
            if len(same):
                step = max(1, _BLOCK_SIZE // counts[same[0]])
                yield from np.split(same, range(step, len(same), step))

    def rows_of(self, index: np.ndarray) -> np.ndarray:
        """Positions of the valid rows of cells that are alike: (cells, replications)."""
        count = self.starts[index[0] + 1] - self.starts[index[0]]
        return self.valid[self.starts[index, None] + np.arange(count)].astype(np.intp)

    def moments(self, name: str) -> np.ndarray:
        """A column's mean and sum of squared deviations over all rows, failed too: (2, cells)."""
        if name not in self._moments:
            column = self.read(name)
            assert column is not None
            total, squares = np.zeros((2, len(self)))
            np.add.at(total, self.cell, column)
            mean = total / self.attempted
            for start in range(0, len(column), _BLOCK_SIZE):
                cell, values = (x[start : start + _BLOCK_SIZE] for x in (self.cell, column))
                np.add.at(squares, cell, (values - mean[cell]) ** 2)
            self._moments[name] = np.array([mean, squares])
        return self._moments[name]

    @cached_property
    def with_se(self) -> "Cells":
        """Less the rows that give an interval of their own, but not the SE that their cell does."""
        if (se := self.read("se")) is None:
            return self
        lacking = np.isnan(se)[self.valid]
        lacking[lacking] = self.report(self.cell[self.valid[lacking]], "se")
        return self.keeping(~lacking) if lacking.any() else self

    def keeping(self, mask: np.ndarray) -> "Cells":
        """With only those entries of `valid` that `mask` marks."""
        valid = self.valid[mask]
        return replace(self, valid=valid, starts=starts_of(self.cell[valid], len(self)))


def sort_into_cells(rows: Rows, level: float | None, null_value: float) -> Cells:
    level = check_level(implied_level(rows) if level is None else level)
    check_number("null_value", null_value)
    keys, cell = _number_cells(rows)
    flags = rows.frame.select(reported=traits_reported(), usable=traits_usable())
    reported, usable = (column.to_numpy() for column in flags.collect(engine="streaming"))
    traits = np.zeros(len(keys), np.uint8)
    seen = np.zeros((len(keys), 2 * _OK), bool)
    seen[cell, reported] = True
    for bits in np.flatnonzero(seen.any(axis=0)):
        traits[seen[:, bits]] |= np.uint8(bits)
    is_valid = (usable > 0) & ((traits[cell] & ~usable) == 0)
    replication = _number_replications(rows)
    order = _by_cell_and_replication(cell, replication, keys, rows)
    valid = order if is_valid.all() else order[is_valid[order]]
    attempted = np.diff(starts_of(cell, len(keys)))
    starts = starts_of(cell[is_valid], len(keys))

    # The standard columns are all in use at once; of the extras, a few at a time.
    standard = cache(lambda name: read_column(rows, name) if name in rows.given else None)
    extra = lru_cache(4)(lambda name: read_column(rows, name))

    def read(name: str) -> np.ndarray | None:
        return extra(name.removeprefix("extra ")) if name.startswith("extra ") else standard(name)

    return Cells(keys, traits, attempted, starts, valid, cell, replication, read, level, null_value)


def valid_for_all(cells: Cells) -> Cells:
    """Keeps the replications in which every estimator of the scenario and target is valid."""
    family = cells.ids([key for key in cells.keys.columns if key != "estimator"])
    of_row = family[cells.cell[cells.valid]]
    sample = of_row * (int(cells.replication.max()) + 1) + cells.replication[cells.valid]
    _, inverse, present = np.unique(sample, return_inverse=True, return_counts=True)
    return cells.keeping(present[inverse] == np.bincount(family)[of_row])


def read_column(rows: Rows, name: str) -> np.ndarray | None:
    """As float64 with NaN for null; None if all of it is null."""
    column = rows.frame.select(pl.col(name).cast(pl.Float64)).collect().to_series()
    if column.null_count() == len(column):
        return None
    chunks = [chunk.fill_null(np.nan).to_numpy() for chunk in column.get_chunks()]
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


def number_rows(frame: pl.DataFrame) -> np.ndarray:
    """0, 1, ... for the distinct rows of a frame, in their order of first appearance."""
    first = pl.col("#").first().over(frame.columns).rank("dense") - 1
    return frame.with_row_index("#").select(first).to_series().to_numpy().astype(np.intp)


def starts_of(cell: np.ndarray, size: int) -> np.ndarray:
    counts = np.zeros(size + 1, np.intp)
    np.add.at(counts[1:], cell, 1)  # bincount would copy `cell` into 64 bits
    return counts.cumsum()


def _number_cells(rows: Rows) -> tuple[pl.DataFrame, np.ndarray]:
    """The cells' keys, with numbers ascending and text as first met, and each row's cell."""
    names = rows.cell_keys
    located = rows.frame.select(names)
    keys = located.unique(maintain_order=True).collect(engine="streaming")
    if keys.is_empty():
        raise UsageError("There are no rows to summarise.")
    ranks = [
        column if column.dtype.is_numeric() else pl.Series(number_rows(column.to_frame()))
        for column in keys
    ]
    keys = keys.sort(ranks, nulls_last=True)
    numbered = keys.lazy().with_row_index("#")
    joined = located.join(numbered, names, "left", nulls_equal=True, maintain_order="left")
    cell = joined.select("#").collect(engine="streaming").to_series().to_numpy()
    return keys, cell.astype(np.uint16) if len(keys) <= 1 << 16 else cell


def _number_replications(rows: Rows) -> np.ndarray:
    labels = rows.frame.select("replication").collect().to_series()
    if labels.null_count():
        row = labels.is_null().arg_true()[0] + 1
        raise UsageError(f"Row {row} has no replication number.")
    if not (labels.dtype.is_integer() and labels.is_between(0, 2**31 - 1).all()):
        labels = labels.rank("dense") - 1
    return labels.cast(pl.Int32).to_numpy()


def _by_cell_and_replication(
    cell: np.ndarray, replication: np.ndarray, keys: pl.DataFrame, rows: Rows
) -> np.ndarray:
    def disorder(order: np.ndarray) -> np.ndarray:
        cells, replications = cell[order], replication[order]
        return (cells[1:] == cells[:-1]) & (replications[1:] <= replications[:-1])

    order = np.argsort(cell, kind="stable").astype(np.uint32)
    if not disorder(order).any():
        return order
    order = np.argsort(cell.astype(np.int64) << 32 | replication).astype(np.uint32)
    repeated = disorder(order)
    if repeated.any():
        first = int(repeated.argmax())
        raise UsageError(_repeat_message(rows, keys, sorted(map(int, order[first : first + 2]))))
    return order


def _repeat_message(rows: Rows, keys: pl.DataFrame, positions: list[int]) -> str:
    one = rows.frame.slice(positions[0], 1).collect().row(0, named=True)
    where = ", ".join(f"{key}={one[key]}" for key in keys.columns if key in rows.given)
    return (
        f"Replication {one['replication']} appears twice{' for ' + where if where else ''} "
        f"(rows {positions[0] + 1} and {positions[1] + 1}). "
        "If they are different scenarios, name the columns that tell them apart in by=[...]."
    )
