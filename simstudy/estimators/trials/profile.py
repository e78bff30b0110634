"""Tests that refit with the treatment's coefficient held fixed, and the intervals they imply."""

import math
from collections.abc import Callable

import numpy as np

from simstudy.core.errors import NotEstimable
from simstudy.estimators.trials.model import TREATMENT
from simstudy.learners.glm.rank import independent_basis
from simstudy.learners.glm.solution import Problem, Solution, inverse_root, read_only
from simstudy.learners.glm.solver import maximise

_CAP = 1e-6  # a risk difference's limit this near to 1 is 1


class Profile:
    """The likelihood as a function of the treatment's coefficient, maximised over the others."""

    def __init__(self, full: Solution) -> None:
        family, columns, y, weights, offset = full.problem
        nuisance = columns[full.kept[full.kept != TREATMENT]]
        if full.basis is not full.problem:  # orthogonalise once, not in every refit
            nuisance = independent_basis(nuisance, weights)[1] @ nuisance
        nuisance /= np.abs(nuisance).max(axis=1, keepdims=True)
        last = read_only(np.concatenate([nuisance, columns[TREATMENT, None]]))
        self.problem = Problem(family, last, y, weights, offset)  # the treatment comes last
        self.estimate = float(full.coefficients[TREATMENT])
        self.maximum = full.log_likelihood
        self._last: np.ndarray | None = None

    def restricted(self, value: float, y: np.ndarray | None = None) -> Solution:
        """The fit with the coefficient held at `value`, to the observed outcomes or to `y`."""
        family, columns, observed, weights, offset = self.problem
        shift = value * columns[-1] + offset if len(offset) else value * columns[-1]
        response, mass = observed if y is None else y, weights if len(weights) else None
        problem = (columns[:-1].T, response, family.name, mass, shift)
        try:
            null = maximise(*problem)
            if not null.converged and y is None and self._last is not None:
                null = maximise(*problem, self._last)  # far out, only a near start will do
        except NotEstimable:
            raise NotEstimable("null_fit_failed", stage="test") from None
        if null.converged and y is None:
            self._last = null.coefficients
        return null

    def statistic(self, test: str, value: float, null: Solution | None = None) -> float:
        """The score, gradient or lr statistic, on the chi-square scale."""
        null = null or self.restricted(value)
        if not null.converged:
            raise NotEstimable("null_fit_failed", stage="test")
        if test == "lr":
            return max(0.0, 2 * (self.maximum - null.log_likelihood))
        slope, variance = self._on_face(null) if null.on_boundary else self._inside(null, value)
        if not math.isfinite(slope * variance):
            raise NotEstimable("null_fit_degenerate", stage="test")
        if test == "score":
            return slope**2 * variance
        return max(0.0, slope * (self.estimate - value))

    def limit(self, excess: Callable[[float], float], step: float, root: Callable) -> float:
        """Where `excess` turns positive, going from the estimate in the direction of `step`.

        `root(excess, inside, outside)` finds the crossing between two values. A risk
        difference's limits stay within 1, although in a tiny sample its estimate need not.
        """
        inside, capped = self.estimate, self.problem.family.name == "identity"
        side = math.copysign(1.0, step)
        known = {inside: -1.0}

        def remembered(value: float) -> float:
            if value not in known:
                try:
                    known[value] = excess(value)
                except NotEstimable as failure:
                    if failure.reason != "null_fit_degenerate":
                        raise
                    known[value] = excess(value + side * 1e-6)  # step off the profile's corner
            return known[value]

        outside = inside + step
        if capped and side * outside < -1 + 1e-3:
            outside = side * (-1 + 1e-3)
        for _ in range(60):
            if capped:  # the allowed fits thin out towards 1, so close in on it by degrees
                gap = 1 - side * inside
                if gap < _CAP:
                    return side
                outside = side * min(side * outside, 1 - gap / 10)
            try:
                if remembered(outside) > 0:
                    crossing = float(root(remembered, inside, outside))
                    return min(max(crossing, -1.0), 1.0) if capped else crossing
                inside, outside = outside, 2 * outside - self.estimate
            except NotEstimable:
                if capped and gap < 1e-3:
                    return side
                outside = (inside + outside) / 2
            if abs(outside - self.estimate) > 2**30 * abs(step):
                break
        raise NotEstimable("inversion_failed", stage="interval")

    def _inside(self, null: Solution, value: float) -> tuple[float, float]:
        """The profile's slope, and the coefficient's variance at the restricted fit."""
        sums = self.problem.sums(np.append(null.coefficients, value))
        return float(sums[-1, -1]), float(inverse_root(sums)[-1, -1]) ** 2

    def _on_face(self, null: Solution) -> tuple[float, float]:
        """The same, where the fit may move only in ways that leave its active rows in place."""
        columns = self.problem.columns
        active = null.active
        held, free = columns[:, active], columns[:, ~active]
        scores, information = null.row_terms(expected=True)[1:]
        score = free @ scores[~active]
        axes, spreads, _ = np.linalg.svd(held, full_matrices=held.shape[1] < len(held))
        moves = axes[:, np.count_nonzero(spreads > 1e-9 * spreads[0]) :]
        if np.abs(moves[-1]).max(initial=0) < 1e-8:
            return math.nan, math.nan
        # Any move that raises the coefficient by 1 has the same slope, as the others are optimal.
        slope = score @ moves @ moves[-1] / (moves[-1] @ moves[-1])
        along = moves.T @ free
        root = inverse_root((along * information[~active]) @ along.T) @ moves[-1]
        return float(slope), float(root @ root)


def inverted(profile: Profile, test: str, critical: float, step: float) -> tuple[float, float]:
    """The values around the estimate whose statistic stays under `critical` squared."""
    from scipy.optimize import brentq

    def excess(value: float) -> float:  # nearly linear, and -1 at the estimate
        return math.sqrt(profile.statistic(test, value)) / critical - 1

    def root(function: Callable, inside: float, outside: float) -> float:
        return brentq(function, inside, outside, xtol=1e-9)

    return profile.limit(excess, -step, root), profile.limit(excess, step, root)
