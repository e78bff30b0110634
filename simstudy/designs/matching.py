"""Designs that know every unit's covariates in advance, and balance their Mahalanobis distance."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.compiled import kernel
from simstudy.core.errors import DataError, UsageError, check_number
from simstudy.core.sample import Sample
from simstudy.designs.assignment import assign_once, check_share
from simstudy.designs.blocks import BlockPlan, planned_draws, planned_log_weights
from simstudy.designs.factors import Names, check_names, whitened
from simstudy.designs.simple import Complete

MAX_MATCHED = 100_000  # matching takes time in n squared
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Pairs:
    """A fair coin for each pair, and for an odd unit.

    The closest two free units pair up first, ties going by arrival. A `pair` column gives the
    pairs instead.
    """

    covariates: Names = None
    pair: str | None = None
    share: ClassVar = 0.5
    assign, draws, log_weights = assign_once, planned_draws, planned_log_weights

    def __post_init__(self) -> None:
        object.__setattr__(self, "covariates", check_names("covariates", self.covariates))
        if self.pair is not None and self.covariates is not None:
            raise UsageError("Give the covariates to match on or the pair column, not both.")

    def plan(self, covariates: Sample) -> BlockPlan:
        return BlockPlan.within(self.pairs(covariates), 2, 0.5)

    def pairs(self, covariates: Sample) -> np.ndarray:
        """A label that each unit shares with its partner."""
        if self.pair is None:
            return covariates.shared(self, lambda: _matched(covariates, self.covariates))
        codes = covariates.codes(self.pair)
        if np.bincount(codes).max() > 2:
            raise DataError(f"Column '{self.pair}' puts more than two units in a pair.")
        return codes


@dataclass(frozen=True)
class Rerandomisation:
    """Complete randomisation, redrawn until the balance is among about the best `accept`."""

    covariates: Names = None
    accept: float = 0.1
    share: float = 0.5
    assign = assign_once

    def __post_init__(self) -> None:
        check_share(self.share)
        object.__setattr__(self, "covariates", check_names("covariates", self.covariates))
        check_number("accept", self.accept, 1e-5, 1)

    def imbalance(self, covariates: Sample, assignments: np.ndarray) -> np.ndarray:
        """The Mahalanobis distance between the arms' means: about chi-square."""
        n = covariates.n_rows
        treated = Complete(self.share).treated(n)
        totals = assignments @ whitened(covariates, self.covariates)
        return np.square(totals).sum(axis=1) * (n / max(treated * (n - treated), 1))

    def draws(self, covariates: Sample, count: int, rng: Generator) -> np.ndarray:
        found: list[np.ndarray] = []
        fruitless = 0
        while count > 0:
            size = math.ceil(min((count + 1) / self.accept, _CELLS_AT_ONCE / covariates.n_rows))
            tried = Complete(self.share).draws(covariates, size, rng)
            found.append(tried[self._accepts(covariates, tried)][:count])
            count -= len(found[-1])
            fruitless = 0 if len(found[-1]) else fruitless + size
            if fruitless > 1000 / self.accept:
                raise DataError(f"None of {fruitless} assignments was balanced; raise accept.")
        return np.concatenate(found)

    def log_weights(self, covariates: Sample, assignments: np.ndarray) -> np.ndarray:
        complete = Complete(self.share).log_weights(covariates, assignments)
        return np.where(self._accepts(covariates, assignments), complete, -np.inf)

    def _accepts(self, covariates: Sample, assignments: np.ndarray) -> np.ndarray:
        from scipy.special import chdtri

        rank = whitened(covariates, self.covariates).shape[1]
        threshold = chdtri(rank, 1 - self.accept) if rank else 0.0
        return self.imbalance(covariates, assignments) <= threshold


def _matched(covariates: Sample, names: Names) -> np.ndarray:
    n = covariates.n_rows
    if n > MAX_MATCHED:
        raise UsageError(f"Pair matching takes at most {MAX_MATCHED:,} units, not {n:,}.")
    pairs = np.arange(n)
    _match(whitened(covariates, names).T.copy(), pairs, *np.tile(pairs, (3, 1)), np.empty(n))
    return pairs


@kernel
def _match(
    points: np.ndarray,
    pairs: np.ndarray,
    units: np.ndarray,
    places: np.ndarray,
    chain: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Greedy matching without a table of distances: follow nearest neighbours until two are each
    other's. The free `units` and their `points`, (rank, n), are kept at the front."""
    free, length = len(pairs), 0
    while free > 1:
        if length == 0:
            chain[0], length = units[0], 1
        unit = chain[length - 1]
        for i in range(free):
            distances[i] = 0.0
        for axis in range(len(points)):
            line, here = points[axis], points[axis, places[unit]]
            for i in range(free):
                distances[i] += (line[i] - here) ** 2
        distances[places[unit]] = np.inf
        nearest, least = unit, np.inf
        for i in range(free):
            if distances[i] <= least and (distances[i] < least or units[i] < nearest):
                nearest, least = units[i], distances[i]
        if length == 1 or nearest != chain[length - 2]:
            chain[length], length = nearest, length + 1
            continue
        pairs[unit], length = nearest, length - 2
        for leaver in (unit, nearest):
            free, place = free - 1, places[leaver]
            units[place] = units[free]
            places[units[place]] = place
            for axis in range(len(points)):
                points[axis, place] = points[axis, free]
