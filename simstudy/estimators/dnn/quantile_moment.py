"""The moment of a partially linear quantile model, and the sandwich for its coefficients."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.estimate import Estimate, critical_value
from simstudy.estimators.dnn import jackknife
from simstudy.estimators.dnn.coefficients import LocalRows, solve_coefficients
from simstudy.estimators.dnn.diagnostics import weighted_quantile
from simstudy.estimators.dnn.neighbourhood import Neighbourhood

NO_DENSITY = (
    "A coefficient's standard error and interval need the outcome's density at its quantile, but "
    "no density was given. Set density='kernel', or name the column that holds it."
)


@dataclass(frozen=True)
class QuantileSolution:
    """At one point. `theta_start` is None for a supplied theta; `jacobian`, without a density."""

    theta: np.ndarray
    theta_start: np.ndarray | None
    moment: np.ndarray
    moment_vcov: np.ndarray
    bandwidth: float | None
    jacobian: np.ndarray | None
    sandwich: np.ndarray | None

    @property
    def moment_se(self) -> np.ndarray:
        return np.sqrt(np.diag(self.moment_vcov))

    @property
    def theta_vcov(self) -> np.ndarray:
        if self.sandwich is None:
            raise UsageError(NO_DENSITY)
        return self.sandwich

    @property
    def theta_se(self) -> np.ndarray:
        return np.sqrt(np.diag(self.theta_vcov))

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        margin = critical_value(level) * self.theta_se
        return self.theta - margin, self.theta + margin


@dataclass(slots=True)
class QuantileMoment:
    """E[(quantile - 1{y <= d'theta}) v | x] = 0, with the arrays of `coefficients` at all rows.

    `theta` is the supplied coefficients, or the name of the method that solves for them.
    """

    names: list[str]
    y: np.ndarray
    d: np.ndarray
    v: np.ndarray
    quantile: float
    theta: np.ndarray | str
    density: np.ndarray | str | None
    meat: str
    is_vector = True

    def solve(self, near: Neighbourhood) -> QuantileSolution:
        index, weights = near.rows, near.weights
        rows = LocalRows(self.y[index], self.d[index], self.v[index], weights, self.quantile)
        if isinstance(self.theta, str):
            start, theta = solve_coefficients(rows, self.theta)
        else:
            start, theta = None, self.theta
        scores = rows.scores(theta)
        moment, moment_vcov = weights @ scores, jackknife.covariance(near, scores.T)
        if self.density is None:
            return QuantileSolution(theta, start, moment, moment_vcov, None, None, None)
        if isinstance(self.density, str):
            bandwidth, density = _kernel_density(rows.y, rows.d @ theta, near)
        else:
            bandwidth, density = None, self.density[index]
        jacobian = (rows.v.T * (weights * density)) @ rows.d
        gram = (rows.v.T * weights) @ rows.v
        analytic = self.quantile * (1 - self.quantile) * gram / near.n_eff
        meat = analytic if self.meat == "analytic" else moment_vcov
        sandwich = _sandwich(jacobian, meat, np.sqrt(np.diag(gram)))
        return QuantileSolution(theta, start, moment, moment_vcov, bandwidth, jacobian, sandwich)

    def estimates(self, neighbourhoods: Iterable[Neighbourhood]) -> list[Estimate]:
        if isinstance(self.theta, str):
            return self._coefficients(neighbourhoods, self.theta)
        return self._moments([self.solve(near) for near in neighbourhoods], self.theta)

    def diagnose(self, near: Neighbourhood) -> dict[str, float]:
        v = self.v[near.rows]
        least, most = np.linalg.eigvalsh((v.T * near.weights) @ v)[[0, -1]]
        try:
            solution = self.solve(near)
            jacobian, bandwidth = solution.jacobian, solution.bandwidth
        except NotEstimable:
            jacobian = bandwidth = None
        singular = np.full(len(self.names), math.nan)
        if jacobian is not None and np.isfinite(jacobian).all():
            singular = np.linalg.svd(jacobian, compute_uv=False)
        return {
            "gram_min_eig": least,
            "gram_condition_number": most / least if least > 1.5e-8 else math.inf,
            **{f"jacobian_singular_value_{j + 1}": value for j, value in enumerate(singular)},
            "bandwidth": math.nan if bandwidth is None else bandwidth,
        }

    def _coefficients(self, neighbourhoods: Iterable[Neighbourhood], method: str) -> list[Estimate]:
        """A point that cannot be solved is NaN, and leaves the others standing."""
        missing = np.full(len(self.names), math.nan)
        solved, failures = [], []
        for near in neighbourhoods:
            try:
                found = self.solve(near)
                solved.append((found.theta, missing if found.sandwich is None else found.theta_se))
            except NotEstimable as failure:
                solved.append((missing, missing))
                failures.append(failure.reason)
        if len(failures) == len(solved):
            raise NotEstimable(failures[0])
        if failures:
            warnings.warn(f"no estimate at {len(failures)} points: {failures[0]}", stacklevel=2)
        thetas, errors = np.array(solved).transpose(1, 2, 0)
        extras = {"theta_source": method}
        return [
            Estimate(f"theta_{name}", theta, None if self.density is None else se, extras=extras)
            for name, theta, se in zip(self.names, thetas, errors, strict=True)
        ]

    def _moments(self, solutions: list[QuantileSolution], theta: np.ndarray) -> list[Estimate]:
        """An interval around the input would always cover, so the coefficient is only an extra."""
        moments = np.transpose([found.moment for found in solutions])
        errors = np.transpose([found.moment_se for found in solutions])
        results = []
        for j, name in enumerate(self.names):
            extras = {"theta_source": "supplied", "theta": float(theta[j])}
            if self.density is not None:
                extras["theta_se"] = np.array([found.theta_se[j] for found in solutions])
            se = None if np.isnan(errors[j]).all() else errors[j]
            results.append(Estimate(f"moment_{name}", moments[j], se, extras=extras))
        return results


def _kernel_density(
    y: np.ndarray, fitted: np.ndarray, near: Neighbourhood
) -> tuple[float, np.ndarray]:
    """Silverman's bandwidth under the weights, and each residual's normal kernel at 0."""
    weights, residuals = near.weights, y - fitted
    sd = math.sqrt(weights @ (residuals - weights @ residuals) ** 2)
    low, high = (weighted_quantile(residuals, weights, q) for q in (0.25, 0.75))
    bandwidth = 0.9 * min(sd, (high - low) / 1.34) * near.n_eff**-0.2
    if bandwidth <= 1e-12 * (weights @ np.abs(y)):  # tied residuals differ by their rounding
        return 0.0, np.full(len(residuals), math.nan)
    return bandwidth, np.exp(-((residuals / bandwidth) ** 2) / 2) / (bandwidth * math.tau**0.5)


def _sandwich(jacobian: np.ndarray, meat: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Singularity is judged free of the regressors' `units`."""
    if not np.isfinite(jacobian).all():
        problem = "the residuals are tied, so the kernel's bandwidth is 0"
    elif not units.all() or np.linalg.cond(jacobian / np.outer(units, units)) > 1e12:
        problem = "the moment's Jacobian is singular"
    else:
        bread = np.linalg.inv(jacobian)
        product = bread @ meat @ bread.T
        return (product + product.T) / 2
    warnings.warn(f"no standard error at a point where {problem}", stacklevel=2)
    return np.full(meat.shape, math.nan)
