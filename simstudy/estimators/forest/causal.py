"""The causal forest of Athey, Tibshirani and Wager (2019)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import UsageError, check_choice, check_level, check_number
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.forest.averages import AVERAGES, Effects
from simstudy.estimators.forest.centring import check_nuisance, local_centres
from simstudy.estimators.forest.pointwise import at_points, points_of
from simstudy.estimators.forest.policy import Policy, search_policy
from simstudy.estimators.options import check_bound, check_folds
from simstudy.estimators.targets import arm_indicators, each_target
from simstudy.learners.forest.features import Coding, training_sample
from simstudy.learners.forest.forest import Forest
from simstudy.learners.forest.generalised import grow_generalised
from simstudy.learners.forest.options import check_forest
from simstudy.learners.forest.prediction import SLOPE
from simstudy.learners.forest.variance import bag_variance

TARGETS = ("cate", *AVERAGES, "heterogeneity")


@dataclass(frozen=True)
class CausalForest:
    """A causal forest with local centring and the defaults of grf.

    `outcome` is E[Y | X] and `propensity` is P(A = 1 | X): by default out-of-bag regression
    forests; else a number, a column's name, an array, or a learner to cross-fit over `folds`.

    As an estimator it reports `targets`: by default `ate`, and `cate` if there are points.
    """

    trees: int = 2000
    sample_fraction: float = 0.5
    mtry: int | None = None
    min_node_size: int = 5
    honesty: bool = True
    honesty_fraction: float = 0.5
    prune: bool = True
    alpha: float = 0.05
    imbalance_penalty: float = 0.0
    stabilize_splits: bool = True
    bag_size: int = 2
    equalize_clusters: bool = False
    ignore_clusters: bool = False  # a mistake, for studies of its cost
    tune: bool | str | Sequence[str] = ()
    outcome: Any = None
    propensity: Any = None
    folds: Any = 5
    propensity_bound: float | None = None
    covariates: Sequence[str] | None = None
    targets: Sequence[str] | None = None
    points: Any = None
    level: float = 0.95

    def __post_init__(self) -> None:
        check_forest(self)
        check_nuisance(self.outcome)
        check_nuisance(self.propensity)
        if self.folds is not None:
            check_folds(self.folds)
        if self.propensity_bound is not None:
            check_bound("propensity_bound", self.propensity_bound)
        for option in ("covariates", "targets"):
            if (names := getattr(self, option)) is not None:
                object.__setattr__(self, option, _as_names(names))
        for target in self.targets or ():
            check_choice("target", target, TARGETS)

    def fit(
        self,
        x: Any,
        y: Any = None,
        treatment: Any = None,
        *,
        cluster: Any = None,
        weights: Any = None,
        rng: Generator | int | None = None,
        threads: int | None = None,
    ) -> "CausalFit":
        """`x` is a matrix or named columns. The others are arrays, or names of its columns."""
        roles = {"outcome": y, "treatment": treatment, "cluster": cluster, "weights": weights}
        data = training_sample(x, rng, **roles)
        if self.ignore_clusters:
            data = data.with_roles(cluster=None)
        arm_indicators(data)
        m, e = local_centres(self, Coding(data, self._confounders(data)), threads)
        coding, stream = self._coding(data), data.stream("causal forest")
        y, w = data.outcome - m, data.treatment - e
        options, trees = grow_generalised(self, coding, y, w, stream, threads)
        return CausalFit(options, coding, trees, SLOPE, bag_variance, "cate", m, e)

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data = as_sample(data, rng)
        has_points = self.points is not None or data.context.get("points") is not None
        targets = self.targets or (("cate", "ate") if has_points else ("ate",))
        x = points_of(self._coding(data), self.points) if "cate" in targets else np.empty(0)
        fitted = self.fit(data)

        def result(target: str) -> Estimate:
            if target == "cate":
                return at_points(fitted, x, self.level, with_se=self.bag_size > 1)
            if target == "heterogeneity":
                p_value = float(fitted.calibration().p_value[1])
                return Estimate(target, p_value=p_value, details=fitted)
            return fitted.average_effect(target, level=self.level)

        return each_target(targets, result)

    def _confounders(self, data: Sample) -> tuple[str, ...]:
        supplied = [name for name in (self.outcome, self.propensity) if isinstance(name, str)]
        return tuple(name for name in data.covariates if name not in supplied)

    def _coding(self, data: Sample) -> Coding:
        """The effect varies with `covariates`, though the centring adjusts for all."""
        for role in (data.roles.outcome, data.roles.treatment):
            if role in (self.covariates or ()):
                raise UsageError(f"'{role}' is the outcome or the treatment, and not a covariate.")
        return Coding(data, tuple(self.covariates or self._confounders(data)))


@dataclass(frozen=True, eq=False, repr=False)
class CausalFit(Forest):
    """A fitted causal forest, with each row's E[Y | X] and propensity.

    A `subset` is a mask or row numbers, and should depend on covariates alone.
    """

    outcome_mean: np.ndarray
    propensity: np.ndarray

    @cached_property
    def effects(self) -> Effects:
        options, nuisances = self.options, (self.outcome_mean, self.propensity, self.predict())
        data, bound = self.coding.data, options.propensity_bound
        return Effects.of(data, *nuisances, options.equalize_clusters, bound)

    def scores(self) -> np.ndarray:
        """Each row's doubly robust score."""
        return self.effects.scores()

    def average_effect(
        self, target: str = "ate", subset: Any = None, level: float = 0.95, se: str = "auto"
    ) -> Estimate:
        """The doubly robust `ate`, `att` or `atc`, or the `overlap`-weighted effect."""
        check_level(level)
        result = self.effects.within(subset).average(target, level, se)
        result.details = self
        return result

    def calibration(self, se: str = "hc3", level: float = 0.95) -> Estimate:
        """The coefficients `mean` and `differential`, with one-sided p-values."""
        check_level(level)
        return self.effects.calibration(se, level)

    def best_linear_projection(
        self,
        covariates: str | Sequence[str] = (),
        subset: Any = None,
        se: str = "hc3",
        level: float = 0.95,
    ) -> Estimate:
        """The effect's regression on any columns of the data."""
        check_level(level)
        data, names = self.coding.data, _as_names(covariates)
        rows = slice(None) if subset is None else self.effects.mask(subset)
        columns = dict(zip(data.matrix_names(names), data.matrix(names)[rows].T, strict=True))
        return self.effects.within(subset).projection(columns, se, level)

    def policy_tree(
        self,
        depth: int = 2,
        cost: float = 0.0,
        covariates: str | Sequence[str] | None = None,
        min_leaf: int = 1,
    ) -> Policy:
        """The tree that gains most over treating nobody, when a treatment costs `cost`."""
        check_number("cost", cost)
        data = self.coding.data
        coding = self.coding if covariates is None else Coding(data, _as_names(covariates))
        gains = self.effects.rows.weights * (self.scores() - cost)
        return search_policy(coding, gains, depth, min_leaf, self.trees.threads)


def _as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names if isinstance(names, list | tuple) else [names]))  # type: ignore[list-item]
