"""Biased coins, which lean against the imbalance so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.core.compiled import kernel
from simstudy.core.errors import UsageError, check_choice, check_number
from simstudy.core.sample import Sample
from simstudy.designs.assignment import assign_once
from simstudy.designs.blocks import planned_draws, planned_log_weights
from simstudy.designs.factors import Names, categories, check_bins, check_names


class CoinPlan(NamedTuple):
    """`cells` is (n, factors), and numbers the levels of all factors in one sequence."""

    cells: np.ndarray
    weights: np.ndarray
    p: float
    by_variance: bool

    def draws(self, count: int, rng: Generator) -> np.ndarray:
        uniforms = rng.random((count, len(self.cells)))
        return uniforms < self._chances(uniforms)

    def chances(self, assignments: np.ndarray) -> np.ndarray:
        """Each unit's chance of treatment, given the assignments before it."""
        return self._chances(np.where(assignments, -1.0, 2.0))

    def log_weights(self, assignments: np.ndarray) -> np.ndarray:
        chances = self.chances(assignments)
        with np.errstate(divide="ignore"):
            return np.log(np.where(assignments, chances, 1 - chances)).sum(axis=1)

    def _chances(self, uniforms: np.ndarray) -> np.ndarray:
        result = np.empty(uniforms.shape)
        _toss(*self, uniforms, np.empty(self.cells.max(initial=0) + 1), result)
        return result


@dataclass(frozen=True)
class Efron:
    """Efron's coin: the smaller arm gets the next unit with probability `p`."""

    p: float = 2 / 3
    share: ClassVar = 0.5
    assign, draws, log_weights = assign_once, planned_draws, planned_log_weights

    def __post_init__(self) -> None:
        _check_bias(self.p)

    def plan(self, covariates: Sample) -> CoinPlan:
        return CoinPlan(np.zeros((covariates.n_rows, 1), np.intp), np.ones(1), float(self.p), False)


@dataclass(frozen=True)
class Minimisation:
    """Pocock and Simon: the arm that better balances `factors` wins with probability `p`."""

    factors: Names = None
    p: float = 0.8
    weights: Sequence[float] | None = None
    criterion: str = "range"
    bins: int = 2
    share: ClassVar = 0.5
    assign, draws, log_weights = assign_once, planned_draws, planned_log_weights

    def __post_init__(self) -> None:
        _check_bias(self.p)
        check_bins(self.bins)
        check_choice("criterion", self.criterion, ("range", "variance"))
        object.__setattr__(self, "factors", check_names("factors", self.factors))
        if self.weights is not None:
            listed = isinstance(self.weights, Sequence)
            if not (listed and all(isinstance(w, Real) and 0 < w < np.inf for w in self.weights)):
                raise UsageError(f"weights must list positive numbers, not {self.weights!r}.")
            object.__setattr__(self, "weights", tuple(self.weights))

    def plan(self, covariates: Sample) -> CoinPlan:
        codes = categories(covariates, self.factors, self.bins)
        weights = np.ones(len(codes)) if self.weights is None else np.array(self.weights, float)
        if len(weights) != len(codes):
            raise UsageError(f"Minimisation has {len(weights)} weights for {len(codes)} factors.")
        levels = codes.max(axis=1) + 1
        cells = np.ascontiguousarray(codes.T + (levels.cumsum() - levels))
        return CoinPlan(cells, weights / weights.max(), float(self.p), self.criterion == "variance")


def _check_bias(p: Any) -> None:
    check_number("p", p, 0.5, 1)


@kernel
def _toss(
    cells: np.ndarray,
    weights: np.ndarray,
    p: float,
    by_variance: bool,
    uniforms: np.ndarray,
    excess: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Fill `chances`; a unit is treated if its uniform falls below its chance."""
    for row in range(len(uniforms)):
        for cell in range(len(excess)):
            excess[cell] = 0.0
        for i in range(len(cells)):
            lean = 0.0
            for factor in range(len(weights)):
                gap = excess[cells[i, factor]]
                lean += weights[factor] * (gap if by_variance else min(max(gap, -1.0), 1.0))
            chances[row, i] = 0.5 if abs(lean) < 1e-12 else p if lean < 0 else 1 - p
            move = 1.0 if uniforms[row, i] < chances[row, i] else -1.0
            for factor in range(len(weights)):
                excess[cells[i, factor]] += move
