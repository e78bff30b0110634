"""Pictures of one tree, of a policy, and of effects by a covariate."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.core.columns import is_text
from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_count
from simstudy.core.plotting import GREY, colour, figure_and_axes, plain, styled
from simstudy.estimators.forest.causal import CausalFit
from simstudy.estimators.forest.policy import Policy
from simstudy.learners.forest.forest import Forest
from simstudy.learners.forest.outline import Leaf, Split

MOST_LEAVES = 64
_MOST_GROUPS = 50


@styled
def plot_tree(tree: Split | Leaf | Policy | Forest, ax: Axes | None = None) -> Figure:
    """A policy, `forest.tree(index, depth)`, or the top of a forest's first tree."""
    is_policy = isinstance(tree, Policy)
    root = (
        tree.root if isinstance(tree, Policy) else tree.tree() if isinstance(tree, Forest) else tree
    )
    leaves, depth = _extent(root)
    if leaves > MOST_LEAVES:
        raise UsageError(f"{leaves} leaves are more than the {MOST_LEAVES} that can be drawn.")
    figure, panel = figure_and_axes(ax, size=(max(3.0, 1.05 * leaves), 0.9 * depth + 0.9))

    def box(x: float, level: int, text: str, fill: str, edge: str) -> None:
        style = {
            "boxstyle": "round,pad=0.4",
            "facecolor": fill,
            "edgecolor": edge,
            "linewidth": 0.8,
        }
        panel.text(x, -level, plain(text), ha="center", va="center", fontsize=8, bbox=style)

    def draw(node: Split | Leaf, first: int, level: int) -> float:
        if isinstance(node, Leaf):
            hue = colour(int(node.value) - 1) if is_policy and node.value else colour(0)
            hue = GREY if is_policy and not node.value else hue
            text = str(node).replace(" (", "\n(").replace(", ", ",\n")
            box(first, level, text, _tint(hue), hue)
            return first
        left = draw(node.left, first, level + 1)
        right = draw(node.right, first + _extent(node.left)[0], level + 1)
        middle = (left + right) / 2
        for x, answer in ((left, "yes"), (right, "no")):
            panel.plot([middle, x], [-level, -level - 1], color=GREY, linewidth=0.8)
            if level == 0:
                backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                panel.text((middle + x) / 2, -0.5, answer, ha="center", va="center", bbox=backing)
        box(middle, level, f"{node.name} ≤ {node.threshold:.4g}", "white", GREY)
        return middle

    draw(root, 0, 0)
    panel.set(xlim=(-0.55, leaves - 0.45), ylim=(-depth - 0.45, 0.35))
    panel.set_axis_off()
    return figure


@styled
def plot_effects(fit: CausalFit, covariate: str, groups: int = 5, ax: Axes | None = None) -> Figure:
    """Out-of-bag effects against a covariate, with doubly robust averages in its `groups`.

    The forest shrinks its effects towards their mean; the averages, with 95% intervals, do not.
    """
    check_count("groups", groups, 1, _MOST_GROUPS)
    data = fit.coding.data
    if covariate not in data and covariate in fit.coding.names:
        values = fit.trees.plan.features.x[:, fit.coding.names.index(covariate)]
    else:
        check_choice("covariate", covariate, [name for name in data if data[name].ndim == 1])
        values = data[covariate]
    levels, group = np.unique(values, return_inverse=True)
    figure, panel = figure_and_axes(ax)
    if is_text(values) or len(levels) <= max(groups, 10):
        if len(levels) > _MOST_GROUPS:
            raise UsageError(f"'{covariate}' has more than {_MOST_GROUPS} categories.")
        centres = np.arange(len(levels), dtype=float)
        x = group + data.stream("jitter").uniform(-0.25, 0.25, len(group))
        names = [plain(level) if is_text(values) else f"{level:g}" for level in levels]
        panel.set_xticks(centres, names)
    else:
        x = values.astype(float)
        edges = np.quantile(x, np.arange(1, groups) / groups)
        group = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
        centres = np.bincount(group, x) / np.bincount(group)
    dots: dict[str, Any] = {"s": 6, "linewidths": 0, "alpha": min(0.7, 15 / len(x) ** 0.5)}
    panel.scatter(x, fit.predict(), color=colour(0), rasterized=True, **dots)
    panel.scatter([], [], s=10, color=colour(0), label="Out-of-bag effect")
    means, margins = np.array([_average(fit, group == g) for g in range(len(centres))]).T
    panel.errorbar(centres, means, margins, fmt="o", color=colour(1), label="Group average, 95% CI")
    panel.axhline(fit.average_effect().estimate, color=GREY, linestyle="--", label="Average effect")
    panel.set(xlabel=plain(covariate), ylabel="Effect of treatment")
    panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1)
    return figure


def _average(fit: CausalFit, rows: np.ndarray) -> tuple[float, float]:
    try:
        result = fit.average_effect(subset=rows)
    except NotEstimable:
        return np.nan, np.nan
    return result.estimate, result.upper - result.estimate


def _extent(node: Split | Leaf) -> tuple[int, int]:
    """The number of leaves, and the depth."""
    if isinstance(node, Leaf):
        return 1, 0
    left, right = _extent(node.left), _extent(node.right)
    return left[0] + right[0], 1 + max(left[1], right[1])


def _tint(hue: str) -> str:
    from matplotlib.colors import to_hex, to_rgb

    return to_hex(tuple(0.85 + 0.15 * part for part in to_rgb(hue)))  # type: ignore[arg-type]
