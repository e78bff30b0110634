"""The rows that carry weight at one target point."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.estimators.dnn.distances import Distance, Ranked
from simstudy.estimators.dnn.ranks import Scales, truncated_tables
from simstudy.estimators.dnn.weighting import Weighting


@dataclass(slots=True)
class Neighbourhood:
    """`rows`, `distances` and `weights` run nearest first, and omit rows of negligible weight."""

    localiser: "Localiser"
    point: list[float]
    rows: np.ndarray
    distances: np.ndarray
    weights: np.ndarray
    tied: bool

    @property
    def n_eff(self) -> float:
        return 1 / float(self.weights @ self.weights)

    def all_weights(self) -> np.ndarray:
        """A weight for each of the n rows, in the sample's order."""
        weights = np.zeros(self.localiser.n)
        weights[self.rows] = self.weights
        return weights


@dataclass(slots=True)
class Localiser:
    """A weighting applied to one sample's covariates. `deleted` is the table for n - 1 rows."""

    weighting: Weighting
    distance: Distance
    n: int
    scales: Scales
    table: np.ndarray
    deleted: np.ndarray

    @property
    def s(self) -> int:
        return self.scales[-1][1]

    @property
    def reach(self) -> int:
        """How many rows to rank. Rescaling without a row may bring any other row near."""
        return self.n if self.weighting.jackknife == "loo" else len(self.table)

    def around(self, point: list[float], ranked: Ranked | None = None) -> Neighbourhood:
        """`ranked`, if given, is what `nearest` found at this point for at least `reach` rows."""
        reach = self.reach
        rows, distances = ranked or self.distance.nearest(point, reach)
        weights, tied = tie_weights(distances, self.table, reach)
        kept = len(weights)
        return Neighbourhood(self, point, rows[:kept], distances[:kept], weights, tied)


def localise(weighting: Weighting, distance: Distance) -> Localiser:
    n = len(distance.columns[0])
    scales = weighting.scales(n, len(distance.columns))
    tables = truncated_tables(n, scales, weighting.k, weighting.method)
    return Localiser(weighting, distance, n, scales, *tables)


@kernel
def tie_weights(distances: np.ndarray, table: np.ndarray, reach: int) -> tuple[np.ndarray, bool]:
    """The weights of the first `reach` rows and those tied with them; ties share their ranks'."""
    kept = reach
    while kept < len(distances) and distances[kept] == distances[reach - 1]:
        kept += 1
    weights = np.empty(kept)
    tied = False
    start, total = 0, 0.0
    for rank in range(kept):
        total += table[rank] if rank < len(table) else 0.0
        if rank + 1 < kept and distances[rank + 1] == distances[rank]:
            tied = tied or total != 0
            continue
        weights[rank] = total
        if rank > start:
            weights[start : rank + 1] = total / (rank + 1 - start)
        start, total = rank + 1, 0.0
    return weights, tied
