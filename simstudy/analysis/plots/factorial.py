"""One measure over all the scenarios of a design."""

import math
from itertools import product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm, Normalize, TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from simstudy.analysis import wording
from simstudy.analysis.measures import catalogue
from simstudy.analysis.plots.selection import Selection, axis_title, select
from simstudy.analysis.plots.sheet import GUIDE, Sheet, key, tick_text, wrap
from simstudy.core.errors import UsageError, check_choice
from simstudy.core.links import expit, logit
from simstudy.core.plotting import DIVERGING, GREY, PAGE_WIDTH, SEQUENTIAL, colour, plain, styled

MOST_LINES = 5  # in one panel of a nested loop
MOST_PRINTED = 12  # columns of a heat map that have room for their values
_FACTOR_HEIGHT = 0.34
_SHARE_TICKS = (1, 2, 5, 10, 20, 30, 50, 70, 80, 90, 95, 98, 99)


@styled
def nested_loop(rows: Any, measure: str = "bias", **options: Any) -> Figure:
    """Scenarios along x, factor within factor; the steps beneath show each factor's level."""
    shown = select(rows, **options).having(measure)
    (values, _), (places, codes) = shown.measure(measure), _nesting(shown)
    panels = np.array_split(np.arange(len(values)), math.ceil(len(values) / MOST_LINES))
    heights = [2.6 if len(panels) == 1 else 1.5] * len(panels)
    heights.append(_FACTOR_HEIGHT * max(len(shown.varying), 0.1))
    sheet = Sheet([""] * len(heights), 1, heights, PAGE_WIDTH)
    sheet.right, ideal, labels = 1.85, shown.ideal(measure), shown.labels
    for ax, members in zip(sheet.axes, panels, strict=False):
        if ideal is not None:
            ax.axhline(ideal, **GUIDE)
        for place, member in enumerate(members):
            steps = np.full(len(codes), np.nan)
            steps[places] = values[member]
            # Earlier lines are wider, so that equal ones do not hide each other.
            width = (0.9 if len(codes) < 80 else 0.6) * (1 + 0.3 * (len(members) - 1 - place))
            _steps(ax, steps, color=colour(place), linewidth=width)
        handles = [key("", color=colour(place)) for place in range(len(members))]
        names = [wrap(labels[member], 1.35) for member in members]
        ax.legend(
            handles,
            names,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            handlelength=1.2,
            fontsize=7.5,
        )
        ax.set(xlim=(0, len(codes)), xticks=[])
    _factors(sheet.axes[-1], shown, codes)
    return sheet.finish(y=axis_title(measure), note=shown.note(_typical_error(shown, measure)))


@styled
def heat(
    rows: Any, measure: str = "coverage", x: str | None = None, y: str | None = None, **options: Any
) -> Figure:
    """Estimators by scenarios; or, for each estimator, the scenario key `y` by the key `x`.

    The second is the default for a design of two keys that have 3 to 12 levels each.
    """
    shown = select(rows, **options).having(measure)
    sizes = [len(shown.levels(name)) for name in shown.varying]
    if (
        x is None
        and y is None
        and len(sizes) == 2
        and 3 <= min(sizes) <= max(sizes) <= MOST_PRINTED
    ):
        y, x = shown.varying
    numbers = np.array(shown.measure(measure))
    scale = _colour_scale(numbers[0], shown.ideal(measure), measure in catalogue.SHARES)
    if x is None and y is None:
        sheet, titles = _by_scenario(shown, numbers, scale), ["", ""]
    else:
        sheet = _by_keys(shown, numbers, scale, x, y)
        titles = [plain(wording.short_keys(shown.scenarios[0])[str(name)]) for name in (x, y)]
    sheet.right = 0.95
    figure = sheet.finish(titles[0], titles[1], note=shown.note(_typical_error(shown, measure)))
    box, height = sheet.axes[0].get_position(), figure.get_figheight()
    tall = min(box.height, 2.2 / height)
    place = (1 - 0.8 / sheet.width, box.y1 - tall, 0.11 / sheet.width, tall)
    bounded = isinstance(scale.norm, FuncNorm)
    bar = figure.colorbar(
        scale,
        figure.add_axes(place),
        format=FuncFormatter(tick_text),
        ticks=_SHARE_TICKS if bounded else MaxNLocator(5, steps=[1, 2, 5, 10]),
        extend="both" if bounded else "neither",
    )
    bar.ax.tick_params(labelsize=7, width=0.6, length=2, pad=1.5)
    bar.set_label(axis_title(measure), size=8, labelpad=2)
    return figure


def _factor_order(shown: Selection) -> list[str]:
    """n goes outermost: most measures swing with it, which would drown the other factors."""
    return sorted(shown.varying, key=lambda name: name != "n")


def _nesting(shown: Selection) -> tuple[np.ndarray, np.ndarray]:
    """Each scenario's place, and each place's level of each factor. Absent ones leave gaps."""
    levels = {
        name: {v: i for i, v in enumerate(shown.levels(name))} for name in _factor_order(shown)
    }
    present = [tuple(level[s[name]] for name, level in levels.items()) for s in shown.scenarios]
    sizes = [len(level) for level in levels.values()]
    crossed = math.prod(sizes) <= 3 * len(present)
    codes = list(product(*map(range, sizes))) if crossed else sorted(present)
    place = {code: i for i, code in enumerate(codes)}
    return np.array([place[code] for code in present]), np.array(codes)


def _steps(ax: Axes, values: np.ndarray, **style: Any) -> None:
    ax.plot(np.repeat(np.arange(len(values) + 1), 2)[1:-1], np.repeat(values, 2), **style)


def _factors(ax: Axes, shown: Selection, codes: np.ndarray) -> None:
    names = wording.short_keys(shown.scenarios[0])
    for row, name in enumerate(_factor_order(shown)):
        levels = [wording.value_text(value) for value in shown.levels(name)]
        _steps(ax, -row - 0.92 + 0.4 * codes[:, row] / (len(levels) - 1), color=GREY, lw=0.7)
        listed = levels if len(levels) <= 10 else [*levels[:3], "\u2026", levels[-1]]
        text = wrap(f"{names[name]}: {', '.join(listed)}", 5, most=1)
        ax.text(0, -row - 0.38, text, size=7, va="baseline")
    ax.set(xlim=(0, len(codes)), ylim=(-max(len(shown.varying), 1), 0), xticks=[], yticks=[])
    ax.set_axis_off()


def _typical_error(shown: Selection, measure: str) -> str:
    mcse = shown.measure(measure)[1]
    if not np.isfinite(mcse).any():
        return ""
    return f"Monte Carlo SE: median {np.nanmedian(mcse):.2g}, at most {np.nanmax(mcse):.2g}."


def _colour_scale(values: np.ndarray, ideal: float | None, is_share: bool) -> ScalarMappable:
    low, high = np.nanmin(values), np.nanmax(values)
    if ideal is None:
        return ScalarMappable(Normalize(low, high if high > low else low + 1), SEQUENTIAL)
    if is_share and 0 < ideal < 100:
        # On the scale of odds, so that 90% looks as far from 95% as 97.6% does.
        ends = _from_log_odds(_log_odds(ideal) + np.array([-2.2, 2.2]))
        colours = colormaps[DIVERGING].reversed() if ideal > 50 else DIVERGING  # red errs more
        return ScalarMappable(FuncNorm((_log_odds, _from_log_odds), *ends), colours)
    reach = max(high - ideal, ideal - low) or 1
    bottom = max(ideal - reach, 0) if ideal == 1 else ideal - reach
    return ScalarMappable(TwoSlopeNorm(ideal, bottom, ideal + reach), DIVERGING)


def _log_odds(percent: Any) -> Any:
    return logit(np.clip(percent, 0.001, 99.999) / 100)


def _from_log_odds(value: Any) -> Any:
    return 100 * expit(value)


def _tiles(ax: Axes, numbers: np.ndarray, scale: ScalarMappable, inches: float) -> None:
    """`numbers` are values and errors; values are printed if a tile `inches` wide has room."""
    values = np.ma.masked_invalid(numbers[0])
    ax.pcolormesh(values, cmap=scale.cmap, rasterized=values.size > 2000).set_norm(scale.norm)
    ax.set(xlim=(0, values.shape[1]), ylim=(len(values), 0))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    if inches < 0.3 or values.size > 400:
        return
    lightness = scale.to_rgba(values)[..., :3] @ [0.3, 0.59, 0.11]
    for row, column in np.argwhere(np.isfinite(numbers[0])):
        value, mcse = numbers[:, row, column]
        text = wording.rounded(value, mcse)[0].replace("-", "\u2212")
        ink, size = (
            "black" if lightness[row, column] > 0.5 else "white",
            min(7, 105 * inches / len(text)),
        )
        ax.text(column + 0.5, row + 0.53, text, size=size, color=ink, ha="center", va="center")


def _by_scenario(shown: Selection, numbers: np.ndarray, scale: ScalarMappable) -> Sheet:
    labels = [wrap(label, 1.7, most=2) for label in shown.labels]
    height = max(len(labels) * (0.3 if "\n" in "".join(labels) else 0.24), 0.8)
    count, varying = len(shown.scenarios), shown.varying
    if count <= MOST_PRINTED and len(varying) <= 1:
        sheet = Sheet([""], 1, height, min(PAGE_WIDTH, 3.4 + 0.8 * count))
        inches = (sheet.width - 2.8) / count
        names = (
            shown.names
            if inches > 0.7
            else [wording.value_text(s[varying[0]]) for s in shown.scenarios]
        )
        sheet.axes[0].set_xticks(np.arange(count) + 0.5, [wrap(name, inches) for name in names])
        sheet.titles = [
            "" if inches > 0.7 else f"By {wording.short_keys(shown.scenarios[0])[varying[0]]}"
        ]
    else:
        places, codes = _nesting(shown)
        sheet = Sheet(["", ""], 1, [height, _FACTOR_HEIGHT * len(varying)], PAGE_WIDTH)
        spread = np.full((2, len(labels), len(codes)), np.nan)
        spread[:, :, places] = numbers
        numbers, inches = spread, 4.2 / len(codes)
        sheet.axes[0].set_xticks([])
        _factors(sheet.axes[1], shown, codes)
    _tiles(sheet.axes[0], numbers, scale, inches)
    sheet.axes[0].set_yticks(np.arange(len(labels)) + 0.5, labels)
    return sheet


def _by_keys(shown: Selection, numbers: np.ndarray, scale: ScalarMappable, x: Any, y: Any) -> Sheet:
    for name in (x, y):
        check_choice("scenario key for x and y", name, shown.scenarios[0])
    if others := [name for name in shown.varying if name not in (x, y)]:
        raise UsageError(f"'{others[0]}' varies too: fix it with where={{'{others[0]}': ...}}.")
    across, up = shown.levels(x), shown.levels(y)[::-1]
    spread = np.full((2, len(shown.estimators), len(up), len(across)), np.nan)
    for place, scenario in enumerate(shown.scenarios):
        spread[:, :, up.index(scenario[y]), across.index(scenario[x])] = numbers[:, :, place]
    count = len(shown.estimators)
    columns = min(count, 2 if count <= 8 else 3)
    sheet = Sheet(
        shown.labels, columns, min(max(0.24 * len(up), 1), 6 / math.ceil(count / columns))
    )
    inches = ((sheet.width - 1.4) / columns - 0.2) / len(across)
    for place, ax in enumerate(sheet.axes):
        _tiles(ax, spread[:, place], scale, inches)
        texts = [wrap(wording.value_text(value), 1.2, most=1) for value in across]
        turned = max(map(len, texts)) * 0.065 > inches
        ax.set_xticks(np.arange(len(across)) + 0.5, texts, rotation=90 * turned)
        texts = [wrap(wording.value_text(value), 1.2, most=1) for value in up]
        ax.set_yticks(np.arange(len(up)) + 0.5, texts if place % columns == 0 else [""] * len(up))
    return sheet
