"""The sequence of targeted fits, each with one more covariate in its propensity model.

Everything is on the outcome's unit scale. Arrays of shape (2, rows) hold the control first.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from simstudy.core.errors import NotEstimable
from simstudy.core.links import expit
from simstudy.estimators.fluctuation import fluctuate
from simstudy.estimators.nuisances import arm_probabilities
from simstudy.learners.glm import Solution

SIGNS = np.array([[-1.0], [1.0]])
_LEAST_GAIN = 1e-12
_SCORE = attrgetter("score")


class Rows(NamedTuple):
    """`columns` is the full propensity design transposed, the intercept first."""

    columns: np.ndarray
    treatment: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        return Rows(self.columns.take(rows, 1), self.treatment[rows], self.y[rows], weights)


class Model(NamedTuple):
    """A logistic propensity model, and the clever covariate in each arm and in the observed one."""

    members: tuple[int, ...]
    solution: Solution
    propensity: np.ndarray
    clever: np.ndarray
    observed: np.ndarray


@dataclass(slots=True)
class Candidate:
    """`base`, or the initial fit if there is none, moved by `epsilon` along `model`."""

    base: "Candidate | None"
    model: Model
    epsilon: float
    logits: np.ndarray
    means: np.ndarray
    residuals: np.ndarray
    influence: np.ndarray
    estimate: float
    loss: float
    score: float


class Search:
    """Fits on the first `trained` rows, and carries every candidate to the others too."""

    def __init__(
        self,
        rows: Rows,
        logits: np.ndarray,
        trained: int,
        bound: float,
        penalised: bool,
        solver: Callable[..., Solution],
    ) -> None:
        self.rows, self.logits, self.trained = rows, logits, trained
        self.bound, self.penalised, self.solver = bound, penalised, solver
        size = len(rows.y)
        self._own = np.arange(size) + size * rows.treatment.astype(np.intp)
        self._weights = None if rows.weights is None else rows.weights[:trained]
        self._mass = trained if self._weights is None else self._weights.sum()

    def steps(self, order: Sequence[int] | str | None) -> Iterator[Candidate]:
        """The fit with no covariate, then one for each that enters, greedily or in `order`."""
        base, step = None, self.candidate(None, self.model((0,)))
        yield step
        unused = list(range(1, len(self.rows.columns)))
        if isinstance(order, str):
            unused.sort(key=lambda j: self.candidate(None, self.model((0, j), step.model)).score)
        elif order is not None:
            unused = list(order)
        while unused:
            last = step
            models = [
                self.model((*last.model.members, j), last.model)
                for j in (unused if order is None else unused[:1])
            ]
            step = min((self.candidate(base, model) for model in models), key=_SCORE)
            if min(last.score - step.score, last.loss - step.loss) <= _LEAST_GAIN:
                base = last
                step = min((self.candidate(base, model) for model in models), key=_SCORE)
            unused.remove(step.model.members[-1])
            yield step

    def model(self, members: tuple[int, ...], smaller: Model | None = None) -> Model:
        rows, trained = self.rows, self.trained
        columns = rows.columns.take(members, 0)
        start = None
        if smaller is not None and not smaller.solution.in_doubt:
            start = [*smaller.solution.coefficients.tolist(), 0.0]
        try:
            solution = self.solver(
                columns[:, :trained].T,
                rows.treatment[:trained],
                "logit",
                self._weights,
                None,
                start,
            )
        except NotEstimable as failure:
            raise NotEstimable(failure.reason, stage="propensity") from failure
        propensity = expit(solution.coefficients @ columns)
        clever = SIGNS / arm_probabilities(propensity, self.bound)
        return Model(members, solution, propensity, clever, self.observed(clever))

    def candidate(self, base: Candidate | None, model: Model) -> Candidate:
        y, weights, trained = self.rows.y, self.rows.weights, self.trained
        logits = self.logits if base is None else base.logits
        offset = logits.take(self._own[:trained])
        epsilon = fluctuate(y[:trained], offset, model.observed[:trained, None], self._weights)[0]
        logits = logits + epsilon * model.clever
        means = expit(logits)
        residuals, effects = y - self.observed(means), means[1] - means[0]
        estimate = self._total(effects) / self._mass
        influence = model.observed * residuals + (effects - estimate)
        score = loss = self._total(residuals * residuals)
        if weights is not None:
            influence *= weights
        if self.penalised:  # the curve's mean is zero on the rows that were targeted
            score += influence[:trained] @ influence[:trained] / trained
        return Candidate(
            base, model, epsilon, logits, means, residuals, influence, estimate, loss, score
        )

    def observed(self, by_arm: np.ndarray) -> np.ndarray:
        """Each row's value in the arm that it is in."""
        return by_arm.take(self._own)

    def _total(self, values: np.ndarray) -> float:
        values = values[: self.trained]
        return values.sum() if self._weights is None else self._weights @ values
