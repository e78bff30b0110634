"""From rows to one tidy table of performance measures."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from simstudy.analysis.block import Block
from simstudy.analysis.cells import Cells, sort_into_cells, valid_for_all
from simstudy.analysis.groups import pool_groups
from simstudy.analysis.measures import catalogue
from simstudy.analysis.measures.averages import mean_where_given, share
from simstudy.analysis.measures.catalogue import CATALOGUE, MEASURES, name_of_extra
from simstudy.analysis.measures.spread import relative_precision
from simstudy.analysis.pairs import check_reference, paired_blocks, reference_cells
from simstudy.analysis.rows import Rows, as_rows
from simstudy.analysis.tidy import Results
from simstudy.core.errors import check_choice

MANY_POINTS = 50  # the points of a larger group get only the main measures, unless asked


def summarize(
    rows: Any,
    level: float | None = None,
    null_value: float = 0.0,
    by: Sequence[str] | None = None,
    measures: Sequence[str] | None = None,
    *,
    reference: str | None = None,
    common: bool = False,
) -> pl.DataFrame:
    """Every measure that the rows support, for each scenario, estimator and target.

    The result has the scenario's keys, `estimator`, `target`, `measure`, `value` and `mcse`.
    `level` is the nominal level of the intervals: by default the one that the rows' limits show,
    else 0.95. Rejection rates use the rows' p-values, or else test `null_value`.
    Scenarios are told apart by `n` and `by`, which defaults to the columns before `n`.
    `measures` picks from `MEASURES` and the rows' metrics. Precision is relative to `reference`,
    by default the first estimator. `common` keeps only replications valid for every estimator.
    """
    source = as_rows(rows, by)
    cells = sort_into_cells(source, level, null_value)
    return summarize_cells(source, valid_for_all(cells) if common else cells, measures, reference)


@np.errstate(all="ignore")
def summarize_cells(
    rows: Rows, cells: Cells, measures: Sequence[str] | None = None, reference: str | None = None
) -> pl.DataFrame:
    check_reference(cells, reference)
    extras = {name_of_extra(column): column for column in rows.extras}
    wanted = _chosen(measures, [*MEASURES, *extras])
    needed = {*wanted, *(catalogue.HOLM[name] for name in wanted if name in catalogue.HOLM)}
    own = needed - {"simultaneous_coverage"}
    results, keys, is_point = Results(len(cells), wanted), cells.keys, np.zeros(len(cells), bool)
    if not (pooled := pool_groups(cells)):
        _measure(results, cells, ~is_point, own, extras, reference)
    else:
        groups, group = pooled
        is_point = group >= 0
        crowded = (np.bincount(group + 1)[group + 1] > MANY_POINTS) & is_point & (measures is None)
        _measure(results, cells, ~crowded, own, extras, reference)
        _measure(results, cells, crowded, catalogue.FOR_MANY_POINTS, extras, reference)
        averages = Results(len(groups), wanted)
        supported = needed & {*catalogue.FOR_GROUPS, *extras}
        _measure(averages, groups, np.ones(len(groups), bool), supported, extras, None)
        results, keys, is_point = _merge(results, cells, averages, groups, group)
    _adjust(results, is_point)
    return results.tidy(keys)


def _chosen(measures: Sequence[str] | None, known: list[str]) -> list[str]:
    if measures is None:
        return known
    names = [measures] if isinstance(measures, str) else list(dict.fromkeys(measures))
    for name in names:
        check_choice("measure", name, known)
    return names


def _measure(
    results: Results,
    cells: Cells,
    chosen: np.ndarray,
    names: Collection[str],
    extras: dict[str, str],
    reference: str | None,
) -> None:
    _count_failures(results, cells, chosen)
    _apply_formulas(results, cells, chosen, names)
    if cells.with_se is not cells:
        lacking = cells.counts - cells.with_se.counts
        results.put("n_without_se", chosen, (lacking[chosen], None), lacking[chosen] > 0)
        of_se = [name for name in names if name in catalogue.OF_STANDARD_ERRORS]
        _apply_formulas(results, cells.with_se, chosen & (lacking > 0), of_se)
    for name, column in extras.items():
        for index in cells.alike(chosen) if name in names else ():
            terms = Block(cells, index).stored(f"extra {column}")
            results.put(name, index, mean_where_given(terms), ~np.isnan(terms).all(axis=1))
    if "relative_precision_pct" in names:
        partner = reference_cells(cells, reference, "estimate")
        with_estimate = chosen & cells.report(slice(None), "estimate")
        is_reference = partner == np.arange(len(cells))
        none = np.where(cells.counts[is_reference] > 1, 0, np.nan)
        results.put("relative_precision_pct", is_reference, (none, none), chosen[is_reference])
        for block, other, found in paired_blocks(cells, partner, with_estimate & ~is_reference):
            term = "error" if block.has("truth") and other.has("truth") else "estimate"
            gain = relative_precision(block[term], np.where(found, other[term], np.nan))
            results.put("relative_precision_pct", block.index, gain)


def _apply_formulas(
    results: Results, cells: Cells, chosen: np.ndarray, names: Collection[str]
) -> None:
    for index in cells.alike(chosen):
        block = Block(cells, index)
        for name, measure in CATALOGUE.items():
            if name in names and measure.formula and block.has(*measure.needs.split()):
                value, mcse = measure.formula(block)
                applies = name not in catalogue.OPTIONAL or ~np.isnan(value)
                results.put(name, index, (value, mcse if block.count > 1 else None), applies)
                block.spare_memory()


def _count_failures(results: Results, cells: Cells, chosen: np.ndarray) -> None:
    attempted, valid = cells.attempted[chosen], cells.counts[chosen]
    failed, rate = attempted - valid, share(attempted - valid, attempted)
    if cells.pooled:
        failed = np.bincount(cells.cell, cells.read("failed") > 0)  # type: ignore[operator]
        mean, squares = cells.moments("failed")
        rate = mean, np.sqrt(squares) / attempted
    for name, count in zip(catalogue.COUNTS, (attempted, valid, failed), strict=True):
        results.put(name, chosen, (count, None))
    results.put("failure_rate", chosen, rate)


def _merge(
    results: Results, cells: Cells, averages: Results, groups: Cells, group: np.ndarray
) -> tuple[Results, pl.DataFrame, np.ndarray]:
    """One set of cells, with each group just before its first point."""
    numbers, first_point = np.unique(group, return_index=True)
    order = np.argsort(np.r_[np.arange(len(cells)), first_point[numbers >= 0] - 0.5])
    position = np.argsort(order)
    merged = Results(len(order), results.measures)
    merged.absorb(results, position[: len(cells)])
    merged.absorb(averages, position[len(cells) :])
    is_point = np.r_[group >= 0, np.zeros(len(groups), bool)]
    return merged, pl.concat([cells.keys, groups.keys])[order], is_point[order]


def _adjust(results: Results, is_point: np.ndarray) -> None:
    """Holm's method across the table; the points of groups are a family apart."""
    for name, raw in catalogue.HOLM.items():
        if name in results.measures:
            from simstudy.analysis.measures.exact import holm

            for family in (is_point, ~is_point):
                adjusted = holm(results.values(raw)[family])
                results.put(name, family, (adjusted, None), ~np.isnan(adjusted))
