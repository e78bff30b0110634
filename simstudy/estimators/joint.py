"""Covariance and joint tests of estimates made on the same rows, from their influence curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.estimate import Estimate, as_estimates
from simstudy.core.sample import as_sample
from simstudy.estimators.inference import cluster_sums


def covariance(results: Sequence[Estimate], data: Any) -> np.ndarray:
    """The results' covariance matrix. `data`, the sample behind them all, gives the clusters.

    Correlations are those of the influence curves; the diagonal holds each result's own se squared.
    """
    data, results = as_sample(data), as_estimates(results)
    sums = []
    for result in results:
        if result.failure is not None:
            raise result.failure
        if result.influence is None or np.shape(result.se) != () or result.se is None:
            raise UsageError(f"The result for '{result.target}' has no influence curve.")
        if result.influence.shape != (data.n_rows,):
            raise UsageError(
                f"The result for '{result.target}' comes from {len(result.influence)} rows, "
                f"but the data has {data.n_rows}."
            )
        sums.append(cluster_sums(result.influence, data.clusters))
    products = np.atleast_2d(np.cov(sums))
    spreads = np.sqrt(products.diagonal())
    scales = np.array([result.se for result in results]) / np.where(spreads > 0, spreads, np.inf)
    return products * np.outer(scales, scales)


def joint_test(results: Sequence[Estimate], data: Any, null: Any = 0.0) -> Estimate:
    """Wald's chi-squared test that the targets equal `null`: a number, or one for each result."""
    from scipy.special import chdtrc

    results = as_estimates(results)
    if np.shape(null) not in ((), (len(results),)):
        raise UsageError(f"null must be one number, or one for each of {len(results)} results.")
    matrix = covariance(results, data)
    ses = np.sqrt(matrix.diagonal())
    if not ses.all() or np.linalg.eigvalsh(matrix / np.outer(ses, ses))[0] < 1e-12:
        raise NotEstimable("one of the estimates is a function of the others; leave it out", "se")
    z = (np.array([result.estimate for result in results]) - null) / ses
    statistic = float(z @ np.linalg.solve(matrix / np.outer(ses, ses), z))
    return Estimate(
        "joint",
        p_value=float(chdtrc(len(results), statistic)),
        extras={"chi_squared": statistic, "constraints": len(results)},
    )


@dataclass(frozen=True)
class JointTest:
    """Wald's test that all of an estimator's targets equal their null values."""

    estimator: Any
    null_values: float | Mapping[str, float] = 0.0

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        results, null = as_estimates(self.estimator(data, rng)), self.null_values
        if not isinstance(null, Mapping):
            return joint_test(results, data, null)
        for target in null:
            check_choice("target", target, [result.target for result in results])
        tested = [result for result in results if result.target in null]
        return joint_test(tested, data, [null[result.target] for result in tested])
