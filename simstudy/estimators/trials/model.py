"""The regression of a trial's outcome on treatment and covariates, and its sandwich variance."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_number
from simstudy.core.estimate import Estimate, critical_value
from simstudy.core.sample import Sample
from simstudy.estimators.inference import cluster_sums, standard_error
from simstudy.estimators.options import check_options
from simstudy.estimators.targets import check_units
from simstudy.learners.glm.design import build_design, plain_column
from simstudy.learners.glm.formula import Formula, parse_formula
from simstudy.learners.glm.learner import GLMModel, checked_formula, fit_design
from simstudy.learners.glm.solution import NOTHING, read_only

FAMILIES = ("identity", "log", "logit", "probit", "poisson", "modified_poisson")
TREATMENT = 1  # its column, after the intercept


@dataclass(slots=True)
class TrialFit:
    """`counts` holds frequency weights. `no_likelihood` says why only a sandwich is valid."""

    model: GLMModel
    counts: np.ndarray | None
    no_likelihood: str | None

    @property
    def extras(self) -> dict[str, Any]:
        solution = self.model.solution
        extras: dict[str, Any] = {"boundary": float(solution.on_boundary)}
        if len(solution.root) < len(solution.coefficients):
            extras["dropped"] = ", ".join(self.model.dropped)
        return extras

    def root(self) -> np.ndarray:
        """root' root is the model's covariance of the coefficients, aliased ones included."""
        if self.model.solution.on_boundary:  # it would treat the active constraints as known
            raise NotEstimable("boundary", stage="se")
        return self.model.solution.expected_root()

    def influence(self, direction: np.ndarray) -> np.ndarray:
        """The influence curve of `direction @ coefficients`, by the expected information."""
        root, model = self.root(), self.model
        return (model.data.n_rows * (root @ direction) @ root) @ model.columns * model.scores

    def set_sandwich(self, result: Estimate, curve: np.ndarray) -> None:
        """HC0; with G clusters, times G / (G - 1) and on G - 1 degrees of freedom."""
        data = self.model.data
        if self.counts is not None and data.clusters is None:
            each = curve / np.sqrt(np.where(self.counts > 0, self.counts, 1.0))
            result.se = checked_se(standard_error(each, centred=False))
            return
        check_units(data)
        se = standard_error(curve, data.clusters, centred=data.clusters is not None)
        result.se, result.influence = checked_se(se), curve
        if data.clusters is not None:
            result.df = int(np.count_nonzero(cluster_sums(data.weights, data.clusters))) - 1


def checked_se(se: float) -> float:
    if not 0 < se < math.inf:
        raise NotEstimable("singular_information", stage="se")
    return se


def set_wald(result: Estimate, null_value: float, level: float) -> float:
    """Fill in the interval and the p-value from `se`; return the squared statistic."""
    margin = critical_value(level, result.df) * result.se
    result.lower, result.upper = result.estimate - margin, result.estimate + margin
    statistic = ((result.estimate - null_value) / result.se) ** 2
    result.p_value = chi_square_tail(statistic, result.df)
    return statistic


def chi_square_tail(statistic: float, df: float | None = None) -> float:
    """On one degree of freedom; with `df`, the tail of Student's t squared."""
    if df is None:
        return math.erfc(math.sqrt(statistic / 2))
    from scipy.special import stdtr

    return float(2 * stdtr(df, -math.sqrt(statistic)))


def check_trial_options(estimator: Any) -> None:
    """Validate whichever of the trial analyses' common options a frozen estimator has."""
    check_options(estimator)
    options = vars(estimator)
    if "formula" in options:
        options["formula"] = checked_formula(options["formula"])
    for name, valid in (
        ("family", FAMILIES),
        ("weighting", ("sampling", "frequency")),
        ("interval", (True, False)),
    ):
        if name in options:
            check_choice(name, options[name], valid)
    check_number("null_value", options.get("null_value", 0.0))


def fit_trial(
    data: Sample, family: str, formula: str | None, weighting: str, interactions: bool = False
) -> TrialFit:
    """The treatment comes before every covariate, so it is never the aliased column."""
    roles = data.roles
    terms = trial_formula(formula, data.covariates, roles.treatment, roles.outcome, interactions)
    design, columns, _ = build_design(terms, data)
    y = read_only(plain_column(roles.outcome, data))
    weights = None
    if roles.weights is not None:
        _, weights = data.weights, data.numbers(roles.weights)  # checked, but not rescaled
    if y.ndim != 1 or design.shapes[0] is not None:
        raise UsageError("The outcome and the treatment must each be one column of numbers.")

    unclear, treated, controls, fractional, low, high = _tally(
        columns[TREATMENT], y, NOTHING if weights is None else weights
    )
    if unclear:
        data.binary(roles.treatment)
    if not (treated and controls):
        raise NotEstimable("no_treatment_variation")
    if low == high and (low == 0 or (low == 1 and family != "poisson")):
        data.numbers(roles.outcome)
        raise NotEstimable("constant_outcome")
    solved = "poisson" if family == "modified_poisson" else family
    model = fit_design(design, columns, data, roles.outcome, y, solved, weights)

    no_likelihood = None
    if family == "modified_poisson":
        no_likelihood = "modified Poisson regression"
    elif weights is not None and weighting == "sampling":
        no_likelihood = "sampling weights (for counts of rows, set weighting=frequency)"
    elif roles.cluster is not None:
        no_likelihood = "clusters"
    elif fractional:
        no_likelihood = "a fractional outcome"
    return TrialFit(model, weights if weighting == "frequency" else None, no_likelihood)


@cache
def trial_formula(
    text: str | None, covariates: tuple[str, ...], treatment: str, outcome: str, interactions: bool
) -> Formula:
    """The intercept, the treatment, then the terms of `text`."""
    given = parse_formula(text or ".", covariates)
    if () not in given.terms:
        raise UsageError(f"The formula '{text}' must keep its intercept.")
    if outcome in given.names:
        raise UsageError(f"The formula for '{outcome}' uses '{outcome}' itself.")
    terms = tuple(t for t in given.terms if t and [f.column for f in t] != [treatment])
    if not interactions and treatment in Formula(terms, given.offsets).names:
        raise UsageError(
            f"In the formula '{text}', the coefficient of '{treatment}' would not be its effect. "
            "Standardisation takes such formulas."
        )
    main = next((t for t in given.terms if [f.column for f in t] == [treatment]), None)
    first = main or parse_formula(".", (treatment,)).terms[1]
    return Formula(((), first, *terms), given.offsets)


@kernel(reorder=True)
def _tally(
    treatment: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[int, int, int, int, float, float]:
    """Counts of treatments that are not 0 or 1; then, among rows with weight, counts of each arm
    and of fractional outcomes, and the least and greatest outcome."""
    unclear = treated = controls = fractional = 0
    low, high = np.inf, -np.inf
    for i in range(len(y)):
        unclear += (treatment[i] != 0) & (treatment[i] != 1)
        if len(weights) == 0 or weights[i] > 0:
            treated += treatment[i] == 1
            controls += treatment[i] == 0
            fractional += y[i] != np.floor(y[i])
            low, high = min(low, y[i]), max(high, y[i])
    return unclear, treated, controls, fractional, low, high
