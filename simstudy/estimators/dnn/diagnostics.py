"""What the weights at one point rest on."""

import math

import numpy as np

from simstudy.estimators.dnn.distances import fit_distance
from simstudy.estimators.dnn.neighbourhood import Neighbourhood


def weight_diagnostics(near: Neighbourhood) -> dict[str, float]:
    weights, localiser = near.weights, near.localiser
    k, s = localiser.weighting.k, localiser.s
    ranked = np.partition(localiser.distance.to(near.point), [k - 1, s - 1])
    euclidean = fit_distance("l2", localiser.distance.columns).to(near.point)
    largest = np.sort(weights)[::-1]
    return {
        "n_eff": near.n_eff,
        "max_weight": largest[0],
        **{f"top{count}_weight_share": largest[:count].sum() for count in (1, 5, 10)},
        "weighted_mean_distance": weights @ near.distances,
        "weighted_median_distance": weighted_quantile(near.distances, weights, 0.5),
        "radius_90": weighted_quantile(euclidean[near.rows], weights, 0.9),
        "distance_k": ranked[k - 1],
        "distance_s": ranked[s - 1],
    }


def weighted_quantile(values: np.ndarray, weights: np.ndarray, probability: float) -> float:
    """The least value whose cumulative weight reaches `probability`; NaN if a weight is below 0."""
    if (weights < 0).any():
        return math.nan
    order = values.argsort()
    cumulative = np.cumsum(weights[order])
    # 0.6 + 0.3 must reach 0.9.
    return float(values[order[np.searchsorted(cumulative, probability * cumulative[-1] - 1e-13)]])


def effective_size(weights: np.ndarray) -> float:
    squares = weights @ weights
    return float(weights.sum() ** 2 / squares) if squares != 0 else 0.0
