"""The lasso on a step-function basis, warm-started from one penalty to the next."""

import numpy as np

from simstudy.core.errors import NotEstimable
from simstudy.core.links import expit, logit
from simstudy.learners.hal.active_set import Quadratic
from simstudy.learners.hal.basis import StepBasis
from simstudy.learners.hal.packed import banded_gram

# Least squares on up to this many functions forms the whole Gram matrix, once. Other fits keep a
# Hessian only for a working set: the functions that are in the fit or close to entering it.
WHOLE_GRAM = 2000
_MAX_STEPS = 200


class Rows:
    """Rows of a regression on `basis`, with `weights` that sum to 1."""

    def __init__(
        self,
        basis: StepBasis,
        x: np.ndarray,
        cells: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        logistic: bool,
    ) -> None:
        if not weights.any():
            raise NotEstimable("every weight in a fold is zero", stage="fit")
        self.basis, self.x, self.cells, self.y = basis, x, cells, y
        self.weights = weights / weights.sum()
        self.logistic = logistic
        self.has_whole_gram = not logistic and basis.size <= WHOLE_GRAM

    def take(self, rows: np.ndarray) -> "Rows":
        parts = (self.x[rows], self.cells[rows], self.y[rows], self.weights[rows])
        return Rows(self.basis, *parts, self.logistic)

    def evaluate(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss and the fitted means."""
        index = self.basis.combine(self.cells, coefficients)
        if not self.logistic:
            return self.weights @ (self.y - index) ** 2 / 2, index
        mean = expit(index)
        softplus = np.maximum(index, 0) - np.log(np.maximum(mean, 1 - mean))
        return self.weights @ (softplus - self.y * index), mean

    def score(self, mean: np.ndarray | float) -> np.ndarray:
        """Minus the gradient of the mean loss."""
        return self.basis.totals(self.cells, self.weights * (self.y - mean))

    def hessian(self, mean: np.ndarray, functions: np.ndarray) -> np.ndarray:
        weights = self.weights
        if self.logistic:
            weights = weights * np.maximum(mean * (1 - mean), 1e-6)
        if self.has_whole_gram:
            return self.basis.gram(self.cells, weights)
        return banded_gram(self.basis, self.x, weights, functions)


class LassoPath:
    """Proximal Newton steps, with a Hessian that is renewed only when progress slows."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        average = rows.weights @ rows.y
        if rows.logistic and not 1e-12 < average < 1 - 1e-12:
            raise NotEstimable("the binary response is constant", stage="fit")
        size = rows.basis.size
        self.coefficients = np.zeros(size)
        self.coefficients[0] = logit(average) if rows.logistic else average
        self._loss, self._mean = rows.evaluate(self.coefficients)
        self._score = rows.score(self._mean)
        self._working = np.arange(size if rows.has_whole_gram else 1)
        self._renew()

    def solve(self, penalty: float, tolerance: float) -> np.ndarray:
        """The coefficients at which no optimality condition is off by `tolerance` penalties."""
        allowed, last = tolerance * penalty, np.inf
        if self.rows.has_whole_gram:
            self._quadratic.minimise(self.coefficients, self._score, penalty, allowed)
            return self.coefficients.copy()
        for _ in range(_MAX_STEPS):
            violations = self._violations(penalty)
            worst = violations.max()
            if worst <= allowed:
                return self.coefficients.copy()
            if self._admit(violations > allowed) or (self.rows.logistic and worst > last / 3):
                self._renew()
            self._step(penalty, allowed / 2)
            last = worst
        raise NotEstimable("the lasso did not converge", stage="fit")

    def _violations(self, penalty: float) -> np.ndarray:
        signs = np.sign(self.coefficients)
        violations = np.abs(self._score - penalty * signs) - penalty * (signs == 0)
        violations[0] = abs(self._score[0])
        return violations

    def _admit(self, violated: np.ndarray) -> bool:
        """Choose a new working set if a function outside the present one should enter."""
        violated[self._working] = False
        if not violated.any():
            return False
        priority = np.where(self.coefficients != 0, np.inf, np.abs(self._score))
        priority[0] = np.inf
        room = 2 * np.count_nonzero(self.coefficients) + 100
        self._working = np.sort(np.argsort(-priority, kind="stable")[:room])
        return True

    def _renew(self) -> None:
        hessian = self.rows.hessian(self._mean, self._working)
        self._quadratic = Quadratic(hessian, self.coefficients[self._working])

    def _step(self, penalty: float, allowed: float) -> None:
        start, proposed = self.coefficients, self.coefficients.copy()
        moved = start[self._working]
        self._quadratic.minimise(moved, self._score[self._working], penalty, allowed)
        proposed[self._working] = moved
        ceiling = (self._loss + penalty * np.abs(start[1:]).sum()) * (1 + 1e-12)
        for halvings in range(40):  # noqa: B007
            self._loss, self._mean = self.rows.evaluate(proposed)
            if self._loss + penalty * np.abs(proposed[1:]).sum() <= ceiling:
                break
            proposed = (start + proposed) / 2
        self.coefficients, self._score = proposed, self.rows.score(self._mean)
        if halvings:
            self._renew()
