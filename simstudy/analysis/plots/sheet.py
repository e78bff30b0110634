"""A figure of small panels, with its titles, legend and note.

Margins are measured once and set in inches: a layout engine would take longer than the drawing.
"""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from simstudy.core.plotting import DPI, GREY, PAGE_WIDTH, blank_figure, typeset

GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "zorder": 1}
_LETTER = 0.064  # inches, at 8 points
_LINE = 0.14
_PAD = 0.08


class Sheet:
    """Draw on `axes`, then call `finish`. `heights` are those of the rows of panels, in inches."""

    def __init__(
        self,
        titles: Sequence[str],
        columns: int | None = None,
        heights: float | Sequence[float] | None = None,
        width: float | None = None,
    ) -> None:
        count = len(titles)
        self.titles = titles
        self.columns = columns or (count if count < 4 else {4: 2, 5: 3, 6: 3, 9: 3}.get(count, 4))
        rows = math.ceil(count / self.columns)
        if heights is None:
            heights = {1: 2.6, 2: 2.1, 3: 1.45}.get(self.columns, 1.2)
        self.heights = list(heights) if isinstance(heights, Sequence) else [heights] * rows
        self.width = width or (5.0 if count == 1 else PAGE_WIDTH)
        self.figure = blank_figure((self.width, 4.0), dpi=DPI)
        self.axes = [self._panel() for _ in titles]
        self.right = 0.2

    def _panel(self) -> Axes:
        ax = self.figure.add_axes((0.1, 0.1, 0.8, 0.8))
        for axis in (ax.xaxis, ax.yaxis):
            narrow = axis is ax.xaxis and self.columns > 3
            bins = 4 if narrow else 5 if self.columns > 2 else 6
            axis.set_major_locator(
                MaxNLocator(bins, steps=[1, 2, 5, 10], min_n_ticks=2 if narrow else 3)
            )
            axis.set_major_formatter(FuncFormatter(tick_text))
            axis.set_minor_locator(NullLocator())
            axis.set_label_coords(0, 0)  # spares a search for room at each drawing
        ax.tick_params(labelsize=7.5, width=0.6, length=2.5, pad=2)
        return ax

    def share(self, name: str, axes: Sequence[Axes] | None = None, numbered: bool = False) -> None:
        """Give the panels one range on the axis "x" or "y", with y numbered once a row."""
        axes = self.axes if axes is None else axes
        limits = [getattr(ax, f"get_{name}lim")() for ax in axes if ax.has_data()]
        for ax in axes if limits else ():
            ax.set(**{f"{name}lim": (min(map(min, limits)), max(map(max, limits)))})
            if name == "y" and not numbered and self.axes.index(ax) % self.columns:
                ax.tick_params(labelleft=False)

    def logarithmic(self, ax: Axes, name: str) -> None:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        low, high = axis.get_data_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=9))
        axis.set_major_formatter(FuncFormatter(tick_text))
        axis.set_minor_locator(NullLocator())

    def finish(
        self, x: str = "", y: str = "", legend: Sequence[Artist] = (), note: str = ""
    ) -> Figure:
        """Label the axes and place everything."""
        widths = [self._widest(ax.get_yticklabels()) for ax in self.axes]
        inner = [w for place, w in enumerate(widths) if place % self.columns]
        left = max(widths[:: self.columns]) + 2 * _PAD + (0.24 if y else 0)
        gap = max(inner, default=0) + 0.22
        panel = (self.width - left - self.right - gap * (self.columns - 1)) / self.columns
        top = _PAD + self._legend(legend)
        first, boxes = None, []
        for row, height in enumerate(self.heights):
            members = range(row * self.columns, min((row + 1) * self.columns, len(self.axes)))
            lines = max(self._title(place, panel + gap - 0.12) for place in members)
            top += lines * _LINE + _PAD
            first = first or top
            boxes += [
                (left + i % self.columns * (panel + gap), top + height, height) for i in members
            ]
            last = top + height
            below = (self._tallest(self.axes[place].get_xticklabels()) for place in members)
            top = last + max(below) + _PAD + 0.06
        note = wrap(note, (self.width - 2 * _PAD) * 8 / 7, most=4)
        total = top + (0.24 if x else 0) + (note.count("\n") + 1.3 if note else 0) * 0.125
        self.figure.set_size_inches(self.width, total)
        for ax, (start, bottom, height) in zip(self.axes, boxes, strict=True):
            box = (start / self.width, 1 - bottom / total, panel / self.width, height / total)
            ax.set_position(box)
        middle = (left + self.width - self.right) / 2 / self.width
        if x:
            self.figure.supxlabel(x, x=middle, y=1 - (top + 0.09) / total, va="center")
        if y:
            centre = 1 - ((first or 0) + last) / 2 / total
            self.figure.supylabel(y, x=0.16 / self.width, y=centre, ha="center")
        if note:
            place = (_PAD / self.width, 0.05 / total)
            self.figure.text(*place, note, size=7, color="#555555", va="bottom")
        return self.figure

    def _title(self, place: int, room: float) -> int:
        """Returns the number of lines."""
        title = wrap(self.titles[place], room)
        self.axes[place].set_title(title, y=1, pad=4, size=8)
        return title.count("\n") + 1 if title else 0

    def _legend(self, handles: Sequence[Artist]) -> float:
        """Returns its height."""
        if not handles:
            return 0
        labels = [wrap(str(handle.get_label()), self.width / 2 - 0.6) for handle in handles]
        longest = max(len(line) for label in labels for line in label.split("\n"))
        most = max(1, int(self.width / (longest * _LETTER + 0.55)))
        columns = math.ceil(len(labels) / math.ceil(len(labels) / most))
        legend = self.figure.legend(
            handles, labels, loc="upper center", ncols=columns, columnspacing=1.4, borderaxespad=0.3
        )
        return legend.get_window_extent().height / DPI

    def _widest(self, labels: Iterable[Artist]) -> float:
        return max((label.get_window_extent().width for label in labels), default=0) / DPI

    def _tallest(self, labels: Iterable[Artist]) -> float:
        return max((label.get_window_extent().height for label in labels), default=0) / DPI


def wrap(text: str, inches: float, most: int = 3) -> str:
    """A user's text, broken into lines of about this width. Mathematics stays in one piece."""
    letters = max(8, int(inches / _LETTER))
    lines = []
    for line in text.split("\n"):
        if "$" in line and typeset(line) == line:
            lines.append(line)
        else:
            glued = line.replace(" = ", "\u00a0=\u00a0")
            parts = textwrap.wrap(glued, letters, max_lines=most, placeholder="\u2026")
            lines += [part.replace("\\$", "$").replace("$", r"\$") for part in parts]
    return "\n".join(lines)


def tick_text(value: float, _: Any = None) -> str:
    text = f"{value + 0:.10g}".replace("e-0", "e-").replace("e+", "e")
    return text.replace("-", "\u2212")


def key(label: str, **style: Any) -> Line2D:
    """An entry of a legend."""
    return Line2D([], [], label=label, **style)


def segments(ax: Axes, start: tuple[Any, Any], end: tuple[Any, Any], **style: Any) -> None:
    """Many strokes from (x, y) to (x, y) as one line, which is quick to draw."""
    x0, y0, x1, y1 = np.broadcast_arrays(*start, *end)
    gap = np.full(x0.shape, np.nan)
    x, y = (np.stack([a, b, gap], axis=-1).ravel() for a, b in ((x0, x1), (y0, y1)))
    ax.plot(x, y, **{"solid_capstyle": "butt", **style})
