"""G-computation: the plug-in of an outcome regression."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.sample import as_sample
from simstudy.estimators.nuisances import Nuisances, fit_outcome, has_sandwich
from simstudy.estimators.options import check_options
from simstudy.estimators.scores import score_means
from simstudy.estimators.targets import ArmMeans, in_population, population_weights, report
from simstudy.learners.glm import GLM


@dataclass(frozen=True)
class GComputation:
    """G-computation: the outcome regression's predictions under each arm, averaged over the rows.

    `se="auto"` is the sandwich, which counts the fitting of the regression, or nothing where the
    learner has none. `se="naive"` takes the fit as known, and is far too small.
    """

    outcome: Any = field(default_factory=GLM)
    targets: Sequence[str] = ("ate",)
    by_arm: bool | None = None
    folds: Any = None
    se: str = "auto"
    ddof: int = 0
    level: float = 0.95
    se_choices: ClassVar = ("auto", "sandwich", "naive", "none")

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data = as_sample(data, rng)
        q = fit_outcome(self.outcome, data, self.folds, self.by_arm)
        sandwich = self.se in ("auto", "sandwich") and has_sandwich(self.se, q)

        def means_in(population: str) -> ArmMeans:
            plain: Any
            means, plain, _ = score_means(
                data, in_population(data, population, q.values), population
            )

            def influence(c: np.ndarray) -> np.ndarray:
                return plain(c) + q.influence(c[:, None] * population_weights(data, population))

            curve = influence if sandwich else plain if self.se == "naive" else None
            return ArmMeans(means, curve, Nuisances(q, None))

        return report(self, means_in, data)
