"""Pictures of a DNN fit. Each takes an estimator's result, or its `details`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from simstudy.core import plotting
from simstudy.core.errors import UsageError, check_choice
from simstudy.core.estimate import Estimate
from simstudy.estimators.dnn.fit import LocalFit

_MOST_GREY_ROWS = 5000


@plotting.styled
def plot_weights(result: Any, point: int = 0, covariates: list[str] | None = None) -> Figure:
    """The weights at one point: by rank, and over one or two `covariates` (the first two)."""
    fit = _fit_of(result)
    near = fit.neighbourhood(point)
    shown = [_position(fit, name) for name in covariates or fit.space.names[:2]]
    if len(shown) > 2:
        raise UsageError(f"Weights are drawn over one or two covariates, not {len(shown)}.")
    mass = np.cumsum(np.abs(near.weights))
    count = int(np.searchsorted(mass, 0.999 * mass[-1])) + 1
    weights, rows = near.weights[:count], near.rows[:count]

    figure, (by_rank, in_space) = plotting.new_figure(1, 2)
    by_rank.stairs(weights, np.arange(count + 1) + 0.5, fill=True)
    by_rank.axhline(0, color=plotting.GREY, linewidth=0.6)
    by_rank.set(xlabel="Rank by distance", ylabel="Weight")
    by_rank.set_title(f"s = {fit.s}, effective sample size {near.n_eff:.1f}")

    across = fit.space.columns[shown[0]]
    in_space.set(xlabel=plotting.plain(fit.space.names[shown[0]]), title="Around the target")
    if len(shown) == 1:
        in_space.axvline(near.point[shown[0]], color=plotting.colour(1), label="Target")
        in_space.scatter(across[rows], weights, s=12)
        in_space.set_ylabel("Weight")
        in_space.legend()
        return figure
    up = fit.space.columns[shown[1]]
    others = near.rows[count : count + min(2 * count, _MOST_GREY_ROWS)]
    in_space.scatter(across[others], up[others], s=4, color="#D0D0D0", linewidths=0)
    signed, top = bool(weights.min() < 0), weights.max()
    dots = in_space.scatter(
        across[rows][::-1],
        up[rows][::-1],
        c=weights[::-1],
        s=6 + 60 * np.abs(weights[::-1]) / top,
        cmap=plotting.DIVERGING if signed else plotting.SEQUENTIAL,
        norm=Normalize(-top if signed else 0, top),
        edgecolors=plotting.GREY,
        linewidths=0.3,
    )
    in_space.plot(*(near.point[j] for j in shown), "+", color="black", markersize=10)
    in_space.set_ylabel(plotting.plain(fit.space.names[shown[1]]))
    figure.colorbar(dots, ax=in_space, label="Weight")
    return figure


@plotting.styled
def plot_curve(
    result: Any,
    along: str | None = None,
    values: Any = None,
    point: int = 0,
    truth: Callable[[np.ndarray], Any] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The estimate and its pointwise band along one covariate, the others staying at `point`.

    `values` default to the covariate's middle 95%. `truth` maps them to the true curve.
    """
    fit = _fit_of(result)
    position = _position(fit, along or fit.space.names[0])
    if values is None:
        low, high = np.quantile(fit.space.columns[position], [0.025, 0.975])
        values = np.linspace(low, high, 100)
    grid = np.sort(np.ravel(values))
    points = np.tile(fit.neighbourhood(point).point, (len(grid), 1))
    points[:, position] = grid
    curves = fit.at(points).results()
    if isinstance(result, Estimate):
        curves = [curve for curve in curves if curve.target == result.target]

    figure, ax = plotting.figure_and_axes(ax)
    for index, curve in enumerate(curves):
        colour = plotting.colour(index)
        label = plotting.plain(curve.target) if len(curves) > 1 else "Estimate"
        ax.plot(grid, curve.estimate, color=colour, label=label)
        if curve.lower is not None:
            band = f"{100 * fit.level:g}% pointwise band" if index == len(curves) - 1 else None
            ax.fill_between(grid, curve.lower, curve.upper, fc=colour, alpha=0.2, label=band)
    if truth is not None:
        ax.plot(grid, np.broadcast_to(truth(grid), grid.shape), "--", color="black", label="Truth")
    target = curves[0].target if len(curves) == 1 else curves[0].target.partition("_")[0]
    ax.set(xlabel=plotting.plain(fit.space.names[position]), ylabel=plotting.plain(target))
    ax.legend()
    return figure


def _fit_of(result: Any) -> LocalFit:
    first = result[0] if isinstance(result, list) and result else result
    fit = getattr(first, "details", first)
    if not isinstance(fit, LocalFit):
        raise UsageError(f"Expected a DNN estimator's result, not {type(result).__name__}.")
    return fit


def _position(fit: LocalFit, name: str) -> int:
    check_choice("covariate", name, fit.space.names)
    return fit.space.names.index(name)
