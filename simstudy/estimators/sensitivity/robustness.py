"""Cinelli and Hazlett's omitted-variable analysis of a least-squares coefficient."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError, check_choice, check_number
from simstudy.core.estimate import Estimate, critical_value
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.sensitivity.finding import as_result
from simstudy.learners.fitting import fit
from simstudy.learners.glm import GLM

_LINEAR = GLM(family="linear")


@dataclass(frozen=True)
class Robustness:
    """Strengths are partial R^2: shares of residual variance that a confounder would explain.

    One that explains `value` of both treatment and outcome removes the share `q` of the estimate;
    at `significance_value` the interval reaches that far. `partial_r2` is the treatment's own.
    """

    value: float
    significance_value: float
    partial_r2: float
    result: Estimate = field(repr=False)

    def adjusted(self, r2_treatment: float, r2_outcome: float) -> Estimate:
        """The estimate moved towards zero by a confounder of this strength."""
        check_number("r2_outcome", r2_outcome, 0, 1)
        if check_number("r2_treatment", r2_treatment, 0, 1) == 1:
            raise UsageError("A confounder cannot explain all of the treatment's variance.")
        result, df = self.result, self.result.df
        bias = result.se * math.sqrt(df * r2_outcome * r2_treatment / (1 - r2_treatment))
        se = result.se * math.sqrt((1 - r2_outcome) / (1 - r2_treatment) * df / (df - 1))
        extras = {"r2_treatment": r2_treatment, "r2_outcome": r2_outcome}
        estimate = result.estimate - math.copysign(bias, result.estimate)
        return Estimate(result.target, estimate, se, df - 1, extras=extras)

    def benchmark(
        self, covariate: str | Sequence[str], kd: float = 1.0, ky: float | None = None
    ) -> Estimate:
        """`adjusted` for a confounder `kd` times as strong as a covariate, or a group of them, in
        explaining the treatment, and `ky` times (by default `kd`) in explaining the outcome."""
        data = self.result.details
        if not isinstance(data, Sample):
            raise UsageError("A benchmark needs the data: start from least_squares(data).")
        kd, ky = check_number("kd", kd, 0), check_number("ky", kd if ky is None else ky, 0)
        names = [covariate] if isinstance(covariate, str) else list(covariate)
        for name in names:
            check_choice("covariate", name, data.covariates)
        treatment = data.roles.treatment
        rd = _partial_r2(data, treatment, data.covariates, names)
        ry = _partial_r2(data, data.roles.outcome, (treatment, *data.covariates), names)
        if kd * rd >= 1 - rd:
            raise UsageError(
                f"No confounder can be {kd:g} times as strong as {', '.join(names)}: "
                f"kd must be below {(1 - rd) / rd:.3g}."
            )
        shared = kd * rd**2 / ((1 - kd * rd) * (1 - rd))
        r2_outcome = (math.sqrt(ky) + math.sqrt(shared)) ** 2 / (1 - shared) * ry / (1 - ry)
        return self.adjusted(kd * rd / (1 - rd), min(r2_outcome, 1.0))


def least_squares(data: Any) -> Estimate:
    """The coefficient of the treatment, binary or not, with its classical standard error."""
    data = as_sample(data)
    if data.clusters is not None:
        raise UsageError("The classical standard error needs independent rows, not clusters.")
    treatment = data.roles.treatment
    model = fit(_LINEAR, data, data.roles.outcome, (*data.covariates, treatment)).model
    if treatment not in model.names:
        raise NotEstimable(f"'{treatment}' is constant, or collinear with the covariates")
    solution = model.solution
    df = len(solution.index) - len(model.names)
    if df < 2:
        raise NotEstimable("too few rows for the covariates")
    return Estimate(
        "ate", float(solution.coefficients[-1]), float(solution.se[-1]), df, details=data
    )


def robustness_value(
    result: Any,
    se: float | None = None,
    df: float | None = None,
    *,
    q: float = 1.0,
    alpha: float = 0.05,
    target: str | None = None,
) -> Robustness:
    """The robustness value of a fitted result, or of a coefficient with its `se` and residual `df`.

    The theory is exact for `least_squares`, and only a guide for other estimators.
    """
    if isinstance(result, Real):
        result = Estimate("ate", check_number("The estimate", result))
    result = as_result(result, target)
    df = result.df if df is None else df
    if df is None and result.influence is not None:
        df = len(result.influence) - 2
        warnings.warn(
            "The robustness value is derived for least squares. For this estimator it is a rough "
            f"guide, with {df} degrees of freedom.",
            stacklevel=2,
        )
    result.se = se = check_number("se", result.se if se is None else se, 0, ends="()")
    result.df = df = check_number("df, the residual degrees of freedom,", df, 2)
    t = result.estimate / se
    f = check_number("q", q, 0, ends="()") * abs(t) / math.sqrt(df)
    level = 1 - check_number("alpha", alpha, 0, 1, ends="()")
    critical = float(critical_value(level, df - 1)) / math.sqrt(df - 1)
    if f <= critical or f * critical < 1:
        significance = _equal_strength(max(f - critical, 0.0))
    else:
        significance = (f**2 - critical**2) / (1 + f**2)
    return Robustness(_equal_strength(f), significance, t**2 / (t**2 + df), result)


def _equal_strength(f: float) -> float:
    """The root of r^2 / (1 - r) = f^2."""
    return 2 * f / (f + math.hypot(f, 2))


def _partial_r2(data: Sample, response: str, features: Sequence[str], names: list[str]) -> float:
    def residual_sum(features: Sequence[str]) -> float:
        fitted = fit(_LINEAR, data, response, features).predict(data)
        return float(data.weights @ np.square(data.numbers(response) - fitted))

    others = [name for name in features if name not in names]
    return max(1 - residual_sum(features) / residual_sum(others), 0.0)
