"""The likelihood-ratio test with its null law drawn from the restricted fit."""

import copy
import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import DataError, NotEstimable
from simstudy.estimators.trials.profile import Profile
from simstudy.learners.glm.solution import NOTHING, Problem, Solution, read_only
from simstudy.learners.glm.solver import maximise

MAX_EXPANDED = 10_000_000


class BootstrapLR:
    """Every hypothesised value sees the same uniforms, so that the test can be inverted."""

    def __init__(self, profile: Profile, draws: int, rng: Generator) -> None:
        self.profile, self.draws, self.seed = copy.copy(profile), draws, rng.integers(2**63)
        self.profile.problem = _expanded(profile.problem)

    def p_value(self, value: float, enough: float = math.inf) -> float:
        """Stops early, with a lower bound, once the p-value is sure to pass `enough`."""
        family, columns, y, _, offset = self.profile.problem
        null = self.profile.restricted(value)
        observed, means = self.profile.statistic("lr", value, null), family.mean(null.index)
        rng, extreme, usable = np.random.default_rng(self.seed), 0, 0
        for _ in range(self.draws):
            drawn = _quantiles(family.name, rng.random(len(y)), means)
            full = maximise(columns.T, drawn, family.name, None, offset if len(offset) else None)
            ratio = 2 * (_supremum(full) - _supremum(self.profile.restricted(value, drawn)))
            usable += not math.isnan(ratio)
            extreme += ratio >= observed - 1e-8
            if (1 + extreme) / (1 + self.draws) > enough:
                return (1 + extreme) / (1 + self.draws)
        if usable < 0.9 * self.draws:
            raise NotEstimable("too_few_replicates", stage="test")
        return (1 + extreme) / (1 + usable)

    def interval(self, level: float, step: float) -> tuple[float, float]:
        size = 1 - level + 1e-12

        def excess(value: float) -> float:
            return 1.0 if self.p_value(value, size) <= size else -1.0

        def root(function: Callable, inside: float, outside: float) -> float:
            while abs(outside - inside) > step / 500:  # far below the bootstrap's own noise
                middle = (inside + outside) / 2
                inside, outside = (inside, middle) if function(middle) > 0 else (middle, outside)
            return outside

        return self.profile.limit(excess, -step, root), self.profile.limit(excess, step, root)


def _supremum(fit: Solution) -> float:
    """A separated fit does not converge, but its likelihood does."""
    return fit.log_likelihood if fit.converged or fit.gain < 1e-7 else math.nan


def _quantiles(family: str, uniforms: np.ndarray, means: np.ndarray) -> np.ndarray:
    if family != "poisson":
        return uniforms < means
    from scipy.stats import poisson

    return np.maximum(poisson.ppf(uniforms, means), 0)


def _expanded(problem: Problem) -> Problem:
    """Frequency weights as repeated rows."""
    family, columns, y, weights, offset = problem
    if not len(weights):
        return problem
    if (weights % 1).any() or weights.sum() > MAX_EXPANDED:
        raise DataError(
            f"The bootstrap needs whole frequency weights that sum to at most {MAX_EXPANDED:,}."
        )
    rows = np.repeat(np.arange(len(y)), weights.astype(np.intp))
    shift = read_only(offset[rows]) if len(offset) else NOTHING
    return Problem(family, read_only(columns[:, rows]), read_only(y[rows]), NOTHING, shift)
