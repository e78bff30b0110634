"""The causal gap: the statistical estimand minus the causal one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from simstudy.core.errors import UsageError, check_choice
from simstudy.estimators.sensitivity.finding import Finding, as_finding


@dataclass(frozen=True)
class CausalGap:
    """The gaps at which the interval, and then the estimate, would reach the `null`.

    For a ratio the gaps are factors, and `share_of_estimate` compares their logarithms.
    """

    critical_gap: float
    gap_to_point: float
    share_of_estimate: float
    null: float
    finding: Finding = field(repr=False)

    def curve(self, gaps: Sequence[float] | None = None) -> Any:
        """A polars frame: the causal estimate and its interval under each assumed gap."""
        import polars as pl

        found = self.finding
        lower, upper = found.limits
        if gaps is None:
            distance = found.value - found.null(self.null)
            margins = [abs(end - found.value) for end in (lower, upper) if np.isfinite(end)]
            reach = np.copysign(abs(distance) + max(margins, default=0.0), distance) or 1.0
            shifts = np.sort(reach * np.linspace(-0.25, 1.25, 61))
        else:
            shifts = np.array([found.working("A gap", gap) for gap in np.ravel(gaps)])
        columns = {
            "gap": shifts,
            "estimate": found.value - shifts,
            "lower": lower - shifts,
            "upper": upper - shifts,
        }
        return pl.DataFrame({name: found.natural(values) for name, values in columns.items()})

    def plot(self, gaps: Sequence[float] | None = None, ax: Any = None) -> Any:
        """The curve as a matplotlib figure, with the critical gap marked."""
        from matplotlib.ticker import LogLocator, NullFormatter

        from simstudy.core.plotting import GREY, colour, figure_and_axes, house_style

        curve = self.curve(gaps).sort("gap")
        gap, estimate, lower, upper = curve.to_numpy().T
        with house_style():
            figure, ax = figure_and_axes(ax)
            ax.plot(gap, estimate, color=colour(0), label="estimate")
            ax.fill_between(gap, lower, upper, color=colour(0), alpha=0.2, lw=0, label="interval")
            ax.axhline(self.null, color=GREY, lw=0.8)
            label = f"critical gap {self.critical_gap:.3g}"
            ax.axvline(self.critical_gap, color=colour(1), ls="--", label=label)
            joint = "minus"
            if self.finding.is_ratio:
                joint = "over"
                ax.set(xscale="log", yscale="log")
                for axis in (ax.xaxis, ax.yaxis):
                    axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
                    axis.set_major_formatter("{x:.3g}")
                    axis.set_minor_formatter(NullFormatter())
            ax.set(
                xlabel=f"Gap: statistical estimand {joint} causal effect", ylabel="Causal effect"
            )
            ax.legend()
        return figure


def causal_gap(
    result: Any,
    interval: Sequence[float] | None = None,
    *,
    se: float | None = None,
    null: float | None = None,
    scale: str | None = None,
    target: str | None = None,
    level: float = 0.95,
) -> CausalGap:
    """The critical causal gap of a fitted result, or of a number with its `interval` or `se`.

    A number's `scale` is `difference` (the default) or `ratio`; a result's target gives its own.
    """
    check_choice("scale", scale or "difference", ("difference", "ratio"))
    measure = "rr" if scale == "ratio" and isinstance(result, Real) else None
    found = as_finding(
        result, interval, se, measure, default="difference", target=target, level=level
    )
    if scale is not None and (scale == "ratio") != found.is_ratio:
        raise UsageError(f"This result's target is not on the {scale} scale.")
    centre = found.null(null)
    critical, whole = found.nearer_limit(centre) - centre, found.value - centre
    share = critical / whole if whole else 0.0
    natural = found.natural
    return CausalGap(natural(critical), natural(whole), share, natural(centre), found)
