"""Single replications: their intervals, and their estimates against their standard errors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from simstudy.analysis import wording
from simstudy.analysis.block import Block
from simstudy.analysis.measures.exact import clopper_pearson
from simstudy.analysis.plots.selection import Selection, select
from simstudy.analysis.plots.sheet import GUIDE, Sheet, key, segments
from simstudy.core.estimate import critical_value
from simstudy.core.plotting import colour, styled

MOST_PANELS = 12
MOST_INTERVALS = 250
MOST_POINTS = 600
_COVERS, _MISSES = colour(5), colour(1)
_BAND: dict[str, Any] = {"color": "black", "alpha": 0.2, "linewidth": 0}
_NOMINAL: dict[str, Any] = {"color": "black", "linewidth": 0.6, "linestyle": "--"}


@styled
@np.errstate(all="ignore")
def zip_plot(rows: Any, **options: Any) -> Figure:
    """Intervals stacked by how nearly they miss. The colour should change at the nominal level."""
    shown, sheet, blocks = _panels(select(rows, **options), "interval", "truth")
    varies = _truth_varies(blocks)
    for ax, block in zip(sheet.axes, blocks, strict=True):
        _zip(ax, block, varies)
    sheet.share("y")
    legend = [
        key("Covers", color=_COVERS, linewidth=3),
        key("Misses", color=_MISSES, linewidth=3),
        key(f"Nominal {wording.nominal(shown.analysis.cells.level)}", **_NOMINAL),
        Patch(label="95% interval of the coverage", **_BAND),
    ]
    note = "The vertical line is the truth."
    if any(block.count > MOST_INTERVALS for block in blocks):
        note += f" Each panel draws {MOST_INTERVALS} intervals at evenly spaced centiles."
    label = "Interval $-$ truth" if varies else "Interval"
    return sheet.finish(label, "Centile of $|z|$", legend, shown.note(note))


@styled
def estimate_vs_se(rows: Any, **options: Any) -> Figure:
    """Shows outliers, and standard errors that depend on the estimate."""
    shown, sheet, blocks = _panels(select(rows, **options), "estimate", "se")
    varies = _truth_varies(blocks) and all(block.has("truth") for block in blocks)
    for ax, block in zip(sheet.axes, blocks, strict=True):
        _scatter(ax, block, varies)
    legend, note = [], ""
    if any(block.has("truth") for block in blocks):
        legend = [
            key("Covers", color=_COVERS, marker="o", linestyle=""),
            key("Misses", color=_MISSES, marker="o", linestyle=""),
        ]
        note = "Normal intervals below the grey lines miss the truth."
    if any(block.count > MOST_POINTS for block in blocks):
        note += f" Drawn: the first {MOST_POINTS} replications, and the most extreme of all."
    label = "Estimate $-$ truth" if varies else "Estimate"
    return sheet.finish(label, "Standard error", legend, shown.note(note.strip()))


def _panels(shown: Selection, *needs: str) -> tuple[Selection, Sheet, list[Block]]:
    """A panel for each estimator in as many scenarios as fit."""
    count = len(shown.estimators)
    shown, rows = shown.at_most(max(1, min(MOST_PANELS // count, 4))).blocks(*needs)
    names = shown.names
    titles = [
        f"{label}\n{names[place]}".strip()
        for label, row in zip(shown.labels, rows, strict=True)
        for place in row
    ]
    columns = len(names) if len(names) > 1 and len(rows) > 1 else None
    sheet = Sheet(titles, 4 if columns == 2 and len(rows) > 3 else columns)  # to fit a page
    return shown, sheet, [block for row in rows for block in row.values()]


def _truth_varies(blocks: list[Block]) -> bool:
    return any(np.ptp(block["truth"]) > 0 for block in blocks)


def _zip(ax: Axes, block: Block, centred: bool) -> None:
    lower, upper, truth, covered = (block[x][0] for x in ("lower", "upper", "truth", "covered"))
    # |z| for a symmetric interval. A one-sided one goes by the truth's distance from its limit.
    beyond, width = np.maximum(lower - truth, truth - upper), upper - lower
    order = np.argsort(np.where(np.isfinite(width) & (width > 0), beyond / width, beyond))
    drawn = min(block.count, MOST_INTERVALS)
    centile = (np.arange(drawn) + 0.5) / drawn
    rows = order[(centile * block.count).astype(int)]
    limits = np.array([lower, upper, truth])[:, rows] - centred * truth[rows]
    finite = limits[np.isfinite(limits)]
    left, right = _range(finite, limits[2, 0])
    lower, upper = limits[:2].clip(left, right)
    thickness = min(max(100 / drawn, 0.45), 2)
    for chosen, shade in ((covered[rows], _COVERS), (~covered[rows], _MISSES)):
        y = 100 * centile[chosen]
        segments(ax, (lower[chosen], y), (upper[chosen], y), color=shade, lw=thickness, snap=False)
    ax.axvline(limits[2, 0], color="black", linewidth=0.6)
    ax.axhline(100 * block.cells.level, **_NOMINAL)
    low, high = clopper_pearson(covered.sum(), block.count)
    ax.axhspan(100 * float(low), 100 * float(high), zorder=3, **_BAND)
    ax.set(xlim=(left, right), ylim=(0, 101), yticks=[0, 50, 100])


def _range(values: np.ndarray, truth: float) -> tuple[float, float]:
    """Holds the truth, and all but the wildest of the values."""
    low, high = np.quantile(values, [0.05, 0.95])
    left = min(max(values.min(), low - 2 * (high - low)), truth)
    right = max(min(values.max(), high + 2 * (high - low)), truth)
    margin = 0.04 * (right - left) or 0.5
    return left - margin, right + margin


def _scatter(ax: Axes, block: Block, centred: bool) -> None:
    x, se = block["error" if centred else "estimate"][0], block["se"][0]
    drawn = np.arange(block.count) < MOST_POINTS
    for values in (x, se) if block.count > MOST_POINTS else ():
        order = np.argpartition(values, [3, -3])
        drawn[order[:3]] = drawn[order[-3:]] = True
    covered = block["covered"][0] if block.has("truth") else np.ones(block.count, bool)
    for chosen, shade in ((drawn & covered, _COVERS), (drawn & ~covered, _MISSES)):
        ax.plot(x[chosen], se[chosen], "o", color=shade, markersize=2.2, mew=0, alpha=0.75)
    if block.has("truth") and (centred or not _truth_varies([block])):
        top, truth = ax.get_ylim()[1], 0 if centred else block["truth"][0, 0]
        reach = critical_value(block.cells.level) * top
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
        (guide,) = ax.plot([truth - reach, truth, truth + reach], [top, 0, top], **GUIDE)
        guide.set_zorder(3)
