"""The delete-1 jackknife of a DNN average. The signal is held fixed: nothing is refitted.

A signal's `values` are those of `near.rows`: a vector, or for several signals a row for each.
"""

import math

import numpy as np

from simstudy.core.columns import frozen
from simstudy.core.compiled import kernel
from simstudy.estimators.dnn.distances import fit_distance
from simstudy.estimators.dnn.neighbourhood import Neighbourhood, tie_weights


def average(near: Neighbourhood, values: np.ndarray) -> tuple[float, float]:
    """The weighted mean of one signal and its SE, which is NaN without a jackknife."""
    estimate = float(near.weights.dot(values))
    if near.localiser.weighting.jackknife == "none":
        return estimate, math.nan
    shifts = _shifts(near, values, estimate)
    return estimate, math.sqrt(_covariance(shifts, shifts, near.localiser.n))


def covariance(near: Neighbourhood, values: np.ndarray) -> np.ndarray:
    """The covariance of several signals' weighted means; NaN without a jackknife."""
    if near.localiser.weighting.jackknife == "none":
        return np.full((len(values), len(values)), np.nan)
    rows = np.ascontiguousarray(values)
    shifts = [_shifts(near, row, float(near.weights @ row)) for row in rows]
    return np.array([[_covariance(a, b, near.localiser.n) for a in shifts] for b in shifts])


def leave_one_out(near: Neighbourhood, values: np.ndarray) -> np.ndarray:
    """One signal's weighted mean without each of the n rows, in the sample's order."""
    estimate = near.weights.dot(values)
    shifts = _shifts(near, values, estimate)
    result = np.full(near.localiser.n, estimate + shifts[-1])
    result[near.rows] = estimate + shifts[:-1]
    return result


def _shifts(near: Neighbourhood, values: np.ndarray, estimate: float) -> np.ndarray:
    """How the estimate moves without each of `near.rows`, and lastly without any one other row."""
    if near.localiser.weighting.jackknife == "loo":
        return _refitted_shifts(near, values - estimate)
    return _rank_shifts(near.distances, values, estimate, near.localiser.deleted)


def _refitted_shifts(near: Neighbourhood, centred: np.ndarray) -> np.ndarray:
    """Drops each row, then scales, measures and ranks afresh."""
    distance, table = near.localiser.distance, near.localiser.deleted
    reach = min(len(table), len(centred) - 1)
    columns = [column[near.rows] for column in distance.columns]
    shifts = np.zeros(len(centred) + 1)
    for dropped in range(len(centred)):
        others = [frozen(np.delete(column, dropped)) for column in columns]
        rows, distances = fit_distance(distance.name, others).nearest(near.point, reach)
        weights, _ = tie_weights(distances, table, reach)
        rows = rows[: len(weights)]
        shifts[dropped] = weights @ centred[rows + (rows >= dropped)]
    return shifts


@kernel
def _rank_shifts(
    distances: np.ndarray, values: np.ndarray, estimate: float, table: np.ndarray
) -> np.ndarray:
    """Without a row, nearer rows keep their ranks and farther rows move up by one.

    Each block of tied rows, most often a single row, adds to `stayed` what it gives at its own
    ranks and to `moved` what it gives one rank up.
    """
    kept = len(distances)
    shifts = np.empty(kept + 1)
    stayed = moved = 0.0
    start, total, mass, previous = 0, 0.0, 0.0, 0.0
    for rank in range(kept):
        weight = table[rank] if rank < len(table) else 0.0
        total += values[rank] - estimate
        if rank + 1 < kept and distances[rank + 1] == distances[rank]:
            mass += weight  # of the ranks that the block fills when it lacks a row
            continue
        mean = total if rank == start else total / (rank + 1 - start)
        moved += (previous + mass) * mean
        shifts[rank] = stayed - moved
        if rank > start:
            for row in range(start, rank + 1):
                rest = (total - (values[row] - estimate)) / (rank - start)
                shifts[row] = stayed - moved + mass * rest
        stayed += (mass + weight) * mean
        start, total, mass, previous = rank + 1, 0.0, 0.0, weight
    for rank in range(kept):
        shifts[rank] += moved
    shifts[kept] = stayed
    return shifts


@kernel(reorder=True)
def _covariance(first: np.ndarray, second: np.ndarray, n: int) -> float:
    """The last shift stands for all the rows outside the neighbourhood, which still count."""
    kept = len(first) - 1
    first_mean, second_mean = (n - kept) * first[kept], (n - kept) * second[kept]
    for i in range(kept):
        first_mean += first[i]
        second_mean += second[i]
    first_mean, second_mean = first_mean / n, second_mean / n
    total = (n - kept) * (first[kept] - first_mean) * (second[kept] - second_mean)
    for i in range(kept):
        total += (first[i] - first_mean) * (second[i] - second_mean)
    return total * (n - 1) / n
