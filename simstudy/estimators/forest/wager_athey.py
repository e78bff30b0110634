"""The forests of Wager and Athey (2018), with the infinitesimal jackknife."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.forest.pointwise import at_points, points_of
from simstudy.estimators.targets import arm_indicators
from simstudy.learners.forest.features import Coding, training_sample
from simstudy.learners.forest.forest import Forest
from simstudy.learners.forest.options import check_forest
from simstudy.learners.forest.prediction import MEAN, SLOPE
from simstudy.learners.forest.rule import ALWAYS, EFFECTS, IMPROVES, INHERIT, MEANS, Rule
from simstudy.learners.forest.sampling import Sampling, units_of
from simstudy.learners.forest.trees import Plan
from simstudy.learners.forest.variance import jackknife_variance

_MIN_LEAF = {"double_sample": 2, "propensity": 1, "regression": 5}


@dataclass(frozen=True)
class WagerAtheyForest:
    """The average of honest trees that each draw `subsample` rows or clusters, by default half.

    A `double_sample` tree splits on one half of its draw and estimates the effect on the other.
    A `propensity` tree splits on the treatment alone. A `regression` tree is a double-sample tree
    for the mean outcome. Nothing is centred, so only propensity trees seek out confounding.

    `min_leaf` is the least number of rows of each arm in a leaf. With `leaf_rule="software"` it
    counts splitting rows, and a node splits only if that improves the fit. With `"paper"` it
    counts estimation rows, and a node splits while it can. Each child keeps the share `alpha` of
    the counted rows. A node tries a Poisson(`mtry`) number of features, by default all.
    """

    kind: str = "double_sample"
    trees: int = 2000
    subsample: int | None = None
    min_leaf: int | None = None
    mtry: int | None = None
    alpha: float = 0.0
    leaf_rule: str = "software"
    points: Any = None
    level: float = 0.95

    def __post_init__(self) -> None:
        check_choice("kind of tree", self.kind, _MIN_LEAF)
        check_choice("leaf rule", self.leaf_rule, ("software", "paper"))
        check_forest(self)

    def fit(
        self,
        x: Any,
        y: Any = None,
        treatment: Any = None,
        *,
        cluster: Any = None,
        rng: Generator | int | None = None,
        threads: int | None = None,
    ) -> Forest:
        """`x` is a matrix or named columns. The others are arrays, or names of its columns."""
        data = training_sample(x, rng, outcome=y, treatment=treatment, cluster=cluster)
        if data.roles.weights is not None:
            raise UsageError("Wager and Athey's forests take no weights; CausalForest does.")
        coding, causal = Coding(data, data.covariates), self.kind != "regression"
        ones = np.ones(data.n_rows)
        w = arm_indicators(data)[1] if causal else ones
        labels = np.array([w if self.kind == "propensity" else data.outcome, w, ones])
        in_leaf = SLOPE if causal else MEAN
        terms, key = in_leaf.terms(data.outcome, w, ones), data.stream("Wager-Athey").bytes(16)
        features, sampling = coding.features(), self._sampling(data, w if causal else None)
        plan = Plan(
            features, labels, in_leaf, terms, sampling, self._rule(), INHERIT, self.trees, key
        )
        trees = plan.grow(threads)
        # The forest averages its trees' estimates, and not their moments.
        values = MEAN.terms(in_leaf.solve(trees.values.T)[0], w, np.ones(len(trees.values)))
        values[0] = 0
        trees = replace(trees, values=values)
        return Forest(self, coding, trees, MEAN, jackknife_variance, "cate" if causal else "mean")

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        x = points_of(Coding(data, data.covariates), self.points)
        return at_points(self.fit(data), x, self.level)

    def _sampling(self, data: Sample, arms: np.ndarray | None) -> Sampling:
        units = units_of(data)
        count = int(units.max()) + 1
        size = self.subsample or count // 2
        if size >= count:
            raise NotEstimable(f"a subsample of {size} needs more than {count} independent units")
        return Sampling(units, int(size), None if self.kind == "propensity" else 0.5, arms=arms)

    def _rule(self) -> Rule:
        least, paper = int(self.min_leaf or _MIN_LEAF[self.kind]), self.leaf_rule == "paper"
        return Rule(
            criterion=EFFECTS if self.kind == "double_sample" else MEANS,
            split_if=ALWAYS if paper else IMPROVES,
            mtry=int(self.mtry or 0),
            min_rows=least,
            min_arm=0 if self.kind == "regression" else least,
            alpha=float(self.alpha),
            midpoints=True,
            counts_estimation=paper and self.kind != "propensity",
        )
