"""Augmented inverse probability weighting, which is also the one-step estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.sample import as_sample
from simstudy.estimators.nuisances import USUAL_BOUND, fit_outcome, fit_propensity, has_sandwich
from simstudy.estimators.options import check_options
from simstudy.estimators.scores import aipw_means, inverse_weights, through_propensity
from simstudy.estimators.targets import ArmMeans, population_weights, report
from simstudy.learners.glm import GLM


@dataclass(frozen=True)
class AIPW:
    """Augmented IPW (one-step): G-computation plus the mean of the efficient influence curve.

    `se="influence"` is right when both nuisances are. `se="sandwich"` also counts the fitting of
    two GLMs, and stays right when one of them is wrong. A fitted propensity is bounded at 0.025
    unless `propensity_bound` says otherwise.
    """

    outcome: Any = field(default_factory=GLM)
    propensity: Any = field(default_factory=GLM)
    targets: Sequence[str] = ("ate",)
    by_arm: bool | None = None
    folds: Any = None
    propensity_bound: float | None = None
    bound_rule: str = "clip"
    se: str = "influence"
    ddof: int = 1
    level: float = 0.95
    se_choices: ClassVar = ("influence", "sandwich", "none")

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data = as_sample(data, rng)
        propensity = fit_propensity(self.propensity, data, self.folds)
        g = propensity.bounded(self.propensity_bound, USUAL_BOUND, self.bound_rule)
        q = fit_outcome(self.outcome, data, self.folds, self.by_arm)
        sandwich = self.se == "sandwich" and has_sandwich(self.se, q, propensity)

        def means_in(population: str) -> ArmMeans:
            means: Any = aipw_means(q, g, population)
            if not sandwich:
                return means
            weights = inverse_weights(data, g.values, population)
            imbalance = population_weights(data, population) - weights
            residuals = weights * (data.outcome - q.values)

            def influence(c: np.ndarray) -> np.ndarray:
                return (
                    means.influence(c)
                    + q.influence(c[:, None] * imbalance)
                    + through_propensity(g, population, residuals, c)
                )

            return means._replace(influence=influence)

        return report(self, means_in, data)
