"""Permuted blocks, overall or within strata."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.core.compiled import kernel
from simstudy.core.errors import UsageError, check_count
from simstudy.core.sample import Sample
from simstudy.designs.assignment import assign_once, check_share
from simstudy.designs.factors import Names, categories, check_bins, check_names


class BlockPlan(NamedTuple):
    """Units sorted by stratum, then arrival; for each of them, where its stratum `ends`."""

    order: np.ndarray
    ends: np.ndarray
    sizes: np.ndarray
    share: float

    @classmethod
    def within(cls, strata: np.ndarray, size: Any, share: float) -> "BlockPlan":
        order = np.argsort(strata, kind="stable")
        ends = np.bincount(strata).cumsum()[strata[order]]
        return cls(order, ends, np.array(size, dtype=np.int64, ndmin=1), share)

    def draws(self, count: int, rng: Generator) -> np.ndarray:
        shape = (count, len(self.order))
        result, urn = np.empty(shape, dtype=bool), rng.random(shape)
        _fill(*self, urn, rng.random(shape) if len(self.sizes) > 1 else urn, result)
        return result

    def log_weights(self, assignments: np.ndarray) -> np.ndarray:
        result = np.empty(len(assignments))
        _weigh(*self, assignments, np.empty(len(self.order) + 1), result)
        return result


def planned_draws(design: Any, covariates: Sample, count: int, rng: Generator) -> np.ndarray:
    return design.plan(covariates).draws(count, rng)


def planned_log_weights(design: Any, covariates: Sample, assignments: np.ndarray) -> np.ndarray:
    return design.plan(covariates).log_weights(assignments)


@dataclass(frozen=True)
class Blocks:
    """Consecutive blocks, each permuted; the last is cut short. A list of sizes is drawn from."""

    size: int | Sequence[int] = 4
    share: float = 0.5
    assign, draws, log_weights = assign_once, planned_draws, planned_log_weights

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", _checked_size(self.size, self.share))

    def plan(self, covariates: Sample) -> BlockPlan:
        return BlockPlan.within(np.zeros(covariates.n_rows, np.intp), self.size, self.share)


@dataclass(frozen=True)
class Stratified:
    """A sequence of permuted blocks in each combination of the levels of `strata`."""

    strata: Names = None
    size: int | Sequence[int] = 4
    share: float = 0.5
    bins: int = 2
    assign, draws, log_weights = assign_once, planned_draws, planned_log_weights

    def __post_init__(self) -> None:
        check_bins(self.bins)
        object.__setattr__(self, "strata", check_names("strata", self.strata))
        object.__setattr__(self, "size", _checked_size(self.size, self.share))

    def plan(self, covariates: Sample) -> BlockPlan:
        strata, *others = categories(covariates, self.strata, self.bins)
        for codes in others:
            strata = strata * (codes.max() + 1) + codes
            if strata.max() >= len(strata):
                strata = np.unique(strata, return_inverse=True)[1]
        return BlockPlan.within(strata, self.size, self.share)


def _checked_size(size: Any, share: float) -> int | tuple[int, ...]:
    check_share(share)
    several = isinstance(size, Sequence) and len(size) > 0
    for each in size if several else [size]:
        check_count("A block's size", each, 2, 10**9)
        treated = round(each * share)
        if abs(each * share - treated) > 0.01 or not 0 < treated < each:
            raise UsageError(f"A block of {each} cannot treat a share of {share}: it is not whole.")
    return tuple(size) if several else size


@kernel
def _fill(
    order: np.ndarray,
    ends: np.ndarray,
    sizes: np.ndarray,
    share: float,
    urn: np.ndarray,
    lots: np.ndarray,
    result: np.ndarray,
) -> None:
    """Draw each block's places without replacement. `urn` and `lots` hold uniforms."""
    for row in range(len(result)):
        places = treated = 0
        for i in range(len(order)):
            if places == 0 or ends[i] != ends[i - 1]:
                places = sizes[int(lots[row, i] * len(sizes))]
                treated = int(places * share + 0.5)
            chosen = urn[row, i] * places < treated
            result[row, order[i]] = chosen
            places, treated = places - 1, treated - chosen


@kernel
def _weigh(
    order: np.ndarray,
    ends: np.ndarray,
    sizes: np.ndarray,
    share: float,
    assignments: np.ndarray,
    reach: np.ndarray,
    result: np.ndarray,
) -> None:
    """Sum over the ways to cut a sequence into blocks; `reach` is the log chance up to a cut."""
    for row in range(len(result)):
        for i in range(len(reach)):
            reach[i] = -np.inf if i else 0.0
        for first in range(len(order)):
            for k in range(len(sizes) if reach[first] > -np.inf else 0):
                places, last = sizes[k], min(first + sizes[k], ends[first])
                treated, value = int(places * share + 0.5), reach[first] - math.log(len(sizes))
                for i in range(first, last):
                    chosen = assignments[row, order[i]]
                    value += math.log(max(treated if chosen else places - treated, 0) / places)
                    places, treated = places - 1, treated - chosen
                reach[last] = np.logaddexp(reach[last], value)
        result[row] = reach[-1]
