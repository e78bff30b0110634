"""The randomisation test: keep the outcomes, and draw treatment again from the design."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import DataError, NotEstimable, UsageError, check_count
from simstudy.core.estimate import Estimate, as_estimates
from simstudy.core.sample import Sample, as_sample
from simstudy.designs.assignment import baseline, check_design, redraw
from simstudy.estimators.trials.model import check_trial_options
from simstudy.learners.fitting import predictions
from simstudy.learners.glm import GLM

MAX_ENUMERATED = 22
_CELLS_AT_ONCE = 2**17

Batches = Iterator[tuple[np.ndarray, np.ndarray]]  # assignments, and their weights


@dataclass(frozen=True)
class RandomisationTest:
    """A two-sided test that treatment adds `null_value` to everybody's outcome.

    The statistic is the difference in means: of the outcome, of its least-squares residuals on
    `formula`, or else the estimate of the estimator `statistic`. `design` defaults to the one
    that drew the sample. `draws="all"` enumerates. The interval takes the effect to be constant,
    so a binary outcome gets none.
    """

    design: Any = None
    formula: str | None = "1"
    statistic: Any = None
    draws: int | str = 999
    null_value: float = 0.0
    level: float = 0.95

    def __post_init__(self) -> None:
        check_trial_options(self)
        if self.design is not None:
            object.__setattr__(self, "design", check_design(self.design))
        if self.draws != "all":
            check_count("draws (unless 'all')", self.draws, 1, 10**7)
        if self.statistic is not None and not callable(self.statistic):
            raise UsageError(f"statistic must be an estimator, not {self.statistic!r}.")
        if self.statistic is not None and self.formula != "1":
            raise UsageError("Give a formula or a statistic, not both.")

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        if data.roles.weights is not None or data.roles.cluster is not None:
            raise UsageError(
                "A randomisation test needs one unweighted row for each unit assigned."
            )
        treated = data.treatment == 1
        if treated.all() or not treated.any():
            raise NotEstimable("no_treatment_variation")
        binary = bool(((data.outcome == 0) | (data.outcome == 1)).all())
        if binary and self.null_value:
            raise DataError("A binary outcome has no constant effect to test but null_value=0.")
        batches = self._assignments(data, treated)
        if self.statistic is not None:
            return self._by_estimator(data, batches)

        # The statistic of y - d * treatment is a - d * b, so one set of draws serves every d.
        residuals = np.column_stack([self._residuals(data), np.ones(data.n_rows)])
        parts = [(_differences(rows, residuals), weights) for rows, weights in batches]
        (a, b), weights = np.hstack([p[0] for p in parts]), np.concatenate([p[1] for p in parts])
        if b[0] < 1e-10:
            raise NotEstimable("the treatment is collinear with the covariates")
        p_value = _tail(a - self.null_value * b, weights, residuals[:, 0].std())
        result = Estimate("ate", float(a[0] / b[0]), p_value=p_value)
        if not binary:
            result.lower, result.upper = _limits(a, b, weights, self.level)
        return result

    def _assignments(self, data: Sample, treated: np.ndarray) -> Batches:
        """The observed assignment first, then the redraws."""
        design = self.design or data.context.get("design")
        if design is None:
            raise UsageError("Say how treatment was assigned, as in design=complete.")
        names = data.context.get("design_columns", data.covariates)
        units, n = baseline({name: data[name] for name in names}, data.n_rows), data.n_rows
        has_law = hasattr(design, "log_weights")
        observed = design.log_weights(units, treated[None])[0] if has_law else 0.0
        if observed == -np.inf:
            raise DataError(f"{design} cannot have given this assignment, in this order of rows.")
        if self.draws == "all" and not (has_law and n <= MAX_ENUMERATED):
            raise UsageError(
                f"draws=all needs a design with log_weights and at most {MAX_ENUMERATED} units."
            )
        yield treated[None], np.array([float(self.draws != "all")])
        total = 2**n if self.draws == "all" else int(self.draws)
        rng, size = data.stream("redraws"), max(_CELLS_AT_ONCE // n, 16)
        for first in range(0, total, size):
            count = min(size, total - first)
            if self.draws != "all":
                yield redraw(design, units, count, rng), np.ones(count)
                continue
            rows = np.arange(first, first + count)[:, None] >> np.arange(n) & 1 == 1
            weights = np.exp(design.log_weights(units, rows) - observed)
            yield rows[weights > 0], weights[weights > 0]

    def _residuals(self, data: Sample) -> np.ndarray:
        """(n, 2): the outcome's and the treatment's."""
        names = (data.roles.outcome, data.roles.treatment)
        values = np.array([data.outcome, data.treatment])
        if self.formula == "1":
            return (values - values.mean(axis=1, keepdims=True)).T
        if self.formula and "offset(" in self.formula:
            raise UsageError("A randomisation test's formula takes no offset.")
        learner = GLM(self.formula, "linear")
        return (values - [predictions(learner, data, name, data.covariates) for name in names]).T

    def _by_estimator(self, data: Sample, batches: Batches) -> Estimate:
        roles, rng = data.roles, data.stream("statistic")
        seed, untreated = rng.integers(2**63), data.outcome - self.null_value * data.treatment

        def analysed(outcome: np.ndarray, assignment: np.ndarray) -> Estimate:
            columns = {**data, roles.outcome: outcome, roles.treatment: 1.0 * assignment}
            sample = Sample(columns, roles, context=data.context).bound(seed.tobytes(), data.law)
            try:
                results = as_estimates(self.statistic(sample, np.random.default_rng(seed)))
            finally:
                sample.release()
            if len(results) != 1 or np.ndim(results[0].estimate):
                raise UsageError("The statistic must give a single estimate.")
            return results[0]

        def value(assignment: np.ndarray) -> float:
            try:
                return analysed(untreated, assignment).estimate or 0.0
            except NotEstimable:
                return 0.0

        observed = analysed(data.outcome, data.treatment)
        if observed.estimate is None:
            raise observed.failure or UsageError("The statistic must give a single estimate.")
        pairs = [(value(row), w) for rows, ws in batches for row, w in zip(rows, ws, strict=True)]
        values, weights = np.nan_to_num(np.array(pairs).T)
        # Iterative fits give tied statistics only to their own tolerance.
        p_value = _tail(values, weights, 1e4 * np.median(np.abs(values)))
        return Estimate(observed.target, observed.estimate, p_value=p_value)


def _differences(assignments: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(k, draws): differences in means of k centred columns, which a column of ones follows."""
    *sums, treated = (assignments.astype(np.float64) @ values).T
    controls, totals = len(values) - treated, values[:, :-1].sum(axis=0)[:, None]
    differences = sums / np.maximum(treated, 1) - (totals - sums) / np.maximum(controls, 1)
    return differences * (treated * controls > 0)


def _tail(statistics: np.ndarray, weights: np.ndarray, scale: float) -> float:
    """The share of statistics at least as far from 0 as the first."""
    extreme = np.abs(statistics) >= abs(statistics[0]) - 1e-10 * scale
    return float(weights[extreme].sum() / weights.sum())


def _limits(a: np.ndarray, b: np.ndarray, weights: np.ndarray, level: float) -> list[float]:
    """Each draw is as extreme as the observed one on an interval of effects around the estimate.

    A draw with as steep a statistic counts at every effect, which can only widen the limits.
    """
    steep = np.abs(b) >= b[0] * (1 - 1e-9)
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.array([(a[0] - a) / (b[0] - b), (a[0] + a) / (b[0] + b)])
    limits = []
    for side in (-1.0, 1.0):
        reach = np.where(steep, np.inf, (side * ends).max(axis=0))
        order = np.argsort(-reach)
        shares = weights[order].cumsum() / weights.sum()
        limits.append(side * float(reach[order[np.argmax(shares > 1 - level + 1e-12)]]))
    return limits
