"""Which plots a report gets."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from simstudy.analysis import plots
from simstudy.analysis.analysed import Analysis
from simstudy.analysis.plots.lollipops import MAIN, MOST_SIDE_BY_SIDE
from simstudy.analysis.plots.selection import NothingToPlot, Selection, are_numbers, select

MOST_TARGETS = 3

Plan = Iterator[tuple[str, str, Callable[..., Figure]]]


@dataclass(frozen=True)
class Drawn:
    name: str  # of its files
    target: str
    caption: str
    figure: Figure


def report_figures(analysis: Analysis, targets: list[str]) -> Iterator[Drawn]:
    """The first target's files have plain names, and the others' end in their target."""
    endings: list[str] = []
    for target in targets:
        ending = "-" + re.sub(r"[^a-z0-9_]+", "_", target.lower())[:40] if endings else ""
        endings.append(f"{ending}-{len(endings)}" if ending in endings else ending)
        shown = select(analysis, target)
        summary = analysis.summary.filter(pl.col("value").is_not_null(), target=target)
        present = set(summary["measure"].unique())
        for name, caption, plot in (*_of_measures(shown, present), *_of_rows(shown, present)):
            try:
                yield Drawn(name + endings[-1], target, caption, plot(analysis, target=target))
            except NothingToPlot:
                continue


def _of_measures(shown: Selection, present: set[str]) -> Plan:
    main = [name for name in MAIN if name in present]
    if "coverage" not in present and "rejection_rate" in present:
        main.append("rejection_rate")
    main = main or [name for name in ("mean_estimate", "empirical_se") if name in present]
    main = main or [name for name in shown.analysis.rows.extras[:4] if name in present]
    if not main:
        return
    caption = "The main measures. Stems start at the ideal value."
    yield "lollipop", caption, partial(plots.lollipop, measure=main)
    caption = "Root-n bias: near 0 where bias is negligible beside the standard error."
    yield "root_n_bias", caption, plots.root_n_bias
    followed = [name for name in main if name != "se_ratio"]
    if "coverage" in present and len(set(_truths(shown))) > 1 and "size_p_value" in present:
        followed.append("rejection_rate")  # a power curve
    if shown.varying:
        others = [key for key in shown.varying if key != "n"]
        x = max(shown.varying[::-1], key=lambda key: _as_axis(shown.levels(key)))
        for name in followed:
            if others or name != "bias":
                plot = partial(plots.against, measure=name, x=x)
                yield f"against_{_safe(name)}", f"Along {x}.", plot
    if len(shown.scenarios) > MOST_SIDE_BY_SIDE and len(shown.varying) > 1:
        for name in followed:
            yield (
                f"nested_loop_{_safe(name)}",
                "Every scenario, factor within factor.",
                partial(plots.nested_loop, measure=name),
            )
            yield f"heat_{_safe(name)}", "Every scenario.", partial(plots.heat, measure=name)


def _of_rows(shown: Selection, present: set[str]) -> Plan:
    if shown.target not in shown.analysis.cells.keys["target"]:
        yield "along", "Point by point.", plots.along
        return
    scale = "z" if "mean_z" in present else "error" if "bias" in present else "estimate"
    caption = "Where inference is right, z is standard normal." if scale == "z" else "Densities."
    yield "density", caption, partial(plots.density, scale=scale)
    yield "qq", "Bias shows as a shift, and a wrong standard error as a slope.", plots.qq
    caption = (
        "Misses on one side suggest bias, and on both sides standard errors that are too small."
    )
    yield "zip", caption, plots.zip_plot
    caption = "Look for outliers, and for standard errors that depend on the estimate."
    yield "estimate_vs_se", caption, plots.estimate_vs_se
    yield "se_spread", "Standard errors should gather at the empirical SE.", plots.se_spread
    if "size_p_value" in present or ("rejection_rate" in present and "coverage" not in present):
        yield "p_values", "Where the null holds, p-values follow the diagonal.", plots.p_values
    caption = "The terms of the error. All but the efficient one should vanish as n grows."
    yield "error_split", caption, plots.error_split


def _as_axis(levels: list[Any]) -> tuple[bool, int]:
    """Numbers make a curve, which reads better than a row of categories."""
    return are_numbers(levels) and len(levels) > 2, len(levels)


def _truths(shown: Selection) -> list[float]:
    return [value for value in shown.measure("mean_truth")[0].ravel().tolist() if value == value]


def _safe(measure: str) -> str:
    return re.sub(r"\W+", "_", measure, flags=re.ASCII)[:40]
