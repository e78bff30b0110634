"""Inverse probability weighting."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import check_choice
from simstudy.core.sample import as_sample
from simstudy.estimators.nuisances import Nuisances, fit_propensity, has_sandwich
from simstudy.estimators.options import check_options
from simstudy.estimators.scores import inverse_weights, score_means, through_propensity
from simstudy.estimators.targets import ArmMeans, report
from simstudy.learners.glm import GLM


@dataclass(frozen=True)
class IPW:
    """Inverse probability weighting: each arm's outcomes, reweighted to the whole population.

    The Hajek form rescales each arm's weights to mean 1; Horvitz-Thompson does not. `se="auto"`
    is the sandwich, which counts the fitting of the propensity, or nothing where the learner has
    none. `se="naive"` takes a fitted propensity as known, and is too large for the ATE.
    """

    propensity: Any = field(default_factory=GLM)
    targets: Sequence[str] = ("ate",)
    form: str = "hajek"
    folds: Any = None
    propensity_bound: float | None = None
    bound_rule: str = "clip"
    se: str = "auto"
    ddof: int = 0
    level: float = 0.95
    se_choices: ClassVar = ("auto", "sandwich", "naive", "none")

    def __post_init__(self) -> None:
        check_options(self)
        check_choice("form", self.form, ("hajek", "horvitz_thompson"))

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data = as_sample(data, rng)
        propensity = fit_propensity(self.propensity, data, self.folds)
        g = propensity.bounded(self.propensity_bound, 0.0, self.bound_rule)
        sandwich = self.se in ("auto", "sandwich") and has_sandwich(self.se, propensity)
        y = data.outcome

        def means_in(population: str) -> ArmMeans:
            weights = inverse_weights(data, g.values, population)
            if self.form == "hajek":
                weights *= len(y) / weights.sum(axis=1, keepdims=True)
                means = weights @ y / len(y)
                centres = means[:, None]
                terms = weights * (y - centres)
                plain: Any = terms.T.dot
            else:
                centres, terms = np.zeros((2, 1)), weights * y
                means, plain, _ = score_means(data, terms, population)

            def influence(c: np.ndarray) -> np.ndarray:
                return plain(c) + through_propensity(g, population, terms, c)

            # Either form is the doubly robust estimator with a constant for outcome regression.
            details = Nuisances(None, g, lambda _q, _g: centres)
            curve = influence if sandwich else plain if self.se == "naive" else None
            return ArmMeans(means, curve, details)

        return report(self, means_in, data)
