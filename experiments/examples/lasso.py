"""A study with a fixed design whose size depends on n, scored by metrics."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Lasso

from simstudy import Estimate


@dataclass(frozen=True)
class SparseRegression:
    columns_per_row: float = 2
    signals: int = 5

    def prepare(self, n, rng):
        p = round(self.columns_per_row * n)
        return FixedDesign(rng.normal(size=(n, p)), np.where(np.arange(p) < self.signals, 1.0, 0.0))


@dataclass(frozen=True)
class FixedDesign:
    x: np.ndarray
    beta: np.ndarray

    def sample(self, n, rng):
        return {"X": self.x, "Y": rng.normal(self.x @ self.beta, 1)}

    def truth(self):
        return {"first_coefficient": self.beta[0]}


def lasso(data, rng, refit=False):
    """At the universal penalty for noise of variance 1."""
    x, y = data["X"], data["Y"]
    n, p = x.shape
    beta = Lasso(np.sqrt(2 * np.log(p) / n), fit_intercept=False).fit(x, y).coef_
    if refit:
        chosen = beta != 0
        beta[chosen] = np.linalg.lstsq(x[:, chosen], y)[0]
    return Estimate("first_coefficient", beta[0], details=beta)


def prediction_error(result, data, dgp):
    return np.mean((dgp.x @ (result.details - dgp.beta)) ** 2)


def false_selections(result, data, dgp):
    return np.sum((result.details != 0) & (dgp.beta == 0))
