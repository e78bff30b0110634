"""A fitted likelihood, and what inference needs from it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simstudy.learners.glm import _newton
from simstudy.learners.glm.families import Family

_FLOAT = np.dtype(np.float64)


def read_only(values: Any, ndmin: int = 1) -> np.ndarray:
    """The one kind of array that the kernels are compiled for."""
    array = np.ascontiguousarray(values, _FLOAT)
    if array.ndim < ndmin:
        array = array[None]
    if array.flags.writeable:
        array = array.view()
        array.setflags(False)  # type: ignore[call-arg]  # the keyword takes three times as long
    return array


NOTHING = read_only([])


def inverse_root(information: np.ndarray) -> np.ndarray:
    """Lower-triangular root, where root' root inverts the leading square; NaN if it is singular."""
    root = np.empty((information.shape[1],) * 2)
    if _newton.invert(information, root) == math.inf:
        root.fill(np.nan)
    return root


class Problem(NamedTuple):
    """`columns` is the design transposed, (p, n). `weights` and `offset` may be `NOTHING`."""

    family: Family
    columns: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    def sums(self, coefficients: np.ndarray, barrier: float = 0.0) -> np.ndarray:
        """The expected information's lower triangle, above a row that holds the score."""
        family, columns, y, weights, offset = self
        p, n = columns.shape
        sums = np.empty((p + 1, p))
        _newton.evaluate(
            family.code, columns, y, weights, offset, coefficients, barrier, True, np.empty(n), sums
        )
        return sums


@dataclass(slots=True)
class Solution:
    """`coefficients` has an entry for every column given, 0 for an aliased one.

    `index` is the fitted linear index. It and the other row-wise results cover the rows of
    positive weight, which `rows` lists if there are others. `root' root` inverts the observed
    information; products with this factor stay accurate where the inverse itself would not.
    """

    problem: Problem
    coefficients: np.ndarray
    index: np.ndarray
    root: np.ndarray
    step: np.ndarray
    converged: bool
    in_doubt: bool
    barrier: float
    gain: float  # twice what one more step would add to the log-likelihood
    rows: np.ndarray | None = None
    _orthogonal: tuple[Problem, np.ndarray, np.ndarray, np.ndarray] | None = None

    def rebase(self, problem: Problem, kept: np.ndarray, transform: np.ndarray) -> None:
        """Restate a fit on the columns `transform @ problem.columns` in terms of `problem`."""
        self._orthogonal = self.problem, self.coefficients, kept, transform
        self.problem = problem
        self.coefficients, self.root = self.coefficients @ transform, self.root @ transform

    @property
    def basis(self) -> Problem:
        """The problem as it was solved: full rank and well conditioned."""
        return self._orthogonal[0] if self._orthogonal else self.problem

    @property
    def in_basis(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the last step, on the columns of `basis`."""
        return self._orthogonal[1] if self._orthogonal else self.coefficients, self.step

    @property
    def kept(self) -> np.ndarray:
        """The positions of the columns that are not aliased."""
        return self._orthogonal[2] if self._orthogonal else np.arange(len(self.coefficients))

    @property
    def active(self) -> np.ndarray:
        """A mask of the rows whose fitted probability is held at 0 or 1."""
        low, high = self.problem.family.allowed
        return (self.index < low + _newton.ACTIVE) | (self.index > high - _newton.ACTIVE)

    @property
    def on_boundary(self) -> bool:
        return self.barrier > 0 and bool(self.active.any())

    @property
    def log_likelihood(self) -> float:
        """Without Poisson's log y! terms; for the linear family, minus half the sum of squares."""
        return self.row_terms()[0]

    @property
    def scores(self) -> np.ndarray:
        """Each row's weight times the derivative of its log-likelihood in its index."""
        return self.row_terms()[1]

    def expected_root(self) -> np.ndarray:
        """As `root`, for the expected information."""
        if self.problem.family.name in ("linear", "logit", "poisson"):
            return self.root
        if self._orthogonal is None:
            return inverse_root(self.problem.sums(self.coefficients))
        basis, coefficients, _, transform = self._orthogonal
        return inverse_root(basis.sums(coefficients)) @ transform

    @property
    def covariance(self) -> np.ndarray:
        """The inverse expected information, times the residual variance for the linear family."""
        root = self.expected_root()
        if self.problem.family.name != "linear":
            return root.T @ root
        spare = len(self.index) - len(root)
        return root.T @ root * (-2 * self.log_likelihood / spare if spare else math.nan)

    @property
    def se(self) -> np.ndarray:
        """The coefficients' model-based standard errors."""
        return np.sqrt(self.covariance.diagonal())

    def row_terms(self, expected: bool = False) -> tuple[float, np.ndarray, np.ndarray]:
        """The log-likelihood, and each row's weighted score and information in its index."""
        family, _, y, weights, _ = self.problem
        mass = weights if len(weights) else read_only(np.ones(len(y)))
        score, curvature = np.empty(len(y)), np.empty(len(y))
        value = _newton.row_terms(family.code, self.index, y, mass, 0.0, expected, score, curvature)
        return value, score, curvature
