"""The house style of every plot. Figures are made without pyplot, so no global state changes."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from simstudy.core.files import write_atomically

P = ParamSpec("P")
T = TypeVar("T")

# Okabe and Ito's colours without their yellow, which is faint on white, then two of Tol's.
PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#222222",
    "#882255",
    "#999933",
)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*")
DASHES = ("-", "--", ":", "-.")
GREY = "#7F7F7F"
DIVERGING = "RdBu_r"
SEQUENTIAL = "viridis"
PAGE_WIDTH = 7.0  # inches
DPI = 200

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.labelsize": 9,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.axisbelow": True,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.titlesize": 10,
    "figure.labelsize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.6,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.usetex": False,
}
_SAVING: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
}


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure although pyplot never saw it."""
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=110)
        return picture.getvalue()


@contextmanager
def house_style() -> Iterator[None]:
    """Inside it, new text, lines and legends take the house's sizes."""
    with matplotlib.rc_context(STYLE):
        yield


def styled(plot: Callable[P, T]) -> Callable[P, T]:
    """Decorates a function that draws."""

    @wraps(plot)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with house_style():
            return plot(*args, **kwargs)

    return in_style


def blank_figure(size: tuple[float, float], **options: Any) -> Figure:
    figure = _Figure(figsize=size, **options)
    FigureCanvasAgg(figure)
    return figure


@styled
def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Like `pyplot.subplots`, whose `options` it takes. `size` is in inches."""
    if size is None:
        size = (5.0 if columns == 1 else PAGE_WIDTH, 3.3 if rows == 1 else 2.3 * rows)
    figure = blank_figure(size, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for panel in figure.axes:
        # Ticks are made when the figure is drawn, which may be outside the house style.
        panel.tick_params(labelsize=8, width=0.6, length=3)
    return figure, axes


def figure_and_axes(ax: Axes | None = None, **options: Any) -> tuple[Figure, Axes]:
    """The caller's axes with their figure, or a new figure of one panel."""
    if ax is None:
        return new_figure(**options)
    return ax.figure.figure, ax  # type: ignore[return-value]


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def series_style(index: int) -> dict[str, Any]:
    """Keywords for `plot` that tell dozens of series apart, in grey print too."""
    return {
        "color": colour(index),
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index // len(PALETTE) % len(DASHES)],
    }


def kernel_density(values: np.ndarray, points: int = 256) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian kernel density with Silverman's bandwidth, as (x, height); empty if all are equal.

    Values more than six interquartile ranges outside the quartiles count, but are off the grid.
    """
    low, high = np.quantile(values, [0.25, 0.75])
    spread = min(values.std(), (high - low) / 1.34) or values.std()
    if not spread > 1e-12 * abs(high):
        return np.empty(0), np.empty(0)
    bandwidth, reach = 0.9 * spread * len(values) ** -0.2, 6 * (high - low) or np.inf
    start = max(values.min() - 3 * bandwidth, low - reach)
    stop = min(values.max() + 3 * bandwidth, high + reach)
    counts, edges = np.histogram(values, 4 * points, (start, stop))
    centres = (edges[1:] + edges[:-1]) / 2
    offsets = np.arange(1 - len(counts), len(counts)) * (edges[1] - edges[0])
    weights = np.exp(-0.5 * (offsets / bandwidth) ** 2)
    height = np.convolve(counts, weights / weights.sum(), "valid") / (edges[1] - edges[0])
    return centres[2::4], height[2::4] / len(values)


def plain(text: object) -> str:
    """A user's name or value, to be drawn letter for letter."""
    return str(text).replace("$", r"\$")


def typeset(label: object) -> str:
    """A user's label: its $mathematics$ is typeset if it can be, and else drawn as typed."""
    text = str(label)
    dollars = len(re.findall(r"(?<!\\)\$", text))
    if dollars and dollars % 2 == 0 and all(map(_is_mathtext, text.split("\n"))):
        return text
    return plain(text)


@cache
def _is_mathtext(line: str) -> bool:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(line)
    except (ValueError, RecursionError):
        return False
    return True


def save(figure: Figure, stem: str | Path, formats: Sequence[str] = ("png", "pdf")) -> list[Path]:
    """Write STEM.png and STEM.pdf, making the folder if need be."""
    paths = [Path(f"{stem}.{suffix}") for suffix in formats]
    for path, contents in zip(paths, render(figure, formats), strict=True):
        write_atomically(path, contents)
    return paths


@styled
def render(figure: Figure, formats: Sequence[str]) -> list[bytes]:
    """The figure's file in each format."""
    engine, dpi = figure.get_layout_engine(), figure.dpi
    try:
        # savefig would lay the figure out and draw it twice for every format.
        figure.set_dpi(DPI)
        if engine is not None:
            engine.execute(figure)
        figure.set_layout_engine(None)
        return [_encoded(figure, kind) for kind in formats]
    finally:
        figure.set_dpi(dpi)
        figure.set_layout_engine(engine)


def _encoded(figure: Figure, kind: str) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, dpi=DPI, **_SAVING.get(kind, {}))
    return stream.getvalue()
