"""The moment E[signal - theta | x] = 0, whose root is a weighted mean."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from simstudy.core.errors import UsageError
from simstudy.core.estimate import Estimate
from simstudy.estimators.dnn import jackknife
from simstudy.estimators.dnn.neighbourhood import Neighbourhood


@dataclass(frozen=True)
class SignalSolution:
    """A weighted mean at one point. `values` are the signal at the neighbourhood's rows."""

    estimate: float
    se: float
    near: Neighbourhood
    values: np.ndarray

    def leave_one_out(self) -> np.ndarray:
        """The estimate without each row, in the sample's order."""
        if self.near.localiser.weighting.jackknife == "none":
            raise UsageError("Leaving rows out needs a jackknife, but jackknife='none'.")
        return jackknife.leave_one_out(self.near, self.values)


@dataclass(slots=True)
class Signal:
    """`values` has a number for each row of the sample."""

    target: str
    values: np.ndarray
    diagnose: Callable[[Neighbourhood], dict[str, float]]
    extras: Mapping[str, str] | None = None
    is_vector = False

    def solve(self, near: Neighbourhood) -> SignalSolution:
        values = self.values[near.rows]
        return SignalSolution(*jackknife.average(near, values), near, values)

    def estimates(self, neighbourhoods: Iterable[Neighbourhood]) -> list[Estimate]:
        estimates, errors = [], []
        for near in neighbourhoods:
            estimate, error = jackknife.average(near, self.values[near.rows])
            estimates.append(estimate)
            errors.append(error)
        se = None if near.localiser.weighting.jackknife == "none" else np.array(errors)
        return [Estimate(self.target, np.array(estimates), se, extras=self.extras)]
