"""The GLM learner."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import all_finite
from simstudy.core.errors import DataError, NotEstimable, UsageError, check_choice
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.glm.design import Design, design_of
from simstudy.learners.glm.families import FAMILIES
from simstudy.learners.glm.formula import Formula, parse_formula
from simstudy.learners.glm.solution import Solution
from simstudy.learners.glm.solver import check_response, maximise, solve


@dataclass(frozen=True)
class GLM:
    """An unpenalised generalised linear model.

    `formula` is a right-hand side; by default an intercept and the features. The family `auto` is
    logit for a binary response, else linear. `identity` and `log` are binomial links. Under
    separation the fit fails; `separation="limit"` keeps the fit that the likelihood tends to.
    """

    formula: str | None = None
    family: str = "auto"
    separation: str = "fail"

    def __post_init__(self) -> None:
        check_choice("family", self.family, ["auto", *FAMILIES])
        check_choice("separation", self.separation, ("fail", "limit"))
        object.__setattr__(self, "formula", checked_formula(self.formula))

    def train(self, task: Task, rng: Generator | None = None) -> "GLMModel":
        data = task.data
        formula = parse_formula(self.formula or ".", task.features)
        check_inputs(formula, task.response, data)
        family = self.family
        if family == "auto":
            family = "logit" if task.is_binary else "linear"
        design, columns = design_of(formula, data)
        weights = None if data.roles.weights is None else data.weights
        solver = solve if self.separation == "fail" else _solve_or_limit
        return fit_design(design, columns, data, task.response, task.y, family, weights, solver)


def fit_design(
    design: Design,
    columns: np.ndarray,
    data: Sample,
    response: str,
    y: np.ndarray,
    family: str,
    weights: np.ndarray | None,
    solver: Callable[..., Solution] = solve,
) -> "GLMModel":
    try:
        solution = solver(columns.T, y, family, weights, design.offset(data))
    except DataError:  # the solver does not know the columns' names
        design.check(data)
        check_response(response, data.numbers(response), FAMILIES[family])
        raise
    return GLMModel(solution, design, data, columns)


def _solve_or_limit(*problem: Any) -> Solution:
    try:
        return solve(*problem)
    except NotEstimable as failure:
        if failure.reason not in ("separation", "constant_outcome"):
            raise
    warnings.warn("Separation: some fitted means are at the end of their range.", stacklevel=2)
    return maximise(*problem)


def checked_formula(formula: Any) -> str | None:
    """A `formula` option as text, parsed now so that a mistake shows at once."""
    if formula is None:
        return None
    if not isinstance(formula, str | int):  # YAML reads the formula 1 as a number
        raise UsageError(f"A formula is text such as 'A * (W1 + W2)', not {formula!r}.")
    parse_formula(str(formula), ("x1", "x2"))
    return str(formula)


def check_inputs(formula: Formula, response: str, data: Sample) -> None:
    if response in formula.names:
        raise UsageError(f"The formula for '{response}' uses '{response}' itself.")
    if response == data.roles.treatment and data.roles.outcome in formula.names:
        raise UsageError(f"The formula for the treatment uses the outcome '{data.roles.outcome}'.")


@dataclass(eq=False)
class GLMModel:
    """A fitted GLM. `coefficients`, `names` and `design` leave out aliased columns."""

    solution: Solution
    layout: Design
    data: Sample
    columns: np.ndarray

    @property
    def family(self) -> str:
        return self.solution.problem.family.name

    @property
    def coefficients(self) -> np.ndarray:
        return self.solution.coefficients[self.solution.kept]

    @property
    def names(self) -> list[str]:
        return [self.layout.names[j] for j in self.solution.kept]

    @property
    def dropped(self) -> list[str]:
        return [self.layout.names[j] for j in self._aliased]

    def predict(self, data: Sample) -> np.ndarray:
        return self.solution.problem.family.mean(self.index(data))

    def slope(self, data: Sample) -> np.ndarray:
        """The derivative of each row's mean in its linear index."""
        return self.solution.problem.family.slope(self.index(data))

    def index(self, data: Sample) -> np.ndarray:
        """Each row's linear index."""
        if data is self.data and self.solution.rows is None:
            return self.solution.index
        columns = self.columns_at(data)
        index = self.solution.coefficients.dot(columns)
        if not all_finite(index):
            self.layout.check(data)
        if self._is_deficient:
            self._check_identified(columns)
        offset = self.layout.offset(data)
        return index if offset is None else index + offset

    def design(self, data: Sample) -> np.ndarray:
        """The design matrix, (rows, coefficients)."""
        columns = self.columns_at(data)
        return (columns[self.solution.kept] if self._is_deficient else columns).T

    def influence_along(self, direction: np.ndarray) -> np.ndarray:
        """The influence curve of `direction @ coefficients` at each training row."""
        solution = self.solution
        if solution.on_boundary:
            raise NotEstimable("boundary", stage="se")
        root = solution.root[:, solution.kept] if self._is_deficient else solution.root
        along = self.columns.shape[1] * (root @ direction) @ solution.root
        return along @ self.columns * self.scores

    @cached_property
    def scores(self) -> np.ndarray:
        """As the solution's, with 0 at rows that have no weight."""
        if self.solution.rows is None:
            return self.solution.scores
        scores = np.zeros(self.columns.shape[1])
        scores[self.solution.rows] = self.solution.scores
        return scores

    @property
    def _is_deficient(self) -> bool:
        return len(self.solution.root) < len(self.columns)

    @cached_property
    def _aliased(self) -> np.ndarray:
        return np.delete(np.arange(len(self.columns)), self.solution.kept)

    def columns_at(self, data: Sample) -> np.ndarray:
        """The design transposed, aliased columns included."""
        if data is self.data:
            return self.columns
        return data.shared(self.layout, lambda: self.layout.columns(data, self.data))

    @cached_property
    def _relations(self) -> np.ndarray:
        """Each aliased column as a combination of the kept ones, in the training rows."""
        columns = self.solution.problem.columns
        kept = columns[self.solution.kept].T
        norms = np.linalg.norm(kept, axis=0)
        return np.linalg.lstsq(kept / norms, columns[self._aliased].T)[0].T / norms

    def _check_identified(self, columns: np.ndarray) -> None:
        """A prediction is arbitrary at rows where an aliased column is aliased no longer."""
        aliased = columns[self._aliased]
        gaps = np.abs(aliased - self._relations @ columns[self.solution.kept]).max(
            axis=1, initial=0
        )
        broken = gaps > 1e-3 * np.abs(self.columns[self._aliased]).max(axis=1)
        if not broken.any():
            return
        names = [self.layout.names[j] for j in self._aliased[broken]]
        treatment = self.data.roles.treatment
        if treatment in names or (
            treatment in self.names
            and np.abs(self._relations[broken, self.names.index(treatment)]).max() > 1e-3
        ):
            raise NotEstimable(f"'{treatment}' is collinear with other columns of the GLM")
        warnings.warn(
            f"The training rows say nothing on {', '.join(names[:5])}, so its effect is set to 0.",
            stacklevel=2,
        )
