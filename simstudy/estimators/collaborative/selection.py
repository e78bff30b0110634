"""What collaborative TMLE selected, on one sample and across bootstrap resamples."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.errors import UsageError
from simstudy.core.estimate import Estimate
from simstudy.estimators.bootstrap import Draws

_PREFIX = "selected_"


@dataclass(frozen=True)
class SelectionPath:
    """Step k has the first k of `entry_order` in its propensity model; `step` is the chosen one.

    `estimates` and `cv_criterion` have a value for each step, from 0.
    """

    entry_order: tuple[str, ...]
    estimates: np.ndarray
    cv_criterion: np.ndarray
    step: int

    @property
    def selected(self) -> tuple[str, ...]:
        return self.entry_order[: self.step]

    def extras(self) -> dict[str, float]:
        """The step, and 1 or 0 for each covariate; a study averages them over replications."""
        flags = {_PREFIX + name: float(k < self.step) for k, name in enumerate(self.entry_order)}
        return {"step": self.step, **dict(sorted(flags.items()))}

    def table(self) -> Any:
        """A polars frame with a row for each step."""
        import polars as pl

        steps = np.arange(len(self.estimates))
        return pl.DataFrame(
            {
                "step": steps,
                "entered": pl.Series([None, *self.entry_order], dtype=pl.String),
                "estimate": self.estimates,
                "cv_criterion": self.cv_criterion,
                "chosen": steps == self.step,
            }
        )


def selection_frequencies(result: Estimate) -> dict[str, float]:
    """The share of resamples in which each covariate was selected, from `Bootstrap(CTMLE())`."""
    draws = getattr(result, "details", None)
    if not isinstance(draws, Draws) or not isinstance(draws.original, SelectionPath):
        raise UsageError("Selection frequencies need the result of Bootstrap(CTMLE(...)).")
    return {
        name: float(np.mean([(extras or {})[_PREFIX + name] for extras in draws.extras]))
        for name in draws.original.entry_order
    }
