"""The highly adaptive lasso as a learner, with its penalty chosen by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import refuse
from simstudy.core.errors import UsageError, check_choice, check_count, check_number
from simstudy.core.links import expit
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.folds import Folds
from simstudy.learners.hal.basis import StepBasis
from simstudy.learners.hal.path import LassoPath, Rows
from simstudy.learners.tuning import tuning_folds

# How far an optimality condition may be off, in units of the penalty.
_FINAL_TOLERANCE = 1e-7
_PATH_TOLERANCE = 1e-3


@dataclass(frozen=True)
class HAL:
    """The highly adaptive lasso: an L1-penalised regression on step functions and their products.

    `knots[d]` knots of each feature enter the products of d + 1 features. Without a `penalty`,
    `folds` choose among `n_penalties` values, log-spaced from the least that keeps every step out
    down to `penalty_ratio` times that. The search ends once `patience` values in a row have not
    lowered the cross-validated risk, or it has risen by about a standard error; None tries them
    all. The chosen penalty is divided by `undersmoothing`, which trades variance for bias.
    """

    knots: Sequence[int] = (20, 5)
    penalty: float | None = None
    family: str = "auto"
    folds: Folds | int | str = 5
    n_penalties: int = 100
    penalty_ratio: float = 1e-3
    patience: int | None = 25
    undersmoothing: float = 1.0

    def __post_init__(self) -> None:
        knots = tuple(self.knots) if isinstance(self.knots, Sequence) else (self.knots,)
        object.__setattr__(self, "knots", knots)
        if not knots or not all(isinstance(k, int | np.integer) and k > 0 for k in knots):
            raise UsageError(f"`knots` must be positive counts, such as [20, 5], not {knots}.")
        check_choice("family", self.family, ("auto", "linear", "logit"))
        for name, limit in (("penalty", np.inf), ("penalty_ratio", 1), ("undersmoothing", 1000)):
            if name != "penalty" or self.penalty is not None:
                check_number(name, getattr(self, name), 0, limit, "()")
        check_count("n_penalties", self.n_penalties, 2, 10_000)
        if self.patience is not None:
            check_count("patience", self.patience, 1, 10_000)
        tuning_folds(self.folds)

    def train(self, task: Task, rng: Generator) -> "HALModel":
        x, y, weights = task.x, task.y, task.data.weights
        logistic = task.is_binary if self.family == "auto" else self.family == "logit"
        if logistic:
            refuse(task.response, y, (y < 0) | (y > 1), "must lie in [0, 1] for the logit family")
        # A large mean would drown the lasso's optimality conditions in rounding error.
        shift = 0.0 if logistic else float(np.median(y))
        basis = StepBasis(x, self.knots)
        rows = Rows(basis, x, basis.cells(x), y - shift, weights, logistic)
        path = LassoPath(rows)
        largest = np.abs(rows.score(rows.weights @ rows.y)[1:]).max(initial=0.0)
        penalties = largest * np.geomspace(1, self.penalty_ratio, self.n_penalties)
        coefficients, penalty, risk = path.coefficients, self.penalty or 0.0, np.empty(0)
        if largest > 1e-12 * np.abs(rows.y).max():  # else no step is related to the response
            if self.penalty is None:
                risk = self._cross_validate(task, rows, penalties)
                penalty = penalties[np.argmin(risk)] / self.undersmoothing
            for larger in penalties[penalties > penalty][::3]:
                path.solve(larger, _PATH_TOLERANCE)
            coefficients = path.solve(penalty, _FINAL_TOLERANCE)
        coefficients[0] += shift
        return HALModel(task, basis, coefficients, logistic, penalty, penalties[: len(risk)], risk)

    def _cross_validate(self, task: Task, rows: Rows, penalties: np.ndarray) -> np.ndarray:
        """The held-out loss at each penalty tried."""
        masks = tuning_folds(self.folds, task).held_out(task.data)
        splits = [
            (LassoPath(rows.take(~held)), rows.take(held), rows.weights[held].sum())
            for held in masks
            if rows.weights[held].any()
        ]
        risk: list[float] = []
        for penalty in penalties:
            risk.append(
                sum(
                    share * held.evaluate(path.solve(penalty, _PATH_TOLERANCE))[0]
                    for path, held, share in splits
                )
            )
            # The last fits are the largest, so it pays to stop once they are clearly worse.
            waited, clear = len(risk) - np.argmin(risk), 1 + (2 / len(rows.y)) ** 0.5
            if self.patience is not None and (
                waited > self.patience or (waited > 5 and risk[-1] > clear * min(risk))
            ):
                break
        return np.array(risk)


@dataclass(frozen=True)
class HALModel:
    """`cv_risk` is the held-out loss at each of `penalties`; both are empty if none was chosen."""

    task: Task
    basis: StepBasis
    coefficients: np.ndarray
    logistic: bool
    penalty: float
    penalties: np.ndarray
    cv_risk: np.ndarray

    def predict(self, data: Sample) -> np.ndarray:
        index = self.basis.combine(self.basis.cells(self.task.x_at(data)), self.coefficients)
        return expit(index) if self.logistic else index
