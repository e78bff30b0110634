"""Whether a likelihood has a maximum, and where to start looking for it."""

from collections.abc import Iterable

import numpy as np

from simstudy.core.errors import NotEstimable
from simstudy.learners.glm.families import Family


def is_separated(
    family: Family, columns: np.ndarray, y: np.ndarray, guesses: Iterable[np.ndarray]
) -> bool:
    """Whether the likelihood rises for ever along some direction.

    Along it a row with y = 0 may only fall, one with y = 1 may only rise (logit and probit), and
    the others must stay. `guesses` are tried first, and usually spare the linear programme.
    """
    side = -1.0 * (y == 0)
    if family.name in ("logit", "probit"):
        side += y == 1
    free = side != 0
    if not free.any():
        return False
    for guess in guesses:
        movement = guess @ columns
        gains = side * movement
        if np.where(free, -gains, np.abs(movement)).max() < 1e-10 * gains.max():
            return True

    from scipy.optimize import linprog

    rows = columns.T / np.abs(columns).max(axis=1)
    rising, fixed = rows[free] * side[free, None], rows[~free]
    if len(fixed):
        fixed = np.linalg.qr(fixed, mode="r")
    answer = linprog(
        -rising.sum(axis=0),
        A_ub=-rising,
        b_ub=np.zeros(len(rising)),
        A_eq=fixed,
        b_eq=np.zeros(len(fixed)),
        bounds=(-1, 1),
    )
    return bool(answer.success and -answer.fun > 1e-7)


def interior_point(family: Family, columns: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Coefficients that keep every mean strictly allowed, for when no intercept alone can."""
    from scipy.optimize import linprog

    p, n = columns.shape
    shift = offset if len(offset) else np.zeros(n)
    low, high = family.allowed
    rows, room = columns.T, high - shift
    if np.isfinite(low):
        rows, room = np.vstack([rows, -rows]), np.concatenate([room, shift - low])
    answer = linprog(  # maximises the least slack
        np.append(np.zeros(p), -1.0),
        A_ub=np.column_stack([rows, np.ones(len(rows))]),
        b_ub=room,
        bounds=[(None, None)] * p + [(None, 0.5)],
    )
    if not answer.success or answer.x[p] < 1e-7:
        raise NotEstimable("no coefficients keep every fitted probability between 0 and 1")
    return answer.x[:p].copy()
