"""Designs that look at neither covariates nor order."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from simstudy.core.sample import Sample
from simstudy.designs.assignment import assign_once, check_share


@dataclass(frozen=True)
class Bernoulli:
    """An independent coin for each unit. An arm can be empty."""

    share: float = 0.5
    assign = assign_once

    def __post_init__(self) -> None:
        check_share(self.share)

    def draws(self, covariates: Sample, count: int, rng: Generator) -> np.ndarray:
        return rng.random((count, covariates.n_rows)) < self.share

    def log_weights(self, covariates: Sample, assignments: np.ndarray) -> np.ndarray:
        return assignments.sum(axis=1) * math.log(self.share / (1 - self.share))


@dataclass(frozen=True)
class Complete:
    """A fixed number treated, n * share rounded half up, in uniformly random order."""

    share: float = 0.5
    assign = assign_once

    def __post_init__(self) -> None:
        check_share(self.share)

    def treated(self, n: int) -> int:
        return math.floor(n * self.share + 0.5 + 1e-9)

    def draws(self, covariates: Sample, count: int, rng: Generator) -> np.ndarray:
        n = covariates.n_rows
        treated = self.treated(n)
        if treated == 0:
            return np.zeros((count, n), dtype=bool)
        tickets = rng.random((count, n))  # a selection is several times faster than a shuffle
        result = tickets <= np.partition(tickets, treated - 1)[:, treated - 1, None]
        tied = np.count_nonzero(result) != count * treated
        return self.draws(covariates, count, rng) if tied else result

    def log_weights(self, covariates: Sample, assignments: np.ndarray) -> np.ndarray:
        return np.where(assignments.sum(axis=1) == self.treated(covariates.n_rows), 0, -np.inf)
