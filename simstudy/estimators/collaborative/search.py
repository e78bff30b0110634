"""The sequence of targeted fits, each with one more covariate in its propensity model.

Everything is on the outcome's unit scale. Arrays of shape (2, rows) hold the control first.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from simstudy.core.compiled import kernel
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
    residuals: np.ndarray
    influence: np.ndarray
    estimate: float
    loss: float
    score: float

    @property
    def means(self) -> np.ndarray:
        return expit(self.logits)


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
        self._mass = np.ones(size) if rows.weights is None else np.array(rows.weights)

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
        return Model(members, solution, propensity, clever, clever.take(self._own))

    def candidate(self, base: Candidate | None, model: Model) -> Candidate:
        y, trained = self.rows.y, self.trained
        logits = self.logits if base is None else base.logits
        offset = logits.take(self._own[:trained])
        epsilon = fluctuate(y[:trained], offset, model.observed[:trained, None], self._weights)[0]
        logits = logits + epsilon * model.clever
        odds, outputs = np.exp(np.minimum(logits, 700.0)), np.empty_like(logits)
        estimate, loss, variance = _assess(odds, model.observed, y, self._mass, trained, outputs)
        score = loss + variance if self.penalised else loss
        return Candidate(
            base, model, epsilon, logits, outputs[0], outputs[1], estimate, loss, score
        )


@kernel(reorder=True)
def _assess(
    odds: np.ndarray,
    clever: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    trained: int,
    outputs: np.ndarray,
) -> tuple[float, float, float]:
    """Fill in each row's residual and efficient influence. Over the trained rows, give the plug-in
    estimate, the residual sum of squares, and the variance of the curve, whose mean is zero."""
    residuals, influence = outputs[0], outputs[1]
    for i in range(len(y)):
        control, treated = odds[0, i] / (1 + odds[0, i]), odds[1, i] / (1 + odds[1, i])
        residuals[i] = y[i] - (treated if clever[i] > 0 else control)
        influence[i] = treated - control
    mass = total = loss = square = 0.0
    for i in range(trained):
        mass += weights[i]
        total += weights[i] * influence[i]
        loss += weights[i] * residuals[i] * residuals[i]
    estimate = total / mass
    for i in range(len(y)):
        influence[i] = weights[i] * (clever[i] * residuals[i] + influence[i] - estimate)
    for i in range(trained):
        square += influence[i] * influence[i]
    return estimate, loss, square / trained
