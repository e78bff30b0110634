"""Lee's trimming bounds for a trial whose outcome is seen only in a selected group."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable
from simstudy.core.estimate import Estimate
from simstudy.core.sample import as_sample
from simstudy.estimators.bounds.interval import Bounds, bounds_result, imbens_manski
from simstudy.estimators.inference import standard_error
from simstudy.estimators.missing import fill_unseen
from simstudy.estimators.options import check_options


@dataclass(frozen=True)
class Lee:
    """Lee's bounds on the effect among those whose outcome would be seen in either arm.

    The treatment is randomised and moves `selection` (1 if the outcome is seen) one way only. With
    `selection=None`, a row is selected if its outcome is not missing. `assignment` and `response`
    name other columns than the sample's treatment and outcome.
    """

    selection: str | None = None
    assignment: str | None = None
    response: str | None = None
    target: str = "always_selected"
    level: float = 0.95

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        response = self.response or data.roles.outcome
        treated = data.binary(self.assignment or data.roles.treatment)
        if self.selection is None:
            selected = (data[response] == data[response]) & np.not_equal(data[response], None)  # type: ignore[call-overload]
        else:
            selected = data.binary(self.selection) == 1
        y = fill_unseen(data, [response], selected).numbers(response)
        arms = np.array([1 - treated, treated]) * data.weights
        if np.count_nonzero(arms * selected, axis=1).min() < 2:
            raise NotEstimable("an arm has fewer than two selected rows", stage="data")
        arms /= arms.mean(axis=1, keepdims=True)
        rates = arms @ selected / len(y)
        swapped = rates[1] < rates[0]
        kept, trimmed = arms[::-1] if swapped else arms

        def lower_end(y: np.ndarray) -> tuple[float, float]:
            value, influence = _lower_bound(y, selected, kept, trimmed)
            return value, standard_error(influence, data.clusters, centred=False)

        (lower, se_lower), (minus_upper, se_upper) = lower_end(y), lower_end(-y)
        bounds = Bounds(lower, -minus_upper, se_lower, se_upper)
        bounds = bounds.negated() if swapped else bounds
        result = bounds_result(self.target, bounds, imbens_manski(bounds, self.level))
        result.extras = {**(result.extras or {}), "trimmed_share": 1 - rates.min() / rates.max()}
        return result


def _lower_bound(
    y: np.ndarray, selected: np.ndarray, kept: np.ndarray, trimmed: np.ndarray
) -> tuple[float, np.ndarray]:
    """The mean of the `trimmed` arm's lowest outcomes, less the `kept` arm's; and its influence.

    Each arm is a vector of row weights with mean 1. Trimming is by mass, so ties do no harm.
    """
    n = len(y)
    rate = kept @ selected / n
    rows = np.flatnonzero(selected & (trimmed > 0))
    rows = rows[np.argsort(y[rows])]
    mass = np.cumsum(trimmed[rows]) / n
    cut = y[rows[min(np.searchsorted(mass, rate * (1 - 1e-11)), len(rows) - 1)]]
    shortfall = selected * np.minimum(y - cut, 0)
    below = trimmed @ shortfall / (n * rate)
    baseline = kept @ (selected * y) / (n * rate)
    count = np.count_nonzero(kept * selected)
    residual = selected * (y - baseline) * math.sqrt(count / (count - 1))
    influence = trimmed * (shortfall - rate * below) - kept * (below * (selected - rate) + residual)
    return cut + below - baseline, influence / rate
