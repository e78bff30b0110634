"""The one GLM solver: maximum likelihood by Newton's method, on arrays."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.columns import numbers, refuse
from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.learners.glm import _newton
from simstudy.learners.glm.existence import interior_point, is_separated
from simstudy.learners.glm.families import Family, family_named
from simstudy.learners.glm.rank import independent_basis
from simstudy.learners.glm.solution import NOTHING, Problem, Solution, read_only

MAX_COLUMNS = 5000
_BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)
# Variance inflation past which the design is orthogonalised first. The barrier needs room for its
# own ill-conditioning.
_COLLINEAR, _COLLINEAR_BOUNDED = 1e8, 1e3
_NEARLY_SINGULAR = 1e11


def solve(
    x: Any, y: Any, family: str, weights: Any = None, offset: Any = None, start: Any = None
) -> Solution:
    """Regress `y` on the columns of `x`, (n, p) or (n,), which must hold any intercept.

    Aliased columns get the coefficient 0; earlier columns have priority. Column-major `x` is not
    copied. Raises `NotEstimable` with the reason constant_outcome, separation, non_unique or
    not_converged.
    """
    solution = maximise(x, y, family, weights, offset, start)
    if solution.in_doubt:
        _diagnose(solution)
    return solution


def maximise(
    x: Any, y: Any, family: str, weights: Any = None, offset: Any = None, start: Any = None
) -> Solution:
    """As `solve`, but gives the last iterate where the likelihood has only a supremum."""
    kind, columns, y = family_named(family), read_only(np.asarray(x).T, 2), read_only(y)
    weights = NOTHING if weights is None else read_only(weights)
    offset = NOTHING if offset is None else read_only(offset)
    problem = Problem(kind, columns, y, weights, offset)
    _check_shapes(columns, y, weights, offset)
    mass, events, refused, empty, varying = _newton.survey(kind.code, columns, y, weights)
    if refused or empty or not math.isfinite(mass):
        _check_values(problem)
        return _without_empty_rows(problem, start)
    scale = mass / len(y)
    mean = events / mass if family == "linear" else (events + scale / 2) / (mass + scale)
    begin = _Start(None if varying or not len(columns) else mean, start, scale)
    limit = _COLLINEAR_BOUNDED if kind.bounded else _COLLINEAR
    return _climb(problem, begin, limit) or _climb_orthogonalised(problem, begin)


@dataclass(slots=True)
class _Start:
    mean: float | None  # what the intercept should fit; None if there is no intercept
    given: Any
    scale: float  # the mean weight

    def coefficients(self, problem: Problem) -> np.ndarray:
        family, columns, _, _, offset = problem
        if self.given is not None:
            result = np.array(self.given, dtype=np.float64, ndmin=1)
            if result.shape != (len(columns),) or not math.isfinite(sum(result.tolist())):
                raise UsageError(f"'start' must hold {len(columns)} finite coefficient(s).")
            index = result @ columns + (offset if len(offset) else 0) if family.bounded else None
            if index is None or family.allowed[0] < index.min() <= index.max() < family.allowed[1]:
                return result
        result = np.zeros(len(columns))
        intercept = None if self.mean is None else _intercept(family, self.mean, offset)
        if intercept is not None:
            result[0] = intercept
        elif family.bounded:
            _check_values(problem)
            return interior_point(family, columns, offset)
        return result


def _intercept(family: Family, mean: float, offset: np.ndarray) -> float | None:
    """An intercept that fits about `mean` and keeps every row allowed, if there is one."""
    if family.name == "identity":
        low, high = (-offset.min(), 1 - offset.max()) if len(offset) else (0.0, 1.0)
        return low + (high - low) * mean if low < high else None
    if family.name in ("log", "poisson"):
        return math.log(mean) - (offset.max() if len(offset) else 0.0)
    if family.name != "linear":
        mean = math.log(mean / (1 - mean)) / (1.7 if family.name == "probit" else 1.0)
    return mean - (offset.sum() / len(offset) if len(offset) else 0.0)


def _climb(problem: Problem, begin: _Start, limit: float) -> Solution | None:
    """None if the columns are too collinear, or the arithmetic failed at the very start."""
    family, columns, y, weights, offset = problem
    code, (p, n) = family.code, columns.shape
    coefficients = begin.coefficients(problem)
    step, index, root = np.empty(p), np.empty(n), np.empty((p, p))
    tolerance = 1e-16 * max(n, 100) * begin.scale
    status, value, gain, inflation, doubtful = _newton.newton(
        code, columns, y, weights, offset, 0.0, tolerance, limit, coefficients, step, index, root
    )
    if status == _newton.COLLINEAR or value == -math.inf:
        return None
    barrier = 0.0
    if family.bounded and doubtful:
        coefficients, limit = begin.coefficients(problem), math.inf
        for barrier in _BARRIERS:
            tolerance = max(barrier * 1e-4, 1e-14) * begin.scale
            status, value, gain, inflation, doubtful = _newton.newton(
                *(code, columns, y, weights, offset, barrier, tolerance, limit),
                *(coefficients, step, index, root),
            )
            limit = 0.0 if status == _newton.CONVERGED else math.inf
        doubtful += family.name == "log"
    elif inflation > _NEARLY_SINGULAR:
        doubtful += 1
    converged = status == _newton.CONVERGED
    if not converged:  # the index is that of a step that was turned down
        index = coefficients @ columns + (offset if len(offset) else 0.0)
    return Solution(
        problem, coefficients, index, root, step, converged, doubtful > 0, barrier, gain
    )


def _climb_orthogonalised(problem: Problem, begin: _Start) -> Solution:
    _check_values(problem)
    kept, transform = independent_basis(problem.columns, problem.weights)
    if begin.given is not None:
        begin.given = None if begin.mean is not None else np.zeros(len(kept))
    basis = problem._replace(columns=read_only(transform @ problem.columns, ndmin=2))
    inner = _climb(basis, begin, math.inf)
    if inner is None:
        raise NotEstimable("not_converged")
    inner.rebase(problem, kept, transform)
    return inner


def _without_empty_rows(problem: Problem, start: Any) -> Solution:
    family, columns, y, weights, offset = problem
    rows = np.flatnonzero(weights)
    if not len(rows):
        raise NotEstimable("every weight is zero")
    shift = offset[rows] if len(offset) else None
    solution = maximise(columns.take(rows, 1).T, y[rows], family.name, weights[rows], shift, start)
    solution.rows = rows
    return solution


def _diagnose(solution: Solution) -> None:
    family, columns, y, _, _ = solution.basis
    coefficients, step = solution.in_basis
    settled = solution.barrier and solution.converged and solution.index.min() > math.log(1e-7)
    # A maximum that lies so far out cannot be told from separation in double precision.
    ran_off = not solution.converged and np.abs(solution.index).max() > 1e3
    may_separate = family.name not in ("linear", "identity") and not settled
    if may_separate and (ran_off or is_separated(family, columns, y, (step, coefficients))):
        raise NotEstimable("constant_outcome" if y.min() == y.max() else "separation")
    if family.name == "log":
        curved = read_only(columns[:, (y < 1) | solution.active], ndmin=2)
        if not curved.size or len(independent_basis(curved, NOTHING)[0]) < len(columns):
            raise NotEstimable("non_unique")
    if not solution.converged:
        raise NotEstimable("not_converged")


def _check_shapes(
    columns: np.ndarray, y: np.ndarray, weights: np.ndarray, offset: np.ndarray
) -> None:
    shape = columns.shape[1:]
    if columns.ndim != 2 or y.shape != shape:
        raise UsageError(f"x has shape {columns.T.shape}, but y has shape {y.shape}.")
    for extra in (weights, offset):
        if extra is not NOTHING and extra.shape != shape:
            raise UsageError(f"Weights and offsets need shape {shape}, not {extra.shape}.")
    if not shape[0]:
        raise NotEstimable("no rows to fit")
    if len(columns) > MAX_COLUMNS:
        raise UsageError(f"A GLM takes at most {MAX_COLUMNS} columns, not {len(columns)}.")


def _check_values(problem: Problem) -> None:
    """Name the bad value, if one is why the quick path gave up."""
    family, columns, y, weights, offset = problem
    for name, values in (("y", y), ("weights", weights), ("offset", offset)):
        numbers(name, values)
    for position in np.flatnonzero(~np.isfinite(columns.sum(axis=1))):
        numbers(f"x[{position}]", columns[position])
    refuse("weights", weights, weights < 0, "has a negative weight")
    check_response("y", y, family)
    if not math.isfinite(weights.sum()) or np.abs(y).max() > 1e150:
        raise DataError("The response or the weights are too large to compute with.")


def check_response(name: str, y: np.ndarray, family: Family) -> None:
    low, high = family.responses
    problem = "must lie between 0 and 1" if high == 1 else "must not be negative"
    refuse(name, y, (y < low) | (y > high), f"{problem} for the {family.name} family")
