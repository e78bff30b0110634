"""A fitted forest: its estimates and their variance, its weights, and a look at its trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.core.columns import frozen
from simstudy.core.errors import UsageError, check_count, check_level
from simstudy.core.estimate import Estimate
from simstudy.learners.forest.features import Coding
from simstudy.learners.forest.outline import Leaf, Split
from simstudy.learners.forest.prediction import Prediction, average_moments, debiased_errors
from simstudy.learners.forest.rule import INHERIT
from simstudy.learners.forest.trees import Trees

_IMPORTANCE_DEPTH = 4
_DEEPEST_OUTLINE = 100


@dataclass(frozen=True, eq=False)
class Forest:
    """`options` are those used, after any tuning.

    Points are named columns or a matrix. Without them a method takes the training rows, each
    from the trees that did not draw it. Where no tree is of use the answer is NaN.
    """

    options: Any
    coding: Coding
    trees: Trees
    prediction: Prediction
    variance: Callable[[Trees, np.ndarray, np.ndarray], np.ndarray]
    target: str

    def __repr__(self) -> str:
        rows, features = self.trees.plan.features.x.shape
        name = type(self.options).__name__
        return f"<{name} of {len(self.trees):,} trees on {rows:,} rows and {features} features>"

    def predict(self, points: Any = None) -> np.ndarray:
        if points is None:
            return self._out_of_bag
        return self.predict_matrix(self.coding.matrix(points))

    def predict_matrix(self, x: np.ndarray | None, units: np.ndarray | None = None) -> np.ndarray:
        """At coded points, each kept from the trees that drew its unit (-1 for none)."""
        return self.trees.over_points(lambda table, _: self._solve(table)[0], x, units)

    def estimate(self, points: Any = None, level: float = 0.95) -> Estimate:
        """The predictions with their standard errors and pointwise intervals."""
        check_level(level)

        def with_variance(table: np.ndarray, _: slice) -> np.ndarray:
            estimates, gradient = self._solve(table)
            return np.array([estimates, self.variance(self.trees, table, gradient)])

        estimates, variances = self.trees.over_points(with_variance, self._matrix(points))
        result = Estimate(self.target, estimates, np.sqrt(variances), details=self)
        result.lower, result.upper = result.interval(level)
        return result

    def forest_weights(self, points: Any = None) -> Any:
        """A sparse (points, training rows) matrix: how much each row counts in each estimate."""
        from scipy.sparse import csr_array, diags_array, vstack

        plan = self.trees.plan
        if plan.unsupported == INHERIT:
            raise UsageError("Wager and Athey's forests average trees, and have no forest weights.")
        members = self.trees.members(range(len(self.trees)))
        rows, leaves = map(np.concatenate, zip(*members, strict=True))
        shares = plan.labels[2, rows] / np.bincount(leaves)[leaves]
        shape = (len(self.trees.values), len(plan.features.x))
        by_leaf = csr_array((shares, (leaves, rows)), shape)

        def weigh(table: np.ndarray, _: slice) -> Any:
            starts = np.arange(table.shape[1] + 1) * len(table)
            visits = (np.ones(table.size), table.T.ravel(), starts)
            sums = csr_array(visits, (table.shape[1], shape[0])) @ by_leaf
            totals = sums.sum(axis=1)
            return diags_array(1 / np.where(totals > 0, totals, 1)) @ sums

        return vstack(self.trees.by_block(weigh, self._matrix(points)), format="csr")

    def out_of_bag_error(self) -> float:
        """The mean squared residual, less the part that more trees would remove."""
        return out_of_bag_error(self.trees)

    def split_counts(self, depth: int = _IMPORTANCE_DEPTH) -> np.ndarray:
        """(depth, features): how often each feature is split on at each depth."""
        counts = np.zeros((depth, len(self.trees.plan.features.bits)), np.int64)
        roots = level = self.trees.starts[:-1]
        for row in counts:
            nodes = self.trees.nodes[level]
            splits = nodes["feature"] >= 0
            row[:] = np.bincount(nodes["feature"][splits], minlength=len(row))
            lefts, roots = (roots + nodes["child"])[splits], np.tile(roots[splits], 2)
            level = np.append(lefts, lefts + 1)
        return counts

    def importance(self) -> dict[str, float]:
        """Each feature's share of the splits near the roots."""
        values = importance(self.split_counts()).tolist()
        return dict(zip(self.coding.names, values, strict=False))

    def tree(self, index: int = 0, depth: int = 3) -> Split | Leaf:
        """One tree. A branch that goes on below `depth` is shown by its estimation rows' fit."""
        check_count("The tree's index", index, 0, len(self.trees) - 1)
        check_count("depth", depth, 0, _DEEPEST_OUTLINE)
        plan, nodes, names = self.trees.plan, self.trees.tree(index), self.coding.names

        def outline(at: int, rows: np.ndarray, room: int) -> Split | Leaf:
            threshold, feature, child = nodes[at].item()
            if feature >= 0 and room:
                left = plan.features.x[rows, feature] <= threshold
                below = (
                    outline(child + side, rows[left != side], room - 1) for side in (False, True)
                )
                return Split(feature, names[feature], threshold, *below)
            if feature < 0:
                value = self.prediction.solve(self.trees.values[[child]].T)[0].item()
            else:
                value = plan.prediction.solve(plan.terms[rows].sum(axis=0)[:, None])[0].item()
            text = "no estimate" if np.isnan(value) else f"{self.target} {value:.3g}"
            return Leaf(len(rows), value, text + ("" if feature < 0 else ", subtree"))

        rows, _ = next(self.trees.members(range(index, index + 1)))
        return outline(0, rows, depth)

    @cached_property
    def _out_of_bag(self) -> np.ndarray:
        return frozen(self.predict_matrix(None))

    def _matrix(self, points: Any) -> np.ndarray | None:
        return None if points is None else self.coding.matrix(points)

    def _solve(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.prediction.solve(average_moments(table, self.trees.values)[0])


def importance(split_counts: np.ndarray) -> np.ndarray:
    """The features' shares of the splits at each depth, averaged with weights 1 / depth^2."""
    shares = split_counts / np.maximum(split_counts.sum(axis=1, keepdims=True), 1)
    return np.average(shares, axis=0, weights=np.arange(1.0, len(shares) + 1) ** -2)


def out_of_bag_error(trees: Trees) -> float:
    """NaN if no row has enough trees."""
    y, w, weight = trees.plan.labels
    errors = trees.over_points(
        lambda table, rows: debiased_errors(table, trees.values, y[rows], w[rows])[0]
    )
    known = np.isfinite(errors) & (weight > 0)
    return float(np.average(errors[known], weights=weight[known])) if known.any() else np.nan
