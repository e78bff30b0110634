"""Estimators side by side, one on each line."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.analysis.plots.selection import Selection, axis_title, select
from simstudy.analysis.plots.sheet import GUIDE, Sheet, key, segments, wrap
from simstudy.core.plotting import MARKERS, PAGE_WIDTH, colour, styled

MOST_PANELS = 12
MOST_SIDE_BY_SIDE = 4
MAIN = ("bias", "rmse", "se_ratio", "coverage")
BARS = "Bars are 95% Monte Carlo intervals."


@styled
def lollipop(rows: Any, measure: str | Sequence[str] = MAIN, **options: Any) -> Figure:
    """A stem from the ideal value to each estimator's.

    One measure gets a panel for each scenario, and several get a panel each. Where scenarios are
    too many for that, each is a dot on its estimator's line.
    """
    measures = [measure] if isinstance(measure, str) else list(measure)
    shown = select(rows, **options).having(*measures)
    measures = [name for name in measures if np.isfinite(shown.measure(name)[0]).any()]
    count, label = len(shown.scenarios), axis_title(measures[0]) if len(measures) == 1 else ""
    if label and count <= MOST_PANELS:
        sheet, numbers = _lines(shown, shown.names, 1), np.array(shown.interval(measures[0]))
        for place, ax in enumerate(sheet.axes):
            _stems(ax, numbers[:, :, [place]], shown.ideal(measures[0]))
        sheet.share("x")
        return sheet.finish(label, note=shown.note(BARS))
    crowded = count > MOST_SIDE_BY_SIDE
    titles = [""] if label else [axis_title(name) for name in measures]
    sheet = _lines(shown, titles, 2 if crowded else count)
    for name, ax in zip(measures, sheet.axes, strict=True):
        (_dots if crowded else _stems)(ax, np.array(shown.interval(name)), shown.ideal(name))
    if crowded:
        note = f"A dot for each of {count:,} scenarios; the black stroke is their median."
        return sheet.finish(label, note=shown.note(note))
    return sheet.finish(label, legend=_scenario_keys(shown), note=shown.note(BARS))


@styled
@np.errstate(all="ignore")
def se_spread(rows: Any, **options: Any) -> Figure:
    """Quartiles and extremes of the standard errors, as multiples of the empirical SE."""
    shown = select(rows, **options).at_most(MOST_SIDE_BY_SIDE).having("median_se")
    names = ("min_se", "q1_se", "median_se", "q3_se", "max_se")
    ratios = np.array([shown.measure(name)[0] for name in names]) / shown.measure("empirical_se")[0]
    ratios[~np.isfinite(ratios)] = np.nan
    shown.keeping(np.isfinite(ratios[2]).any(axis=1), "estimates that vary")
    sheet = _lines(shown, [""], len(shown.scenarios))
    ax = sheet.axes[0]
    ax.axvline(1, **GUIDE)
    for place in range(len(shown.scenarios)):
        least, q1, median, q3, most = ratios[:, :, place]
        y = _heights(ratios.shape[1:], place)
        segments(ax, (least, y), (most, y), color=colour(place), linewidth=0.7)
        segments(ax, (q1, y), (q3, y), color=colour(place), linewidth=4.5)
        ax.plot(median, y, MARKERS[place], color="white", markeredgecolor=colour(place), ms=3.5)
    if np.nanmin(ratios) > 0 and np.nanmax(ratios) > 8 * np.nanmin(ratios):
        sheet.logarithmic(ax, "x")
    note = shown.note("Lines span the extremes and bars the quartiles; the point is the median.")
    return sheet.finish("Standard error / empirical SE", legend=_scenario_keys(shown), note=note)


def _lines(shown: Selection, titles: list[str], depth: int) -> Sheet:
    """Panels with a line for each estimator, with room for `depth` marks on it."""
    labels = [wrap(label, 1.9, most=2) for label in shown.labels]
    step = max(0.1 + 0.08 * depth, 0.3 if any("\n" in label for label in labels) else 0.2)
    columns = len(titles) if len(titles) < 5 else 3 if len(titles) in (5, 6, 9) else 4
    width = PAGE_WIDTH if columns > 1 else 5.5
    sheet = Sheet(titles, columns, max(step * len(labels), 0.6), width)
    for place, ax in enumerate(sheet.axes):
        ax.set_ylim(len(labels) - 0.5, -0.5)
        first = place % columns == 0
        ax.set_yticks(range(len(labels)) if first else [], labels if first else [])
        ax.tick_params(axis="y", length=0, labelsize=8)
        ax.spines["left"].set_visible(False)
        ax.margins(x=0.08)
        for line in range(0, len(labels), 2):
            ax.axhspan(line - 0.5, line + 0.5, color="#F4F4F4", linewidth=0, zorder=0)
    return sheet


def _heights(shape: tuple[int, ...], place: int) -> np.ndarray:
    lines, depth = shape
    return np.arange(lines) + 0.8 * ((place + 0.5) / depth - 0.5)


def _stems(ax: Axes, numbers: np.ndarray, ideal: float | None) -> None:
    origin = ideal or 0
    ax.axvline(origin, **GUIDE)
    for place in range(numbers.shape[2]):
        (value, low, high), y = numbers[:, :, place], _heights(numbers.shape[1:], place)
        segments(ax, (origin, y), (value, y), color=colour(place), linewidth=0.6, alpha=0.6)
        segments(ax, (low, y), (high, y), color=colour(place), linewidth=1.5)
        ax.plot(np.r_[low, high], np.r_[y, y], "|", color=colour(place), ms=4.5, mew=0.7)
        ax.plot(value, y, MARKERS[place], color=colour(place), markersize=3.4)


def _dots(ax: Axes, numbers: np.ndarray, ideal: float | None) -> None:
    values = numbers[0]
    ax.axvline(ideal or 0, **GUIDE)
    lines, count = values.shape
    y = np.arange(lines)[:, None] + np.linspace(-0.3, 0.3, count)
    style: dict[str, Any] = {"ms": 2.5, "mew": 0, "alpha": 0.5, "rasterized": values.size > 5000}
    ax.plot(values.ravel(), y.ravel(), "o", color=colour(0), **style)
    found = np.flatnonzero(np.isfinite(values).any(axis=1))
    median = np.nanmedian(values[found], axis=1)
    segments(ax, (median, found - 0.38), (median, found + 0.38), color="black", linewidth=1.1)


def _scenario_keys(shown: Selection) -> list[Artist]:
    names = enumerate(shown.names)
    return [key(name, color=colour(i), marker=MARKERS[i]) for i, name in names if name]
