"""Groups of targets. A replication's terms are averaged over the points, and then are one row.

The points of a replication share its sample, so only replications are independent.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from simstudy.analysis.block import Block
from simstudy.analysis.cells import Cells, number_rows, starts_of
from simstudy.analysis.rows import POINT, TRAITS


def group_names(keys: pl.DataFrame) -> pl.Series:
    """For each cell, the group that its target is a point of; null for other targets."""
    name = pl.col("target").str.extract(POINT)
    several = pl.col("target").n_unique().over(name) > 1
    return keys.select(pl.when(several).then(name).alias("group")).to_series()


def pool_groups(cells: Cells) -> tuple[Cells, np.ndarray] | None:
    """A cell for each group, and for each of `cells` the group that holds it (-1 for none)."""
    names = group_names(cells.keys)
    is_point = names.is_not_null().to_numpy()
    if not is_point.any():
        return None
    point_keys = cells.keys.with_columns(target=names).filter(is_point)
    group = np.full(len(cells), -1)
    group[is_point] = number_rows(point_keys)
    keys = _distinct_from(point_keys.unique(maintain_order=True), cells.keys)
    slot, cell, replication = _slots(cells, group)
    size = len(cell)
    points = np.bincount(slot, minlength=size + 1)[:size]
    valid_points = np.bincount(slot[cells.valid], minlength=size + 1)[:size]
    live = is_point & (cells.counts > 0)
    traits = np.full(len(keys), (2 << len(TRAITS)) - 1, np.uint8)
    np.bitwise_and.at(traits, group[live], cells.traits[live])

    def mean_over_points(term: Callable[[Block], np.ndarray]) -> np.ndarray:
        total, count = np.zeros(size), np.zeros(size)
        for index in cells.alike(is_point):
            block = Block(cells, index)
            values, slots = term(block).ravel().astype(float), slot[block.rows.ravel()]
            given = ~np.isnan(values)
            np.add.at(total, slots, np.where(given, values, 0))
            np.add.at(count, slots, given.astype(float))
        return total / count

    @cache
    def read(name: str) -> np.ndarray | None:
        if name == "failed":
            return 1 - valid_points / points
        if name == "all_covered":
            return (mean_over_points(lambda block: block["covered"]) == 1).astype(float)
        if name.startswith("extra "):
            return mean_over_points(lambda block: block.stored(name))
        if name.startswith("true_influence") or (name == "truth_mcse" and cells.read(name) is None):
            return None
        return mean_over_points(lambda block: block[name])

    valid = np.flatnonzero(valid_points)
    attempted, starts = np.bincount(cell), starts_of(cell[valid], len(keys))
    settings = (cells.level, cells.null_value, True)
    return Cells(keys, traits, attempted, starts, valid, cell, replication, read, *settings), group


def _slots(cells: Cells, group: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's slot, and each slot's group and replication. Other rows share a last slot."""
    stride = int(cells.replication.max()) + 1
    beyond = (int(group.max()) + 1) * stride
    code = np.where(group < 0, beyond, group * stride)[cells.cell]
    code += cells.replication
    np.minimum(code, beyond, out=code)
    codes = pl.Series(code).unique().sort().to_numpy()
    codes = codes[codes < beyond]
    return np.searchsorted(codes, code).astype(np.int32), codes // stride, codes % stride


def _distinct_from(groups: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """A group whose name is also that of a plain target of its estimator becomes `name[*]`."""
    taken = groups.join(others, groups.columns, "semi", nulls_equal=True)["target"].to_list()
    target = pl.col("target")
    return groups.with_columns(pl.when(target.is_in(taken)).then(target + "[*]").otherwise(target))
