"""Groups of targets. A replication's terms are averaged over the points, and then are one row.

The points of a replication share its sample, so only replications are independent.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from simstudy.analysis.block import Block
from simstudy.analysis.cells import Cells, number_rows, starts_of
from simstudy.analysis.rows import POINT, TRAITS

_USUAL_TERMS = (
    *("truth", "estimate", "error", "squared_error", "squared_deviation", "se", "variance", "z"),
    *("width", "covered", "covered_without_bias", "rejected"),
)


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

    means: dict[str, np.ndarray] = {}

    def read(name: str) -> np.ndarray | None:
        if name == "failed":
            return 1 - valid_points / points
        if name == "all_covered":
            return np.where(read("covered") == 1, 1.0, 0.0)
        if name.startswith("true_influence") or (name == "truth_mcse" and cells.read(name) is None):
            return None
        if name not in means:
            # One pass serves all the usual terms, unless their means would crowd the memory.
            together = name in _USUAL_TERMS and size < 1_000_000
            if not together and size * len(means) > 20_000_000:
                means.clear()
            terms = _USUAL_TERMS if together else (name,)
            means.update(_means_over_points(cells, is_point, slot, valid_points, terms))
        return means[name]

    valid = np.flatnonzero(valid_points)
    attempted, starts = np.bincount(cell), starts_of(cell[valid], len(keys))
    settings = (cells.level, cells.null_value, True)
    return Cells(keys, traits, attempted, starts, valid, cell, replication, read, *settings), group


def _means_over_points(
    cells: Cells, is_point: np.ndarray, slot: np.ndarray, points: np.ndarray, terms: Sequence[str]
) -> dict[str, np.ndarray]:
    """For each slot, each term's mean over those of its valid `points` that have the term."""
    totals, missing = np.zeros((2, len(terms), len(points)))
    for index in cells.alike(is_point):
        block = Block(cells, index)
        slots = slot.take(block.rows.ravel()).astype(np.intp)
        for term, total, lacking in zip(terms, totals, missing, strict=True):
            values = block[term].ravel().astype(float)
            if (absent := np.isnan(values)).any():
                np.add.at(lacking, slots[absent], 1.0)
                values[absent] = 0
            np.add.at(total, slots, values)
    with np.errstate(invalid="ignore"):
        return dict(zip(terms, totals / (points - missing), strict=True))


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
