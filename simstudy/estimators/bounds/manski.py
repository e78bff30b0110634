"""Manski's worst-case bounds on the average effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.bounds.interval import Bounds, bounds_result, imbens_manski
from simstudy.estimators.difference import DifferenceInMeans
from simstudy.estimators.fluctuation import Scale
from simstudy.estimators.inference import standard_error
from simstudy.estimators.options import check_options
from simstudy.estimators.targets import arm_indicators


@dataclass(frozen=True)
class Manski:
    """Manski's bounds: each unseen potential outcome is put at an end of the outcome's range.

    `outcome_range` is the range that is known in advance; a binary outcome needs none. The
    `assumption` `mtr` is that treatment never lowers the outcome; `mts` is that the treated have
    the higher mean of each potential outcome; `mts_mtr` is both.
    """

    outcome_range: Sequence[float] | None = None
    assumption: str = "none"
    level: float = 0.95

    def __post_init__(self) -> None:
        check_options(self)
        check_choice("assumption", self.assumption, ("none", "mtr", "mts", "mts_mtr"))

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        low, high = known_range(data, self.outcome_range)
        worst = np.where(data.treatment == 1, data.outcome - high, low - data.outcome)
        lower = data.weights @ worst / data.n_rows
        upper = lower + (high - low)
        se = standard_error(data.weights * (worst - lower), data.clusters)
        bounds = Bounds(lower, upper, se, se)
        if "mtr" in self.assumption:
            bounds = bounds._replace(lower=0.0, se_lower=0.0)
        if "mts" in self.assumption:
            crude = DifferenceInMeans()(data)
            bounds = bounds._replace(upper=crude.estimate, se_upper=crude.se)
            if self.assumption == "mts_mtr" and crude.estimate < 0:
                raise NotEstimable("the treated have the lower mean, which contradicts mts_mtr")
        return bounds_result("ate", bounds, imbens_manski(bounds, self.level))


def known_range(data: Sample, outcome_range: Sequence[float] | None) -> tuple[float, float]:
    """The least and greatest outcome possible, checked against the sample."""
    arm_indicators(data)
    if outcome_range is None and ((data.outcome != 0) & (data.outcome != 1)).any():
        raise UsageError(
            f"'{data.roles.outcome}' is not binary, so bounds need outcome_range=[low, high]: "
            "the values that it can take, which the sample's own range does not give."
        )
    scale = Scale.of(data, outcome_range or (0.0, 1.0))
    return scale.low, scale.low + scale.span
