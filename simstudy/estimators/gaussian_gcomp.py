"""G-computation over a Gaussian law fitted to the covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import frozen
from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.nuisances import fit_outcome
from simstudy.estimators.options import check_options, check_range
from simstudy.learners.glm import GLM

_POINTS = 4096


@dataclass(frozen=True)
class GaussianGComputation:
    """The average effect of an outcome regression, over a Gaussian law in place of the rows.

    The law is fitted by maximum likelihood, and then restricted to `support`, [low, high] for every
    covariate. It shows what a wrong model for the covariates costs. For a standard error, wrap it
    in `Bootstrap`.
    """

    outcome: Any = field(default_factory=GLM)
    by_arm: bool | None = None
    support: Sequence[float] | None = None
    targets: ClassVar = ("ate",)

    def __post_init__(self) -> None:
        check_options(self)
        if self.support is not None:
            object.__setattr__(self, "support", check_range("support", self.support))

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        points = self._points(data)
        control, treated = fit_outcome(self.outcome, data, None, self.by_arm).predict(points)
        return Estimate("ate", float((treated - control).mean()))

    def _points(self, data: Sample) -> Sample:
        """Rows of equal mass under the fitted law."""
        columns = [data.numbers(name) for name in data.covariates]
        if not columns:
            raise UsageError("A Gaussian law needs at least one covariate.")
        x = np.column_stack(columns)
        mean = np.average(x, axis=0, weights=data.weights)
        scaled = (x - mean) * np.sqrt(data.weights / len(x))[:, None]
        _, spreads, axes = np.linalg.svd(scaled, full_matrices=False)
        points = mean + _normal_points(len(spreads)) * spreads @ axes
        if self.support is not None:
            low, high = self.support
            points = points[((low <= points) & (points <= high)).all(axis=1)]
            if len(points) < _POINTS // 20:
                raise NotEstimable("under 5% of the fitted Gaussian law lies within the support")
        blocks = np.split(points, np.cumsum([column[0].size for column in columns[:-1]]), axis=1)
        named = {
            name: block.reshape(-1, *column.shape[1:])
            for name, block, column in zip(data.covariates, blocks, columns, strict=True)
        }
        return Sample(named, data.roles)


@cache
def _normal_points(dimension: int) -> np.ndarray:
    """Sobol' points, each moved to the middle of its cell, as standard normal vectors."""
    from scipy.stats import norm, qmc

    return frozen(norm.ppf(qmc.Sobol(dimension, scramble=False).random(_POINTS) + 0.5 / _POINTS))
