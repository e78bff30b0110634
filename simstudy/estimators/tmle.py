"""Targeted maximum likelihood estimation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import UsageError, check_choice
from simstudy.core.sample import as_sample
from simstudy.estimators.fluctuation import FLUCTUATIONS, Scale, target_outcome
from simstudy.estimators.nuisances import USUAL_BOUND, Nuisances, fit_outcome, fit_propensity
from simstudy.estimators.options import check_bound, check_options
from simstudy.estimators.scores import aipw_scores, score_influence
from simstudy.estimators.targets import ArmMeans, population_weights, report
from simstudy.learners.glm import GLM


@dataclass(frozen=True)
class TMLE:
    """TMLE: the plug-in of an outcome regression moved to solve the efficient score equation.

    The inverse propensity enters the `fluctuation` as a weight (`weighted`), as a covariate in
    each arm (`per_arm`), or as one covariate (`single`, for differences only). With `folds` this
    is CV-TMLE. A fitted propensity is bounded at 0.025 unless `propensity_bound` says otherwise.
    """

    outcome: Any = field(default_factory=GLM)
    propensity: Any = field(default_factory=GLM)
    targets: Sequence[str] = ("ate",)
    fluctuation: str = "weighted"
    by_arm: bool | None = None
    folds: Any = None
    propensity_bound: float | None = None
    bound_rule: str = "clip"
    outcome_range: Sequence[float] | None = None
    outcome_bound: float = 0.0005
    se: str = "influence"
    ddof: int = 1
    level: float = 0.95
    se_choices: ClassVar = ("influence", "none")

    def __post_init__(self) -> None:
        check_options(self)
        check_choice("fluctuation", self.fluctuation, FLUCTUATIONS)
        check_bound("outcome_bound", self.outcome_bound)
        untargeted = [name for name in self.targets if name not in ("ate", "att", "atc")]
        if self.fluctuation == "single" and untargeted:
            raise UsageError(
                f"The single fluctuation targets only a difference, not {untargeted[0]}: "
                "use weighted or per_arm."
            )

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data = as_sample(data, rng)
        propensity = fit_propensity(self.propensity, data, self.folds)
        g = propensity.bounded(self.propensity_bound, USUAL_BOUND, self.bound_rule)
        q = fit_outcome(self.outcome, data, self.folds, self.by_arm)
        scale = Scale.of(data, self.outcome_range, self.outcome_bound)

        def means_in(population: str) -> ArmMeans:
            targeted, move = target_outcome(
                data, q.values, g.values, scale, self.fluctuation, population
            )
            means = targeted.dot(population_weights(data, population)) / targeted.shape[1]

            def influence(c: np.ndarray) -> np.ndarray:
                scores = aipw_scores(data, targeted, g.values, population)
                return score_influence(data, scores, means, population, c)

            return ArmMeans(means, influence, Nuisances(q, g, move))

        return report(self, means_in, data)
