"""Figures of the laws themselves, and the notation that all the figures share."""

import numpy as np
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from simstudy.core.plotting import DIVERGING, GREY, PAGE_WIDTH, colour, new_figure
from simstudy.core.sample import Sample
from simstudy.dgps.book import Book, BookFamily
from simstudy.dgps.diagnostics import true_influence

LAW = Book()
GRID = np.linspace(0, 1, 1001)
TRUE_MEANS = np.array([LAW.control_mean(GRID), LAW.treated_mean(GRID)])


def arm_panels() -> tuple[Figure, np.ndarray]:
    figure, panels = new_figure(1, 2, size=(PAGE_WIDTH, 3.1), sharey=True)
    for arm, panel in enumerate(panels):
        panel.set(title=f"$a = {arm}$", xlabel="$w$", xlim=(0, 1))
    return figure, panels


def outcome_regression() -> Figure:
    figure, ax = new_figure()
    control, treated = TRUE_MEANS
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.plot(GRID, treated, label=r"$\bar{Q}_0(1, w)$")
    ax.plot(GRID, control, "--", label=r"$\bar{Q}_0(0, w)$")
    ax.plot(GRID, treated - control, "-.", label=r"$\bar{Q}_0(1, w) - \bar{Q}_0(0, w)$")
    ax.set(xlabel="$w$", ylabel="Mean outcome", xlim=(0, 1))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def causal_graph() -> Figure:
    figure, ax = new_figure(size=(4.2, 2.8))
    places = {"W": (0, 0), "A": (1.5, 1), "Y(0)": (1.5, 0), "Y(1)": (1.5, -1), "Y": (3, 0)}
    for name, place in places.items():
        hidden = name in ("Y(0)", "Y(1)")
        ax.scatter(
            *place,
            s=1150,
            facecolor="white" if hidden else "#DDEBF4",
            edgecolor=colour(0),
            linestyle="--" if hidden else "-",
        )
        ax.text(*place, f"${name}$", ha="center", va="center", fontsize=11)
    arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 19, "shrinkB": 19}
    for middle in ("A", "Y(0)", "Y(1)"):
        ax.annotate("", places[middle], places["W"], arrowprops=arrow)
        ax.annotate("", places["Y"], places[middle], arrowprops=arrow)
    ax.set(xlim=(-0.4, 3.4), ylim=(-1.35, 1.35))
    ax.set_axis_off()
    return figure


def family() -> Figure:
    def effect(h: float) -> float:
        return BookFamily(h).truth()["ate"]

    figure, ax = new_figure()
    h = np.linspace(-1, 1, 101)
    value, slope = effect(0), (effect(1e-5) - effect(-1e-5)) / 2e-5
    ax.plot(h, [effect(step) for step in h], label=r"$\Psi(\Pi_h)$")
    near = np.array([-0.35, 0.35])
    ax.plot(near, value + slope * near, "--", label=f"Tangent at 0, of slope {slope:.3f}")
    ax.plot(0, value, "o", color="black")
    ax.set(xlabel="$h$", ylabel=r"$\Psi(\Pi_h)$", xlim=(-1, 1))
    ax.legend(loc="upper left")
    return figure


def influence_curve() -> Figure:
    figure, panels = arm_panels()
    w, y = np.meshgrid(GRID[::2], GRID[::20])
    curves = []
    for arm in (0, 1):
        points = Sample({"W": w.ravel(), "A": np.full(w.size, arm), "Y": y.ravel()})
        curves.append(true_influence(points.bound(b"", LAW), LAW.truth())["ate"].reshape(w.shape))
    scale = CenteredNorm(halfrange=np.abs(curves).max())
    for panel, curve in zip(panels, curves, strict=True):
        options = {"cmap": DIVERGING, "norm": scale, "interpolation": "bilinear"}
        heat = panel.imshow(curve, origin="lower", extent=(0, 1, 0, 1), aspect="auto", **options)
        lines = panel.contour(w, y, curve, np.arange(-3, 4), colors="black", linewidths=0.5)
        panel.clabel(lines, fontsize=7)
    panels[0].set_ylabel("$y$")
    figure.colorbar(heat, ax=panels, label="$D^*(P_0)(w, a, y)$")
    return figure
