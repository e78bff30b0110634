"""A group of targets, point by point: a function along a covariate, or a vector of coefficients."""

import math
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.analysis import wording
from simstudy.analysis.analysed import analyse
from simstudy.analysis.block import Block
from simstudy.analysis.groups import group_names
from simstudy.analysis.measures.averages import MARGIN
from simstudy.analysis.plots.selection import NothingToPlot, Selection, select
from simstudy.analysis.plots.sheet import GUIDE, Sheet, key, segments, wrap
from simstudy.core.plotting import PAGE_WIDTH, colour, plain, styled, typeset

MOST_LINES = 4  # in one panel
MOST_POSITIONS = 60
BINS = 25
_TRUTH: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}


@styled
@np.errstate(all="ignore")
def along(
    rows: Any, target: str | None = None, covariate: str = "Covariate", **options: Any
) -> Figure:
    """Mean estimate, truth and coverage along the column `at`, or else in the points' order.

    Many positions, or ones drawn anew in each replication, are pooled into bins of equal count.
    """
    choice = {name: options.pop(name, None) for name in ("estimators", "where")}
    analysis = analyse(rows, **options)
    group = group_names(analysis.cells.keys)
    if group.null_count() == len(group):
        raise NothingToPlot("This plot needs a group of targets, such as cate[0], cate[1], ...")
    name = (target or group.drop_nulls()[0]).removesuffix("[*]")
    target = f"{name}[*]" if f"{name}[*]" in analysis.targets else name
    shown = select(analysis, target, **choice).at_most(1)
    members = analysis.cells.keys.with_row_index("#").filter(group.eq_missing(name))
    members = members.filter(
        True, *(pl.col(k).eq_missing(v) for k, v in shown.scenarios[0].items())
    )
    points = members["target"].unique(maintain_order=True).to_list()
    found = [_points(shown, members.filter(estimator=e), points) for e in shown.estimators]
    shown = shown.keeping([frame is not None for frame in found], "valid estimates of a group")
    frames = [frame for frame in found if frame is not None]
    placed = all(frame["at"].is_not_nan().all() for frame in frames)
    curves = [_curves(frame, "at" if placed else "point") for frame in frames]
    sheet = _draw(shown, curves, smooth=placed or len(points) > BINS)
    for ax in sheet.axes if not placed and len(points) <= BINS else ():
        labels = [wrap(point[len(name) + 1 : -1], 1, most=1) for point in points]
        ax.set_xticks(range(len(points)), labels, rotation=90 * (len("  ".join(labels)) > 40))
    note = "Bands and bars are pointwise 95% Monte Carlo intervals."
    if any(frame["at" if placed else "point"].n_unique() > MOST_POSITIONS for frame in frames):
        note += f" Points are pooled into {BINS} bins."
    label = typeset(covariate) if placed else plain(f"Member of {wording.value_text(name)}")
    return sheet.finish(label, note=shown.note(note))


def _points(shown: Selection, members: pl.DataFrame, points: list[str]) -> pl.DataFrame | None:
    """An estimator's valid rows."""
    cells, parts = shown.analysis.cells, []
    position = np.full(len(cells), -1)
    order = {point: place for place, point in enumerate(points)}
    position[members["#"].to_numpy()] = [order[point] for point in members["target"]]
    for index in cells.alike(position >= 0):
        block = Block(cells, index)
        columns = {name: block[name].ravel() for name in ("at", "estimate", "truth")}
        covered = block["covered"] * (100.0 if block.has("interval", "truth") else np.nan)
        columns["covered"], columns["point"] = (
            covered.ravel(),
            position[index].repeat(block.count) * 1.0,
        )
        parts.append(pl.DataFrame(columns | {"replication": cells.replication[block.rows.ravel()]}))
    return pl.concat(parts) if parts else None


def _curves(frame: pl.DataFrame, along: str) -> dict[str, np.ndarray]:
    """Means by position or bin. Errors are across replications, whose points move together."""
    x = frame[along].to_numpy()
    distinct = np.unique(x)
    edges = distinct if len(distinct) <= MOST_POSITIONS else np.quantile(x, np.arange(BINS) / BINS)
    frame = frame.with_columns(x=x, bin=np.searchsorted(edges, x, "right"))
    sums = frame.group_by("bin", "replication").agg(
        pl.col("x", "estimate", "truth", "covered").sum(), pl.len()
    )
    size, replications, measures = pl.col("len"), pl.len().cast(pl.Float64), {}
    for name in ("x", "estimate", "truth", "covered"):
        measures[name] = mean = pl.col(name).sum() / size.sum()
        squares = ((pl.col(name) - mean * size) ** 2).sum() * replications / (replications - 1)
        measures[f"{name} margin"] = MARGIN * squares.sqrt() / size.sum()
    return {
        column.name: column.to_numpy()
        for column in sums.group_by("bin").agg(**measures).sort("bin")
    }


def _draw(shown: Selection, curves: list[dict[str, np.ndarray]], smooth: bool) -> Sheet:
    sets = np.array_split(np.arange(len(curves)), math.ceil(len(curves) / MOST_LINES))
    terms = {"estimate": "Mean estimate"}
    if any(np.isfinite(curve["covered"]).any() for curve in curves):
        terms["covered"] = "Coverage, %"
    titles = [*terms.values(), *[""] * (len(terms) * (len(sets) - 1))]
    sheet = Sheet(titles, len(terms), 2.1 if len(sets) == 1 else 1.4, PAGE_WIDTH)
    sheet.right, labels = 1.6, shown.labels
    for row, members in enumerate(sets):
        axes = sheet.axes[row * len(terms) : (row + 1) * len(terms)]
        first, handles = curves[members[0]], []
        for place, member in enumerate(members):
            for ax, term in zip(axes, terms, strict=True):
                shift = None if smooth else 0.15 * (place - (len(members) - 1) / 2)
                _series(ax, curves[member], term, colour(place), shift)
            handles.append(key(wrap(labels[member], 1.15), color=colour(place)))
        if np.isfinite(first["truth"]).any():
            style = _TRUTH if smooth else {"color": "black", "ls": "", "marker": "_", "ms": 14}
            axes[0].plot(first["x"], first["truth"], **style)
            handles.append(key("Truth", **style))
        for ax in axes[1:]:
            ax.axhline(100 * shown.analysis.cells.level, **GUIDE)
        names = [str(handle.get_label()) for handle in handles]
        axes[-1].legend(
            handles,
            names,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            handlelength=1.2,
            fontsize=7.5,
        )
    for column in range(len(terms)):
        sheet.share("y", sheet.axes[column :: len(terms)], numbered=True)
    return sheet


def _series(
    ax: Axes, curve: dict[str, np.ndarray], term: str, shade: str, shift: float | None
) -> None:
    x, y, margin = curve["x"], curve[term], curve[f"{term} margin"]
    low, high = y - margin, y + margin
    if term == "covered":
        low, high = low.clip(0, 100), high.clip(0, 100)
    if shift is None:
        ax.fill_between(x, low, high, color=shade, alpha=0.18, linewidth=0)
        ax.plot(x, y, color=shade, linewidth=1.1, marker="o" if len(x) < 8 else "", markersize=3)
    else:
        segments(ax, (x + shift, low), (x + shift, high), color=shade, linewidth=0.8)
        ax.plot(x + shift, y, "o", color=shade, markersize=3)
