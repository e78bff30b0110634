"""The exact minimiser of a quadratic plus an L1 penalty.

Neighbouring step functions are so alike that coordinate descent crawls. This method solves for all
nonzero coefficients at once, and updates one Cholesky factor as they come and go.
"""

import math

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.core.errors import NotEstimable

# Step functions can be linearly dependent. With this much added curvature, a step along such a
# dependence is long but finite, and ends where a coefficient reaches zero.
_RIDGE = 1e-11


class Quadratic:
    """A Hessian, factored on the nonzero `coefficients`. Coefficient 0 is never penalised."""

    def __init__(self, hessian: np.ndarray, coefficients: np.ndarray) -> None:
        self.hessian = hessian
        self.ridge = _RIDGE * hessian[0, 0]
        members = np.concatenate([[0], np.flatnonzero(coefficients[1:]) + 1])
        self.count = count = len(members)
        self.active = np.zeros(len(hessian), dtype=np.intp)
        self.active[:count] = members
        block = hessian[members][:, members]
        block.flat[:: count + 1] += self.ridge
        self.factor = np.empty_like(hessian)
        self.factor[:count, :count] = np.linalg.cholesky(block).T

    def minimise(
        self, coefficients: np.ndarray, score: np.ndarray, penalty: float, tolerance: float
    ) -> None:
        """Move `coefficients` to the minimum, and `score` (minus the gradient) with them.

        A later call starts from the nonzero coefficients that this one leaves.
        """
        self.count = _minimise(
            self.hessian,
            self.factor,
            self.active,
            self.count,
            coefficients,
            score,
            penalty,
            tolerance,
            self.ridge,
        )
        if self.count < 0:
            raise NotEstimable("the lasso did not converge", stage="fit")


@kernel(reorder=True)
def _minimise(
    hessian: np.ndarray,
    factor: np.ndarray,
    active: np.ndarray,
    count: int,
    coefficients: np.ndarray,
    score: np.ndarray,
    penalty: float,
    tolerance: float,
    ridge: float,
) -> int:
    size = len(score)
    sign, step, scored = np.zeros(size), np.empty(size), coefficients.copy()
    excess = np.empty(size)  # what is left of each active function's stationarity equation
    for place in range(1, count):
        sign[active[place]] = math.copysign(1.0, coefficients[active[place]])
    for _ in range(1000 + 50 * size):
        for place in range(count):
            excess[place] = score[active[place]] - penalty * sign[active[place]]
        leaving = 1
        while leaving:
            for place in range(count):
                step[place] = excess[place]
            _solve_transposed(factor, step, count)
            _solve(factor, step, count)
            length, leaving = 1.0, 0
            for place in range(1, count):
                value = coefficients[active[place]]
                if (value + length * step[place]) * sign[active[place]] <= 0 and step[place]:
                    length, leaving = -value / step[place], place
            for place in range(count):
                coefficients[active[place]] += length * step[place]
                excess[place] *= 1 - length
            if leaving:
                coefficients[active[leaving]] = sign[active[leaving]] = 0.0
                _remove(factor, count, leaving)
                count -= 1
                for place in range(leaving, count):
                    active[place], excess[place] = active[place + 1], excess[place + 1]

        for function in range(size):
            change, row = coefficients[function] - scored[function], hessian[function]
            if change:
                scored[function] = coefficients[function]
                for other in range(size):
                    score[other] -= change * row[other]
        entering, largest = 0, penalty + tolerance
        for function in range(1, size):
            if sign[function] == 0 and abs(score[function]) > largest:
                entering, largest = function, abs(score[function])
        if not entering:
            return count

        for place in range(count):
            step[place] = hessian[entering, active[place]]
        _solve_transposed(factor, step, count)
        pivot = hessian[entering, entering]
        for place in range(count):
            factor[place, count] = step[place]
            pivot -= step[place] * step[place]
        factor[count, count] = math.sqrt(max(pivot, 0.0) + ridge)
        active[count], sign[entering] = entering, math.copysign(1.0, score[entering])
        count += 1
    return -1


@kernel(reorder=True)
def _solve_transposed(factor: np.ndarray, values: np.ndarray, count: int) -> None:
    for place in range(count):
        values[place] /= factor[place, place]
        value, row, rest = values[place], factor[place, place + 1 : count], values[place + 1 :]
        for later in range(len(row)):
            rest[later] -= value * row[later]


@kernel(reorder=True)
def _solve(factor: np.ndarray, values: np.ndarray, count: int) -> None:
    for place in range(count - 1, -1, -1):
        value, row, rest = values[place], factor[place, place + 1 : count], values[place + 1 :]
        for later in range(len(row)):
            value -= row[later] * rest[later]
        values[place] = value / factor[place, place]


@kernel(reorder=True)
def _remove(factor: np.ndarray, count: int, leaving: int) -> None:
    """Delete a column of the upper-triangular factor, and rotate it back to triangular."""
    for place in range(count):
        row = factor[place, max(leaving, place - 1) : count]
        for column in range(len(row) - 1):
            row[column] = row[column + 1]
    for place in range(leaving, count - 1):
        upper, lower = factor[place, place : count - 1], factor[place + 1, place : count - 1]
        radius = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / radius, lower[0] / radius
        for column in range(len(upper)):
            above, beneath = upper[column], lower[column]
            upper[column] = cosine * above + sine * beneath
            lower[column] = cosine * beneath - sine * above
