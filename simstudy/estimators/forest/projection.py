"""Weighted least squares with cluster-robust standard errors, as R's sandwich::vcovCL has them."""

import numpy as np

from simstudy.core.errors import NotEstimable, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample

_SINGULAR = 1e-9


def robust_regression(
    target: str,
    design: dict[str, np.ndarray],
    response: np.ndarray,
    rows: Sample,
    se: str,
    level: float,
    one_sided: bool = False,
) -> Estimate:
    """The coefficients as a group of targets. `rows` gives the weights and clusters."""
    from scipy.special import stdtr

    check_choice("standard error", se, ("hc3", "hc1"))
    root = np.sqrt(rows.weights)
    z = np.column_stack(list(design.values())) * root[:, None]
    size, width = z.shape
    units = size if rows.clusters is None else int(rows.clusters.max()) + 1
    if size <= width or units < 2:
        raise NotEstimable(f"too few independent units for {width} coefficients", stage="se")
    # In an orthonormal basis the bread is the identity.
    basis, triangle = np.linalg.qr(z)
    redundant = np.abs(triangle.diagonal()) <= _SINGULAR * np.linalg.norm(z, axis=0)
    if redundant.any():
        name = list(design)[redundant.argmax()]
        raise NotEstimable(f"'{name}' is a linear combination of the terms before it")
    projected = basis.T @ (root * response)
    scores = basis * (root * response - basis @ projected)[:, None]
    if rows.clusters is not None:
        scores = np.column_stack([np.bincount(rows.clusters, column) for column in scores.T])
    if se == "hc1":
        scores *= np.sqrt(units / (units - 1) * (size - 1) / (size - width))
    else:
        scores = _left_out(scores, basis, rows.clusters)
    estimate, df = np.linalg.solve(triangle, projected), size - width
    errors = np.linalg.norm(np.linalg.solve(triangle, scores.T), axis=1)
    t = estimate / errors
    p_value = stdtr(df, -t) if one_sided else 2 * stdtr(df, -np.abs(t))
    result = Estimate(target, estimate, errors, df, p_value=p_value, labels=list(design))
    result.lower, result.upper = result.interval(level)
    return result


def _left_out(scores: np.ndarray, basis: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
    """How the coefficients move when each unit is left out."""
    if clusters is None:
        room = 1 - np.square(basis).sum(axis=1, keepdims=True)
        if room.min() > _SINGULAR:
            return scores / room
    else:
        blocks = np.split(basis[np.argsort(clusters)], np.bincount(clusters).cumsum()[:-1])
        rest = np.eye(basis.shape[1]) - np.array([block.T @ block for block in blocks])
        if np.linalg.eigvalsh(rest).min() > _SINGULAR:
            return np.linalg.solve(rest, scores[:, :, None])[:, :, 0]
    raise NotEstimable("one unit alone decides a coefficient, so HC3 is undefined", stage="se")
