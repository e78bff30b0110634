"""Weighted quantile regression, solved exactly by walking between vertices."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simstudy.core.columns import frozen
from simstudy.core.errors import NotEstimable

_ZERO = 1e-10  # on columns scaled to at most 1


@dataclass(frozen=True)
class Vertex:
    """A fit through the rows `basis`, one for each column, or -1 where a column is redundant."""

    coefficients: np.ndarray
    basis: np.ndarray

    @property
    def is_identified(self) -> bool:
        return bool((self.basis >= 0).all())


def quantile_fit(x: np.ndarray, y: np.ndarray, weights: np.ndarray, quantile: float) -> Vertex:
    """Minimises the weighted check loss of y - x b, with no intercept. Weights are positive.

    Each step frees the basis row whose dual value is farthest outside its bounds, and moves along
    that edge to the least loss, passing any number of vertices. The first steps free the
    coefficients themselves; one whose column adds nothing to the earlier ones stays at 0.
    """
    rows, p = x.shape
    units = np.abs(x).max(axis=0)
    units[units == 0] = 1
    x = np.asfortranarray(x / units)
    weights = weights / weights.max()
    residuals = _jittered(y)
    # The side of the fit that a row is on, which a residual of 0 does not tell; 0 in the basis.
    sides = np.where(residuals < 0, -1.0, 1.0)
    basis, inverse = np.full(p, -1), np.eye(p)
    lowest, highest = (quantile - 1) * weights, quantile * weights
    for step in range(200 + 50 * p + rows):
        slopes = np.where(sides < 0, lowest, highest * sides)
        duals = -(slopes @ x) @ inverse
        if step < p:
            edge, falls = step, abs(duals[step])
        else:
            excess = np.maximum(duals - highest[basis], lowest[basis] - duals)
            excess[basis < 0] = 0
            edge = int(excess.argmax())
            falls = excess[edge]
            if falls <= 1e-12 * (1 + abs(duals[edge])):
                return Vertex(_through(x, y, basis) / units, basis)
        direction = inverse[:, edge] if duals[edge] < 0 else -inverse[:, edge]
        rates = x @ direction
        rates[np.abs(rates) <= _ZERO * np.abs(direction).max()] = 0
        crossed = _crossed(residuals, sides, rates, weights, falls)
        if len(crossed) == 0 and step < p:  # the loss is flat, so a vertex lies the other way
            crossed = _crossed(residuals, sides, -rates, weights, 0.0)
        if len(crossed) == 0:
            continue
        entering = crossed[-1]
        residuals -= residuals[entering] / rates[entering] * rates
        sides[crossed] *= -1
        sides[entering] = residuals[entering] = 0
        if step >= p:
            sides[basis[edge]] = np.sign(duals[edge])
        pivot = x[entering] @ inverse
        column = inverse[:, edge] / pivot[edge]
        inverse -= column[:, None] * pivot
        inverse[:, edge], basis[edge] = column, entering
    raise NotEstimable("the quantile regression did not converge")


def _crossed(
    residuals: np.ndarray, sides: np.ndarray, rates: np.ndarray, weights: np.ndarray, falls: float
) -> np.ndarray:
    """The rows met until the loss stops falling: each adds to its slope, from -`falls`."""
    ahead = np.flatnonzero(sides * rates > 0)
    rates = rates[ahead]
    order = (residuals[ahead] / rates).argsort()
    rises = (np.abs(rates) * weights[ahead])[order].cumsum()
    return ahead[order[: rises.searchsorted(falls) + 1]]


def _jittered(y: np.ndarray) -> np.ndarray:
    """Keeps discrete data from putting many rows on one vertex, where the walk could cycle."""
    size = np.abs(y)
    typical = np.partition(size, len(y) // 2)[len(y) // 2] or size.mean() or 1.0
    return y + 1e-13 * (size + typical) * _noise(len(y))


def _through(x: np.ndarray, y: np.ndarray, basis: np.ndarray) -> np.ndarray:
    used = basis >= 0
    coefficients = np.zeros(len(basis))
    coefficients[used] = np.linalg.solve(x[basis[used]][:, used], y[basis[used]])
    return coefficients


@lru_cache(maxsize=4)
def _noise(rows: int) -> np.ndarray:
    return frozen(np.random.default_rng(0).uniform(1, 2, rows))
