"""The law of the errors and of the p-values across replications, a panel for each estimator."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.special import betaincinv, ndtr, ndtri, stdtr, stdtridf

from simstudy.analysis import wording
from simstudy.analysis.block import Block
from simstudy.analysis.measures.averages import CONFIDENCE
from simstudy.analysis.plots.selection import Selection, select
from simstudy.analysis.plots.sheet import GUIDE, Sheet, key
from simstudy.core.errors import check_choice
from simstudy.core.estimate import critical_value
from simstudy.core.plotting import GREY, MARKERS, colour, kernel_density, styled

MOST_CURVES = 4
_DASHES = ("-", (0, (4, 1.2)), (0, (1.2, 1)), (0, (4, 1, 1, 1)))
_BAND = "#DDDDDD"
_SCALES = {
    "z": ("estimate truth", r"$z$ = (estimate $-$ truth) / standard error"),
    "root_n": ("estimate truth n", r"$\sqrt{n}$ (estimate $-$ truth)"),
    "error": ("estimate truth", r"Estimate $-$ truth"),
    "estimate": ("estimate", "Estimate"),
}


@styled
@np.errstate(all="ignore")
def density(rows: Any, scale: str = "z", **options: Any) -> Figure:
    """Kernel densities of z beside the standard normal; or of "root_n", "error" or "estimate"."""
    check_choice("scale", scale, _SCALES)
    needs, label = _SCALES[scale]
    shown, blocks = select(rows, **options).at_most(MOST_CURVES).blocks(*needs.split())
    sheet = Sheet(_titles(shown, blocks) if scale == "z" else shown.labels)
    for ax, row in zip(sheet.axes, blocks, strict=True):
        if scale == "z":
            x = np.linspace(-4, 4, 101)
            ax.fill_between(x, np.exp(-x * x / 2) / np.sqrt(2 * np.pi), color=_BAND, linewidth=0)
        elif scale != "estimate":
            ax.axvline(0, **GUIDE)
        for place, block in row.items():
            _curve(ax, _scaled(block, scale), place, filled=len(row) == 1)
        ax.set_ylim(bottom=0)
    legend = _scenario_keys(shown, dashed=True)
    if scale == "z":
        legend.append(Patch(color=_BAND, label="Standard normal"))
    return sheet.finish(label, "Density", legend, shown.note("Vertical lines mark the means."))


@styled
@np.errstate(all="ignore")
def qq(rows: Any, **options: Any) -> Figure:
    """Sorted z against normal quantiles: bias shows as a shift, and a wrong SE as a slope."""
    shown, blocks = select(rows, **options).at_most(MOST_CURVES).blocks("estimate", "truth")
    sheet = Sheet(_titles(shown, blocks))
    for ax, row in zip(sheet.axes, blocks, strict=True):
        draw_quantiles(ax, {place: _scaled(block, "z") for place, block in row.items()}, ndtri)
    legend = [*_scenario_keys(shown), Patch(color=_BAND, label="95% pointwise band")]
    note = shown.note("The line is y = x.")
    return sheet.finish("Standard normal quantile", r"Quantile of $z$", legend, note)


@styled
@np.errstate(all="ignore")
def p_values(rows: Any, **options: Any) -> Figure:
    """Sorted p-values against uniform quantiles, with the exact binomial test of size."""
    shown, blocks = (
        select(rows, **options).at_most(MOST_CURVES).blocks("p_value|se", "p_value|estimate")
    )
    rate, test = shown.measure("rejection_rate")[0], shown.measure("size_p_value")[0]
    sheet = Sheet(shown.labels)
    for ax, row, rates, tests in zip(sheet.axes, blocks, rate, test, strict=True):
        draw_quantiles(ax, {place: _p_values(block) for place, block in row.items()}, lambda p: p)
        for line, place in enumerate(row):
            text = f"{rates[place]:.1f}%"
            if np.isfinite(tests[place]):
                text += f" (p = {wording.p_value(tests[place])})".replace("= <", "< ")
            ax.annotate(
                text, (0, 1), (3, -7 - 8 * line), "axes fraction", "offset points",
                size=6.5, color=colour(place),
            )  # fmt: skip
        ax.set(xlim=(0, 1), ylim=(-0.02, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    sheet.share("y")
    alpha = wording.nominal(1 - shown.analysis.cells.level)
    note = f"Figures: rejections at {alpha} and, where the null holds, the exact test of that size."
    legend = [*_scenario_keys(shown), Patch(color=_BAND, label="95% pointwise band")]
    return sheet.finish("Uniform quantile", "Quantile of the p-value", legend, shown.note(note))


def _titles(shown: Selection, blocks: list[dict[int, Block]]) -> list[str]:
    return [
        label if all(block.has("se") for block in row.values()) else f"{label}\n(by empirical SE)"
        for label, row in zip(shown.labels, blocks, strict=True)
    ]


def _scenario_keys(shown: Selection, dashed: bool = False) -> list[Artist]:
    def style(place: int) -> dict[str, Any]:
        return {"linestyle": _DASHES[place]} if dashed else {"marker": MARKERS[place], "ls": ""}

    return [key(name, color=colour(i), **style(i)) for i, name in enumerate(shown.names) if name]


def _scaled(block: Block, scale: str) -> np.ndarray:
    values = block["estimate" if scale == "estimate" else "error"][0]
    if scale == "z":
        values = values / (
            block["se"][0] if block.has("se") else np.sqrt(block["squared_deviation"].mean())
        )
    elif scale == "root_n":
        values = values * np.sqrt(block.n)
    return values[np.isfinite(values)]


def _p_values(block: Block) -> np.ndarray:
    if block.has("p_value"):
        return block["p_value"][0]
    z = -np.abs(block["estimate"][0] - block.cells.null_value) / block["se"][0]
    # Limits wider than normal ones are taken for Student's, so that p-values agree with them.
    multiple = (block["width"][0] / (2 * block["se"][0])).round(6)
    distinct, place = np.unique(multiple, return_inverse=True)
    df = stdtridf(1 - block.alpha / 2, distinct)[place]
    is_student = multiple > critical_value(block.cells.level) + 1e-4
    return (2 * np.where(is_student & np.isfinite(df), stdtr(df, z), ndtr(z)))[~np.isnan(z)]


def _curve(ax: Axes, values: np.ndarray, place: int, filled: bool) -> None:
    if len(values) == 0:
        return
    x, height = kernel_density(values)
    ax.plot(x, height, color=colour(place), linestyle=_DASHES[place], linewidth=1.1)
    if filled:
        ax.fill_between(x, height, color=colour(place), alpha=0.15, linewidth=0)
    if len(x) == 0:
        ax.axvline(values[0], color=colour(place))
    elif x[0] <= (mean := values.mean()) <= x[-1]:
        ax.plot([mean, mean], [0, np.interp(mean, x, height)], color=colour(place), linewidth=0.9)


def draw_quantiles(ax: Axes, samples: dict[int, np.ndarray], quantile: Any) -> None:
    """The band is that of the smallest sample."""
    samples = {place: values for place, values in samples.items() if len(values)}
    if not samples:
        return
    count = min(map(len, samples.values()))
    rank, tail = _ranks(count), (1 - CONFIDENCE) / 2
    x = quantile((rank - 0.5) / count)
    low, high = (quantile(betaincinv(rank, count - rank + 1, p)) for p in (tail, 1 - tail))
    ax.fill_between(x, low, high, color=_BAND, linewidth=0)
    ax.plot(x[[0, -1]], x[[0, -1]], color=GREY, linewidth=0.7, zorder=3)
    for place, values in samples.items():
        rank = _ranks(len(values))
        ax.plot(
            quantile((rank - 0.5) / len(values)),
            np.sort(values)[rank - 1],
            MARKERS[place],
            color=colour(place),
            markersize=2.2,
            markeredgewidth=0,
        )


def _ranks(count: int) -> np.ndarray:
    """From 1: all in the tails, and elsewhere as many as the eye can tell apart."""
    tail = np.geomspace(1, count, 70).round()
    ranks = np.r_[tail, count + 1 - tail, np.linspace(1, count, 120).round()]
    return np.unique(ranks).astype(int)
