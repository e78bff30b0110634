"""The baseline of Wager and Athey (2018): a difference of nearest neighbours' means."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_count
from simstudy.core.estimate import Estimate
from simstudy.core.sample import as_sample
from simstudy.estimators.forest.pointwise import points_of
from simstudy.estimators.options import check_options
from simstudy.estimators.points import positions
from simstudy.estimators.targets import arm_indicators
from simstudy.learners.forest.features import Coding


@dataclass(frozen=True)
class NeighbourEffect:
    """The effect at each point from its `k` Euclidean neighbours in each arm, unscaled.

    The interval is Student's on 2 k - 2 degrees of freedom. The paper's is `normal`, and too short.
    """

    k: int = 10
    interval: str = "student"
    points: Any = None
    level: float = 0.95

    def __post_init__(self) -> None:
        check_count("k", self.k, 2, 100_000)
        check_choice("interval", self.interval, ("student", "normal"))
        check_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        from scipy.spatial import KDTree

        data = as_sample(data, rng)
        if data.roles.weights is not None or data.roles.cluster is not None:
            raise UsageError("The nearest-neighbour effect takes independent, unweighted rows.")
        coding = Coding(data, data.covariates)
        points, x = points_of(coding, self.points), coding.matrix(data)

        def neighbours(arm: np.ndarray) -> np.ndarray:
            if arm.sum() < self.k:
                raise NotEstimable(f"an arm has fewer than {self.k} rows")
            return data.outcome[arm][KDTree(x[arm]).query(points, self.k)[1]]

        control, treated = map(neighbours, arm_indicators(data) == 1)
        effect = treated.mean(axis=1) - control.mean(axis=1)
        variance = (treated.var(axis=1, ddof=1) + control.var(axis=1, ddof=1)) / self.k
        df = 2 * self.k - 2 if self.interval == "student" else None
        result = Estimate("cate", effect, np.sqrt(variance), df, extras=positions(points))
        result.lower, result.upper = result.interval(self.level)
        return result
