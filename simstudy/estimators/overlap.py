"""How well the arms' propensities overlap, in numbers and as a plot."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.errors import UsageError, check_choice, check_count
from simstudy.core.estimate import Estimate
from simstudy.core.sample import as_sample
from simstudy.estimators.bootstrap import own_details
from simstudy.estimators.nuisances import USUAL_BOUND, arm_probabilities, fit_propensity
from simstudy.estimators.options import as_propensity, check_bound
from simstudy.estimators.scores import inverse_weights
from simstudy.estimators.targets import POPULATIONS, arm_indicators, within_arm_weights
from simstudy.learners.glm import GLM

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class OverlapSummary:
    """Pairs hold the controls first. `common_support` is None if the arms' ranges do not meet.

    `effective_sizes` are Kish's, for the target's inverse-probability weights without a bound.
    """

    common_support: tuple[float, float] | None
    bound: float
    share_outside: float
    sizes: tuple[int, ...]
    effective_sizes: tuple[float, ...]
    propensities: np.ndarray = field(repr=False, compare=False)
    arm_weights: np.ndarray = field(repr=False, compare=False)


def overlap(
    source: Any,
    propensity: Any = None,
    *,
    bound: float | None = None,
    target: str | None = None,
    folds: Any = None,
) -> OverlapSummary:
    """The overlap in a result of IPW, AIPW, DML or TMLE, or in data under a `propensity` learner.

    `bound` and `target` default to the result's own, else to 0.025 and the ATE.
    """
    if isinstance(source, Estimate):
        if propensity is not None or folds is not None:
            raise UsageError("A result brings its own propensity; to fit another, give the data.")
        used = _probabilities(source)
        fitted, usual, target = used.propensity, used.bound or USUAL_BOUND, target or source.target
    else:
        learner = GLM() if propensity is None else as_propensity(propensity)
        fitted, usual = fit_propensity(learner, as_sample(source), folds), USUAL_BOUND
    bound, target = usual if bound is None else bound, target or "ate"
    check_bound("bound", bound)
    check_choice("target", target, POPULATIONS)
    data, g = fitted.data, fitted.values
    control, treated = members = arm_indicators(data) * data.weights > 0
    low = float(max(g[control].min(), g[treated].min()))
    high = float(min(g[control].max(), g[treated].max()))
    weights = inverse_weights(data, arm_probabilities(g), POPULATIONS[target])
    return OverlapSummary(
        (low, high) if low <= high else None,
        bound,
        float(data.weights @ ((g < bound) | (g > 1 - bound))) / len(g),
        tuple(members.sum(axis=1).tolist()),
        tuple((weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)).tolist()),
        g,
        within_arm_weights(data),
    )


def plot_overlap(
    source: Any, propensity: Any = None, *, bins: int = 40, ax: "Axes | None" = None, **options: Any
) -> "Figure":
    """Mirrored histograms of the unbounded propensity. Takes what `overlap` takes, or gives."""
    from simstudy.core import plotting

    check_count("bins", bins, 1, 1000)
    found = source if isinstance(source, OverlapSummary) else overlap(source, propensity, **options)
    g, edges = found.propensities.clip(0, 1), np.linspace(0, 1, bins + 1)
    with plotting.house_style():
        figure, ax = plotting.figure_and_axes(ax)
        for arm, name, sign in ((1, "Treated", 1), (0, "Controls", -1)):
            shares = np.histogram(g, edges, weights=found.arm_weights[arm])[0] / len(g)
            label = (
                f"{name}: {found.sizes[arm]:,} rows, effective {found.effective_sizes[arm]:,.0f}"
            )
            ax.stairs(sign * shares, edges, fill=True, color=plotting.colour(1 - arm), label=label)
        ax.axhline(0, color="white", linewidth=0.6)
        for edge in (found.bound, 1 - found.bound):
            ax.axvline(edge, color=plotting.GREY, linestyle="--", linewidth=0.8)
        ax.set(xlim=(0, 1), xlabel="Propensity", ylabel="Share of the arm", title=_title(found))
        ax.yaxis.set_major_formatter(lambda share, _: f"{abs(100 * share):.3g}%")
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)
    return figure


def _title(found: OverlapSummary) -> str:
    support = found.common_support
    common = "No common support" if support is None else "Common support [{:.3f}, {:.3f}]"
    outside = f"{found.share_outside:.1%} outside [{found.bound:.3g}, {1 - found.bound:.3g}]"
    return f"{common.format(*support or ())}; {outside}"


def _probabilities(result: Estimate) -> Any:
    details = own_details(result)
    if isinstance(details, list):  # DML's splits
        return _probabilities(details[0])
    if getattr(details, "probabilities", None) is None:
        raise UsageError("This result used no propensity; give the data in its place.")
    return details.probabilities
