"""Choosing a forest's options: small forests at random options, smoothed by a Gaussian process."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

_CANDIDATES = 1000
_FEWEST_ERRORS = 10


class Budget(NamedTuple):
    draws: int
    trees: int


def tuned(
    options: Any,
    error: Callable[[Any, int], float],
    budget: Budget,
    rows: int,
    width: int,
    rng: Generator,
) -> Any:
    """The options that look best, or those given if they do as well in a larger trial.

    `error(options, trees)` is a forest's out-of-bag error.
    """

    def at(point: np.ndarray) -> Any:
        pairs = zip(options.tune, point.tolist(), strict=True)
        return replace(options, **{name: _value(name, u, rows, width) for name, u in pairs})

    points = 1 - rng.random((budget.draws, len(options.tune)))
    errors = np.array([error(at(point), budget.trees) for point in points])
    known = np.isfinite(errors)
    if known.sum() < _FEWEST_ERRORS or np.ptp(errors[known]) == 0:
        warnings.warn(
            "The forest was not tuned: its trial forests gave too few distinct errors.",
            stacklevel=2,
        )
        return options
    candidates = 1 - rng.random((_CANDIDATES, len(options.tune)))
    best = at(candidates[smoothed(points[known], errors[known], candidates).argmin()])
    return best if error(best, 4 * budget.trees) < error(options, 4 * budget.trees) else options


def _value(name: str, u: float, rows: int, width: int) -> Any:
    """An option's value at the point `u` of (0, 1]."""
    return {
        "sample_fraction": 0.05 + 0.45 * u,
        "mtry": math.ceil(u * min(width, math.sqrt(width) + 20)),
        "min_node_size": max(1, math.floor((rows / 16) ** u)),
        "honesty_fraction": 0.5 + 0.3 * u,
        "prune": u < 0.5,
        "alpha": u / 4,
        "imbalance_penalty": -math.log(u),
    }[name]


def smoothed(points: np.ndarray, values: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """The posterior mean of a Gaussian process with a product Matern 5/2 kernel.

    The noise is half the variance of the values, which keeps every system well conditioned. The
    ranges, the scale and the constant mean maximise the likelihood.
    """
    from scipy.linalg import cho_factor, cho_solve
    from scipy.optimize import minimize

    z = (values - values.mean()) / values.std(ddof=1)
    gaps = math.sqrt(5) * np.abs(points[:, None] - points)

    def fitted(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, np.ndarray, float]:
        covariance = _matern(gaps, logs)
        factor = cho_factor(covariance + 0.5 * np.eye(len(z)))
        inverse = cho_solve(factor, np.eye(len(z)))
        mean = inverse.sum(axis=0) @ z / inverse.sum()
        return covariance, inverse, mean, inverse @ (z - mean), np.log(factor[0].diagonal()).sum()

    def deviance(logs: np.ndarray) -> tuple[float, np.ndarray]:
        covariance, inverse, mean, dual, half_log_determinant = fitted(logs)
        pull = (inverse - np.outer(dual, dual)) * covariance
        h = gaps / np.exp(logs[1:])
        slopes = np.einsum("ij,ijk->k", pull, h * h * (1 + h) / (3 + 3 * h + h * h))
        return (z - mean) @ dual + 2 * half_log_determinant, np.append(pull.sum(), slopes)

    bounds = [(-7.0, 4.0)] + [(math.log(0.02), math.log(2))] * points.shape[1]
    logs = minimize(deviance, np.full(len(bounds), -0.5), jac=True, bounds=bounds).x
    _, _, mean, dual, _ = fitted(logs)
    posterior = mean + _matern(math.sqrt(5) * np.abs(queries[:, None] - points), logs) @ dual
    return values.mean() + values.std(ddof=1) * posterior


def _matern(gaps: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """`logs` holds the logarithms of the variance and of each coordinate's range."""
    h = gaps / np.exp(logs[1:])
    return np.exp(logs[0] - h.sum(axis=2)) * (1 + h + h * h / 3).prod(axis=2)
