"""Lee's trimming bounds for a trial whose outcome is seen only in a selected group."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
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
        selected = (
            _is_seen(data[response]) if self.selection is None else data.binary(self.selection) == 1
        )
        y = fill_unseen(data, [response], selected).numbers(response)
        arms = [_Arm(data, (treated == arm), selected) for arm in (0, 1)]
        swapped = arms[1].rate < arms[0].rate
        kept, trimmed = arms[::-1] if swapped else arms

        baseline = kept.shares @ y[kept.rows] / kept.rate
        count = len(kept.rows)
        residuals = (y[kept.rows] - baseline) * math.sqrt(count / (count - 1))
        outcomes = y[trimmed.rows]
        order = np.argsort(outcomes)

        def end(sign: int) -> tuple[float, float]:
            """Keep the lowest outcomes, or the highest. Trimming is by mass, so ties do no harm."""
            mass = np.cumsum(trimmed.shares[order[::sign]])
            last = min(int(np.searchsorted(mass, kept.rate * (1 - 1e-11))), len(mass) - 1)
            cut = outcomes[order[::sign][last]]
            beyond = sign * np.minimum(sign * (outcomes - cut), 0)
            shift = trimmed.shares @ beyond / kept.rate
            influence = (kept.weights - trimmed.weights) * shift
            influence[trimmed.rows] += trimmed.shares * beyond / kept.rate
            influence[kept.rows] -= kept.shares * (shift + residuals) / kept.rate
            se = len(y) * standard_error(influence, data.clusters, centred=False)
            return cut + shift - baseline, se

        (lower, se_lower), (upper, se_upper) = end(1), end(-1)
        bounds = Bounds(lower, upper, se_lower, se_upper)
        bounds = bounds.negated() if swapped else bounds
        result = bounds_result(self.target, bounds, imbens_manski(bounds, self.level))
        result.extras = {**(result.extras or {}), "trimmed_share": 1 - kept.rate / trimmed.rate}
        return result


class _Arm:
    """`weights` sum to 1 over the arm. Its selected `rows` have the `shares` that sum to `rate`."""

    def __init__(self, data: Sample, member: np.ndarray, selected: np.ndarray) -> None:
        self.rows = np.flatnonzero(member & selected & (data.weights > 0))
        if len(self.rows) < 2:
            raise NotEstimable("an arm has fewer than two selected rows", stage="data")
        self.weights = member * data.weights
        self.weights /= self.weights.sum()
        self.shares = self.weights[self.rows]
        self.rate = float(self.shares.sum())


def _is_seen(values: np.ndarray) -> np.ndarray:
    if values.dtype == object:
        return np.array([value is not None and value == value for value in values])
    return values == values
