"""Local coefficients of a partially linear quantile model. The moment is a step function.

Arrays hold the rows near one point: `y` is the outcome less its nonparametric part, `d` the
regressors, and `v` the regressors less their conditional means.
"""

from typing import NamedTuple

import numpy as np

from simstudy.core.errors import NotEstimable
from simstudy.estimators.dnn.simplex import Vertex, quantile_fit

MOST_ITERATIONS = 50
_SLACK = 1e-9


class LocalRows(NamedTuple):
    y: np.ndarray
    d: np.ndarray
    v: np.ndarray
    weights: np.ndarray
    quantile: float

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """(rows, q). A row on the fit counts as below it, whatever the rounding."""
        edge = 1e-12 * (np.abs(self.y) + np.abs(self.d) @ np.abs(theta))
        return (self.quantile - (self.y - self.d @ theta <= edge))[:, None] * self.v


def solve_coefficients(rows: LocalRows, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The plain local quantile regression, and the coefficients that `method` reaches from it."""
    kept = rows.weights > 1e-8 * rows.weights.max()
    rows = LocalRows(rows.y[kept], rows.d[kept], rows.v[kept], rows.weights[kept], rows.quantile)
    start = _fit(rows, rows.d, rows.y).coefficients
    return start, _step(rows, start).coefficients if method == "one_step" else _root(rows, start)


def _step(rows: LocalRows, theta: np.ndarray) -> Vertex:
    return _fit(rows, rows.v, rows.y - (rows.d - rows.v) @ theta)


def _root(rows: LocalRows, theta: np.ndarray) -> np.ndarray:
    for _ in range(MOST_ITERATIONS):
        vertex = _step(rows, theta)
        if (root := _certified(rows, vertex.basis)) is not None:
            return root
        theta = (theta + vertex.coefficients) / 2
    raise NotEstimable(f"no root was certified in {MOST_ITERATIONS} iterations")


def _certified(rows: LocalRows, basis: np.ndarray) -> np.ndarray | None:
    """The fit through `basis`, if those rows' jumps can absorb the others' moment."""
    try:
        theta = np.linalg.solve(rows.d[basis], rows.y[basis])
        others = rows.weights.copy()
        others[basis] = 0
        jumps = np.linalg.solve(rows.v[basis].T * rows.weights[basis], -others @ rows.scores(theta))
    except np.linalg.LinAlgError:
        return None
    return theta if (np.abs(jumps - rows.quantile + 0.5) <= 0.5 + _SLACK).all() else None


def _fit(rows: LocalRows, x: np.ndarray, y: np.ndarray) -> Vertex:
    vertex = quantile_fit(x, y, rows.weights, rows.quantile)
    if not vertex.is_identified:
        raise NotEstimable("the regressors are collinear among the rows that have weight")
    return vertex
