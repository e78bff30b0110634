"""Aliased columns, and a well-conditioned basis for the rest."""

from typing import Any

import numpy as np

_ALIASED = 1e-7
_ROWS_AT_ONCE = 8192


def independent_basis(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns to keep, and a (rank, p) matrix that maps `columns` to orthogonal ones.

    A column goes if those before it leave under 1e-7 of its norm, so order sets priority. The
    first basis column is the first kept column itself: an intercept stays an intercept.
    """
    factor = _triangular_factor(columns, weights)
    p = len(columns)
    norms = np.hypot.reduce(factor, axis=0)
    directions = np.zeros((p, len(factor)))
    transform = np.zeros((p, p))
    kept: list[int] = []
    for j in np.flatnonzero(norms).tolist():
        rank, residual = len(kept), factor[:, j] / norms[j]
        loadings = np.zeros(rank)
        for _ in range(2):  # once is not enough for nearly parallel columns
            part = directions[:rank] @ residual
            residual = residual - part @ directions[:rank]
            loadings += part
        left = np.sqrt(residual @ residual)
        if left > _ALIASED:
            directions[rank] = residual / left
            transform[rank] = -(loadings @ transform[:rank]) / left
            transform[rank, j] = 1 / (norms[j] * left)
            kept.append(j)
    if kept:
        transform[0, kept[0]] = 1.0
        transform[1:] *= np.sqrt(columns.shape[1])
    return np.array(kept, dtype=np.intp), transform[: len(kept)]


def _triangular_factor(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """R of the weighted design's QR, built from blocks of rows so that none is copied whole."""
    factor: Any = np.empty((0, len(columns)))
    for first in range(0, columns.shape[1], _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        block = columns[:, rows] * np.sqrt(weights[rows]) if len(weights) else columns[:, rows]
        factor = np.linalg.qr(np.concatenate([factor.T, block], axis=1).T, mode="r")
    return factor
