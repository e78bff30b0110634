"""Figures of the estimators' laws, from the stored rows."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from simstudy.analysis.plots.distributions import draw_quantiles
from simstudy.analysis.summary import summarize
from simstudy.core.plotting import (
    DASHES,
    GREY,
    MARKERS,
    PAGE_WIDTH,
    colour,
    kernel_density,
    new_figure,
)

SIZE = 1000
OWN_SE = r"$\sqrt{n / v_n}\;(\psi_n - \psi_0)$"
EMPIRICAL_SE = r"$(\psi_n - \psi_0)\,/\,\mathrm{sd}(\psi_n)$"


class Replications:
    def __init__(self, rows: pl.DataFrame, labels: dict[str, str]) -> None:
        error = pl.col("estimate") - pl.col("truth")
        self.rows, self.labels = rows.filter(status="ok").with_columns(error=error), labels

    def z(self, name: str, empirical: bool = False) -> np.ndarray:
        """The errors at the book's sample size, over their own or the empirical standard error."""
        rows = self.rows.filter(estimator=name, n=SIZE)
        return (rows["error"] / (rows["error"].std() if empirical else rows["se"])).to_numpy()

    def densities(self, *names: str, empirical: str | None = None) -> Figure:
        figure, ax = new_figure(size=(5.6, 3.5))
        remark = {empirical: ", by empirical SE"}
        _densities(
            ax, {self.labels[x] + remark.get(x, ""): self.z(x, x == empirical) for x in names}
        )
        ax.set(xlabel=OWN_SE, ylabel="Density")
        figure.legend(loc="outside upper center", ncols=2)
        return figure

    def both_scales(self, *names: str) -> Figure:
        figure, panels = new_figure(1, 2, size=(PAGE_WIDTH, 3.2))
        for panel, empirical in zip(panels, (True, False), strict=True):
            _densities(panel, {self.labels[name]: self.z(name, empirical) for name in names})
        panels[0].set(
            title="By the empirical standard error", xlabel=EMPIRICAL_SE, ylabel="Density"
        )
        panels[1].set(title="By the estimated standard error", xlabel=OWN_SE)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
        return figure

    def quantiles(self, *names: str) -> Figure:
        figure, ax = new_figure(size=(5.0, 3.8))
        draw_quantiles(ax, dict(enumerate(map(self.z, names))), ndtri)
        for index, name in enumerate(names):
            ax.plot([], [], MARKERS[index], color=colour(index), label=self.labels[name])
        ax.set(xlabel="Standard normal quantile", ylabel=f"Quantile of {OWN_SE}")
        ax.legend(loc="upper left")
        return figure

    def root_n_bias(self, *names: str) -> Figure:
        figure, ax = new_figure(size=(5.6, 3.8))
        sizes = self.rows["n"].unique().sort().to_numpy()
        ax.axhline(0, color=GREY, linewidth=0.6)
        for index, name in enumerate(names):
            rows = self.rows.filter(estimator=name)
            shift = 0.03 * (np.ptp(sizes) or SIZE) * (2 * index - len(names) + 1)
            n = rows["n"].to_numpy()
            spread = np.sin(rows["replication"].to_numpy()) * shift / 2
            style = {"color": colour(index), "alpha": 0.12, "markersize": 3, "markeredgewidth": 0}
            ax.plot(n + shift + spread, n**0.5 * rows["error"].to_numpy(), ".", **style)
            bias = summarize(rows.drop("error"), measures=["root_n_bias"]).sort("n")
            ax.errorbar(
                *(bias["n"] + shift, bias["value"], 2 * bias["mcse"]),
                fmt=MARKERS[index] + DASHES[index],
                color=colour(index),
                ecolor="black",
                elinewidth=0.7,
                capsize=5,
                capthick=0.7,
                markersize=3,
                label=self.labels[name],
            )
        ax.set(xticks=sizes, xlabel="Sample size $n$", ylabel=r"$\sqrt{n}\,(\psi_n - \psi_0)$")
        figure.legend(loc="outside upper center", ncols=2)
        return figure


def _densities(ax: Axes, samples: dict[str, np.ndarray]) -> None:
    for index, (label, values) in enumerate(samples.items()):
        x, height = kernel_density(values)
        ax.plot(x, height, DASHES[index], color=colour(index), label=label)
        ax.fill_between(x, height, color=colour(index), alpha=0.1, linewidth=0)
        ax.axvline(values.mean(), color=colour(index), linewidth=2.5, alpha=0.5)
    x = np.linspace(-4, 4, 201)
    normal = np.exp(-x * x / 2) / np.sqrt(2 * np.pi)
    ax.plot(x, normal, color=GREY, linewidth=1, label="Standard normal", zorder=1)
    ax.set_ylim(bottom=0)
