"""Measures against n or another key of the grid."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.analysis import wording
from simstudy.analysis.measures.averages import MARGIN, mean_where_given, root
from simstudy.analysis.plots.lollipops import BARS, lollipop
from simstudy.analysis.plots.selection import (
    NothingToPlot,
    Selection,
    are_numbers,
    axis_title,
    select,
)
from simstudy.analysis.plots.sheet import GUIDE, Sheet, key, segments, tick_text, wrap
from simstudy.core.errors import check_choice
from simstudy.core.plotting import colour, plain, series_style, styled

MOST_LINES = 9  # with more estimators, each gets its own panel
MOST_SETTINGS = 9
ERROR_TERMS = {
    "error_efficient": "Efficient term",
    "error_plug_in": "Plug-in bias",
    "error_empirical_process": "Empirical-process term",
    "error_remainder": "Second-order remainder",
}


@styled
def against(rows: Any, measure: str = "bias", x: str = "n", **options: Any) -> Figure:
    """A measure against a scenario key, with a line for each estimator and setting of the rest."""
    shown = select(rows, **options).having(measure)
    check_choice("scenario key", x, shown.scenarios[0])
    levels, (settings, numbers) = shown.levels(x), _by_setting(shown, x, shown.interval(measure))
    by_estimator = len(shown.estimators) > MOST_LINES or len(settings) > MOST_SETTINGS
    titles, lines = (shown.labels, settings) if by_estimator else (settings, shown.labels)
    width = 6.0 if len(titles) == 1 and len(lines) > 4 else None
    sheet, ideal = Sheet(titles, width=width), shown.ideal(measure)
    for place, ax in enumerate(sheet.axes):
        if ideal is not None:
            ax.axhline(ideal, **GUIDE)
        elif np.nanmin(numbers[0]) >= 0:
            ax.axhline(0, visible=False)  # a scale of sizes starts at 0
        _lines(sheet, ax, levels, numbers[:, place] if by_estimator else numbers[:, :, place])
    sheet.share("y")
    crowded = len(lines) > MOST_SETTINGS
    note = f"A line for each of {len(lines):,} settings of the other keys." if crowded else BARS
    legend = [] if crowded else _keys(lines)
    return sheet.finish(_key_title(shown, x), axis_title(measure), legend, shown.note(note))


def root_n_bias(rows: Any, **options: Any) -> Figure:
    """It tends to 0 where bias is negligible beside the SE, and grows where bias persists."""
    shown = select(rows, **options)
    plot = against if "n" in shown.varying else lollipop
    return plot(shown.analysis, "root_n_bias", **options)


@styled
@np.errstate(all="ignore")
def error_split(rows: Any, **options: Any) -> Figure:
    """Root n times the root mean square of each term of the error; all but one should fade."""
    shown = select(rows, **options)
    extras = shown.analysis.rows.extras
    columns = [next((x for x in extras if x.endswith(term)), None) for term in ERROR_TERMS]
    if None in columns or "n" not in shown.scenarios[0]:
        raise NothingToPlot(f"This plot needs the columns n, {', '.join(ERROR_TERMS)}.")
    first = shown.scenarios[0]
    if len(line := [s for s in shown.scenarios if s | {"n": first["n"]} == first]) < len(
        shown.scenarios
    ):
        shown = replace(
            shown, scenarios=line, remarks=(*shown.remarks, "Shown: the first setting.")
        )
    shown, blocks = shown.having(str(columns[0])).blocks("estimate")
    sheet = Sheet(shown.labels)
    for ax, row in zip(sheet.axes, blocks, strict=True):
        numbers = np.full((3, len(columns), len(line)), np.nan)
        for place, block in row.items():
            terms = np.concatenate([block.stored(f"extra {name}") for name in columns])
            value, mcse = root(mean_where_given(block.n * terms**2))
            numbers[:, :, place] = value, value - MARGIN * mcse, value + MARGIN * mcse
        ax.axhline(0, **GUIDE)
        _lines(sheet, ax, [scenario["n"] for scenario in line], numbers)
    sheet.share("y")
    label = r"$\sqrt{n}\,\times$ root mean square"
    return sheet.finish(
        _key_title(shown, "n"), label, _keys([*ERROR_TERMS.values()]), shown.note(BARS)
    )


def _by_setting(shown: Selection, x: str, numbers: Any) -> tuple[list[str], np.ndarray]:
    """The settings of the other keys, and the numbers as (3, estimators, settings, levels of x)."""
    others = [name for name in shown.varying if name != x]
    names = [wording.scenario_text(scenario, others) for scenario in shown.scenarios]
    setting = {name: place for place, name in enumerate(dict.fromkeys(names))}
    level = {value: place for place, value in enumerate(shown.levels(x))}
    spread = np.full((3, len(shown.estimators), len(setting), len(level)), np.nan)
    spread[:, :, [setting[name] for name in names], [level[s[x]] for s in shown.scenarios]] = (
        numbers
    )
    return list(setting), spread


def _lines(sheet: Sheet, ax: Axes, levels: list[Any], numbers: np.ndarray) -> None:
    """`numbers` are values and limits, as (3, lines, levels)."""
    x, count = _positions(sheet, ax, levels), numbers.shape[1]
    if count > MOST_SETTINGS:
        y = np.c_[numbers[0], np.full(count, np.nan)].ravel()
        style: dict[str, Any] = {"marker": "o", "ms": 1.5, "mew": 0, "lw": 0.5, "alpha": 0.55}
        ax.plot(
            np.tile(np.r_[x, np.nan], count), y, color=colour(0), rasterized=y.size > 5000, **style
        )
        return
    step = min(0.012 * (np.ptp(x) or 1), 0.4 * np.diff(x).min(initial=np.inf) / count)
    for place, (value, low, high) in enumerate(numbers.swapaxes(0, 1)):
        dodged, found = x + step * (place - (count - 1) / 2), np.isfinite(value)
        segments(ax, (dodged, low), (dodged, high), color=colour(place), linewidth=0.7)
        size = 3.4 if len(x) < 20 else 1.5
        ax.plot(dodged[found], value[found], linewidth=1, markersize=size, **series_style(place))


def _positions(sheet: Sheet, ax: Axes, levels: list[Any]) -> np.ndarray:
    """Where the levels stand: on a log scale if that spaces them more evenly. Sets the ticks."""
    if are_numbers(levels) and np.isfinite(levels).all():
        x, labels = np.array(levels, float), [tick_text(value) for value in levels]
        if len(x) > 2 and x[0] > 0 and _unevenness(np.log(x)) < _unevenness(x):
            x = np.log(x)
    else:
        room = sheet.width / sheet.columns / min(len(levels), 4)
        x, labels = (
            np.arange(len(levels)) * 1.0,
            [wrap(wording.value_text(v), room) for v in levels],
        )
    span = np.ptp(x) or 1
    letters = max(len(line) for label in labels for line in label.split("\n") or [""]) + 1
    least = 1.2 * span * 0.062 * letters / (sheet.width / sheet.columns - 0.4)
    kept = [0]
    for place in range(1, len(x)):
        if x[place] - x[kept[-1]] >= least:
            kept.append(place)
    if len(kept) < len(x) and not are_numbers(levels) and len(x) <= 12:
        ax.set_xticks(x, [wrap(wording.value_text(v), 1.5, 1) for v in levels], rotation=90)
    else:
        ax.set_xticks(x[kept], [labels[place] for place in kept])
    ax.set_xlim(x[0] - 0.1 * span, x[-1] + 0.1 * span)
    return x


def _unevenness(x: np.ndarray) -> float:
    return float(np.diff(x).max() / np.diff(x).min())


def _keys(names: Sequence[str]) -> list[Artist]:
    return [key(name, **series_style(place)) for place, name in enumerate(names) if name]


def _key_title(shown: Selection, name: str) -> str:
    return "Sample size $n$" if name == "n" else plain(wording.short_keys(shown.scenarios[0])[name])
