"""Collaborative TMLE of the average effect."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.collaborative.sandwich import sandwich_influence
from simstudy.estimators.collaborative.search import Candidate, Rows, Search
from simstudy.estimators.collaborative.selection import SelectionPath
from simstudy.estimators.fluctuation import Scale
from simstudy.estimators.nuisances import OutcomeRegression, fit_outcome, has_sandwich
from simstudy.estimators.options import check_bound, check_options
from simstudy.estimators.targets import ArmMeans, report
from simstudy.learners.glm import GLM
from simstudy.learners.glm.solver import maximise, solve
from simstudy.learners.tuning import tuning_folds

MAX_GREEDY, MAX_ORDERED = 200, 1000


@dataclass(frozen=True)
class CTMLE:
    """Collaborative TMLE: the propensity model gets only covariates that improve the targeted fit.

    Covariates enter a logistic model one at a time, and cross-validation picks where to stop. With
    no `order` the best one enters at each step. `order` may list those that enter first, the rest
    following as in the data, or be `logistic`: ranked once, by how well each does alone.

    The `se` `sandwich` counts the noise of every fit, and needs a GLM for the outcome. `full` takes
    the efficient curve at the propensity model of all covariates. `auto` is the first of them that
    applies. `influence`, the efficient curve at the selected model, is too small.
    """

    outcome: Any = field(default_factory=GLM)
    order: Sequence[str] | str | None = None
    penalty: str = "variance+bias"
    outcome_covariates: Sequence[str] | None = None
    by_arm: bool | None = None
    folds: Any = 5
    propensity_bound: float = 0.025
    outcome_bound: float = 0.0005
    se: str = "auto"
    level: float = 0.95
    se_choices: ClassVar = ("auto", "sandwich", "full", "influence", "none")
    targets: ClassVar = ("ate",)
    ddof: ClassVar = 1

    def __post_init__(self) -> None:
        check_options(self)
        check_choice("penalty", self.penalty, ("variance+bias", "variance", "search", "none"))
        check_bound("propensity_bound", self.propensity_bound)
        check_bound("outcome_bound", self.outcome_bound)
        tuning_folds(self.folds)
        if isinstance(self.order, str):
            check_choice("order", self.order, ("logistic",))
        elif self.order is not None:
            if not isinstance(self.order, Sequence) or len(set(self.order)) < len(self.order):
                raise UsageError(f"order must list covariates, each once, not {self.order!r}.")
            object.__setattr__(self, "order", tuple(self.order))

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        names = data.matrix_names(data.covariates)
        order = self._order(data, names)
        seen = data
        if self.outcome_covariates is not None:
            seen = data.with_roles(covariates=self.outcome_covariates)
        q = fit_outcome(self.outcome, seen, None, self.by_arm)
        scale = Scale.of(data, None, self.outcome_bound)
        rows = Rows(
            np.vstack([np.ones(data.n_rows), data.matrix(data.covariates).T]),
            data.treatment,
            np.clip(scale.unit(data.outcome), 0, 1),  # a row without weight may lie off the scale
            None if data.roles.weights is None else data.weights,
        )
        criterion = self._cross_validate(data, rows, q, scale, order)
        best = int(np.argmin(criterion))

        search = self._search(rows, scale.logits(q.values), data.n_rows, solve)
        estimates = []
        for step, last in enumerate(search.steps(order)):
            estimates.append(scale.span * last.estimate)
            if step == best:
                chosen = last
        entered = tuple(names[j - 1] for j in last.model.members[1:])
        path = SelectionPath(entered, np.array(estimates), criterion, best)

        def influence(_: np.ndarray) -> np.ndarray:
            return scale.span * self._influence(chosen, last, search, q, scale)

        means = scale.low + scale.span * (chosen.means @ data.weights) / data.n_rows
        result = report(self, lambda _: ArmMeans(means, influence, path), data)
        result.extras = path.extras()
        return result

    def _order(self, data: Sample, names: list[str]) -> list[int] | str | None:
        """`order` as positions in the propensity design."""
        limit = MAX_GREEDY if self.order is None else MAX_ORDERED
        if len(names) > limit:
            raise UsageError(
                f"C-TMLE takes up to {MAX_GREEDY} covariates, or {MAX_ORDERED:,} with an `order` "
                f"such as 'logistic'; there are {len(names):,}."
            )
        if self.order is None or isinstance(self.order, str):
            return self.order
        first: list[str] = []
        for name in self.order:
            check_choice("covariate", name, dict.fromkeys([*data.covariates, *names]))
            first += [name] if name in names else data.matrix_names([name])
        return [names.index(name) + 1 for name in dict.fromkeys(first + names)]

    def _search(self, rows: Rows, logits: np.ndarray, trained: int, solver: Any) -> Search:
        return Search(rows, logits, trained, self.propensity_bound, self.penalty != "none", solver)

    def _cross_validate(
        self, data: Sample, rows: Rows, q: OutcomeRegression, scale: Scale, order: Any
    ) -> np.ndarray:
        """Each step's held-out criterion. The whole search is repeated without each fold."""
        sums = np.zeros((len(rows.columns), 3))
        folds = tuning_folds(self.folds).held_out(data)
        if len(folds) < 2:
            raise NotEstimable("cross-validation needs two or more folds", stage="data")
        for held in folds:
            train, moved = ~held, np.argsort(held, kind="stable")
            size, ordered = int(np.count_nonzero(train)), rows.take(moved)
            logits = scale.logits(q.predict(q.data, train).take(moved, 1))
            # A rare category may separate the arms in a fold; the bound makes the limit usable.
            search = self._search(ordered, logits, size, maximise)
            weights = data.weights[held]
            for step, candidate in enumerate(search.steps(order)):
                residuals, curve = candidate.residuals[size:], candidate.influence[size:]
                sums[step] += weights * residuals @ residuals, curve.sum(), curve @ curve
        loss, mean, square = sums[:, 0], sums[:, 1] / data.n_rows, sums[:, 2] / data.n_rows
        if "variance" in self.penalty:
            loss = loss + square - mean**2
        return loss + data.n_rows * mean**2 if "bias" in self.penalty else loss

    def _influence(
        self, chosen: Candidate, last: Candidate, search: Search, q: OutcomeRegression, scale: Scale
    ) -> np.ndarray:
        if self.se == "influence":
            return chosen.influence
        if self.se == "full" or (self.se == "auto" and not q.has_influence):
            change = (last.model.observed - chosen.model.observed) * chosen.residuals
            return chosen.influence + q.data.weights * change
        has_sandwich("sandwich", q)
        return sandwich_influence(chosen, search, q, scale)
