"""Estimators compared on the same samples, joined on the replication number."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from simstudy.analysis.block import Block
from simstudy.analysis.cells import Cells, sort_into_cells
from simstudy.analysis.groups import group_names, pool_groups
from simstudy.analysis.measures.averages import mean_where_given
from simstudy.analysis.measures.catalogue import name_of_extra
from simstudy.analysis.rows import Rows, as_rows
from simstudy.analysis.tidy import Results
from simstudy.core.errors import check_choice

# The measures that are means of a term, and what both cells must report.
_MEANS = {
    "bias": ("error", "estimate truth"),
    "mse": ("squared_error", "estimate truth"),
    "coverage": ("covered", "interval truth"),
    "width": ("width", "interval"),
    "rejection_rate": ("rejected", "interval|p_value"),
}


def compare(
    rows: Any,
    reference: str | None = None,
    level: float | None = None,
    null_value: float = 0.0,
    by: Sequence[str] | None = None,
) -> pl.DataFrame:
    """Each estimator's bias, MSE, coverage, width, rejection rate and metrics less the reference's.

    The reference defaults to the first estimator of each scenario and target. The result is tidy
    like a summary, with `reference`, `n_pairs` and `p_value` (McNemar's exact test for shares).
    """
    source = as_rows(rows, by)
    return compare_cells(source, sort_into_cells(source, level, null_value), reference)


@np.errstate(all="ignore")
def compare_cells(
    rows: Rows, cells: Cells, reference: str | None, points: bool = True
) -> pl.DataFrame:
    chosen = np.ones(len(cells), bool) if points else group_names(cells.keys).is_null().to_numpy()
    parts = [_differences(cells, chosen, reference, rows.extras)]
    if pooled := pool_groups(cells):
        parts.append(_differences(pooled[0], np.ones(len(pooled[0]), bool), reference, rows.extras))
    return pl.concat(parts)


def reference_cells(cells: Cells, reference: str | None, trait: str | None = None) -> np.ndarray:
    """For each cell, that of the reference estimator in its scenario and target, or -1."""
    estimators = cells.keys["estimator"]
    eligible = cells.counts > 0
    if trait is not None:
        eligible &= cells.report(slice(None), trait)
    if reference is not None:
        eligible &= estimators.eq_missing(reference).to_numpy()
    family = cells.ids([key for key in cells.keys.columns if key != "estimator"])
    first = np.full(family.max() + 1, len(cells))
    np.minimum.at(first, family[eligible], np.flatnonzero(eligible))
    return np.where(first < len(cells), first, -1)[family]


def check_reference(cells: Cells, reference: str | None) -> None:
    if reference is not None:
        estimators = cells.keys["estimator"].unique(maintain_order=True).to_list()
        check_choice("reference estimator", reference, estimators)


def paired_blocks(
    cells: Cells, partner: np.ndarray, chosen: np.ndarray
) -> Iterator[tuple[Block, Block, np.ndarray]]:
    """Cells, their partners' rows of the same replications, and where there is such a row."""
    for traits in np.unique(cells.traits[partner[partner >= 0]]):
        for index in cells.alike(chosen & (partner >= 0) & (cells.traits[partner] == traits)):
            block, others = Block(cells, index), partner[index]
            rows, found = _matching_rows(cells, others, cells.replication[block.rows])
            yield block, Block(cells, others, rows), found


def _matching_rows(
    cells: Cells, others: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if (cells.starts[others + 1] - cells.starts[others] == wanted.shape[1]).all():
        rows = cells.rows_of(others)
        if (same := cells.replication[rows] == wanted).all():
            return rows, same
    rows = np.empty(wanted.shape, np.intp)
    for i, other in enumerate(others):
        candidates = cells.valid[cells.starts[other] : cells.starts[other + 1]]
        position = np.searchsorted(cells.replication[candidates], wanted[i])
        rows[i] = candidates[np.minimum(position, len(candidates) - 1)]
    return rows, cells.replication[rows] == wanted


def _differences(
    cells: Cells, chosen: np.ndarray, reference: str | None, extras: Sequence[str]
) -> pl.DataFrame:
    from scipy.special import stdtr

    from simstudy.analysis.measures.exact import binomial_p_value

    if not cells.pooled:
        check_reference(cells, reference)
    partner = reference_cells(cells, reference)
    means = _MEANS | {name_of_extra(name): (f"extra {name}", "") for name in extras}
    results = Results(len(cells), means, ("value", "mcse", "n_pairs", "p_value"))
    chosen = chosen & (partner != np.arange(len(cells)))
    for name, (term, needs) in means.items():
        for block, other, found in paired_blocks(cells, partner, chosen):
            if not (block.has(*needs.split()) and other.has(*needs.split())):
                continue
            change = np.where(found, block[term].astype(float) - other[term], np.nan)
            count = (~np.isnan(change)).sum(axis=1)
            value, mcse = mean_where_given(change)
            if block[term].dtype == bool:
                p_value = binomial_p_value((change > 0).sum(1), (np.abs(change) > 0).sum(1), 0.5)
            else:
                p_value = 2 * stdtr(count - 1, -np.abs(np.where(value == 0, 0, value / mcse)))
            results.put(name, block.index, (value, mcse, count, p_value), where=count > 0)
    keys = cells.keys.with_columns(reference=cells.keys["estimator"].gather(partner.clip(0)))
    return results.tidy(keys).with_columns(pl.col("n_pairs").cast(pl.Int64))
