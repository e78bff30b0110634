"""Lin's regression adjustment for randomised trials."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.inference import cluster_count, standard_error
from simstudy.estimators.nuisances import Nuisances, OutcomeRegression, fit_outcome, spare_rows
from simstudy.estimators.options import check_options
from simstudy.estimators.targets import check_units
from simstudy.learners.glm import GLM

_LEAST_SQUARES = GLM(family="linear")
_LEVERAGE_POWERS = {"hc0": 0.0, "hc2": 0.5, "hc3": 1.0}


@dataclass(frozen=True)
class Lin:
    """Lin's estimator: least squares on treatment, centred covariates and their products.

    The variance is robust (with clusters CR0, CR2 or CR3) and the interval is Student's. By
    default it counts the sampling of the covariates, as the population's ATE needs;
    `superpopulation=False` is for the effect in the sample at hand.
    """

    se: str = "hc2"
    superpopulation: bool = True
    level: float = 0.95
    se_choices: ClassVar = (*_LEVERAGE_POWERS, "none")
    targets: ClassVar = ("ate",)

    def __post_init__(self) -> None:
        check_options(self)
        check_choice("superpopulation", self.superpopulation, (True, False))

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        q = fit_outcome(_LEAST_SQUARES, data, by_arm=True)  # the same fit as the interacted one
        effects = q.values[1] - q.values[0]
        estimate = float(data.weights @ effects) / data.n_rows
        result = Estimate("ate", estimate, details=Nuisances(q, None))
        if self.se == "none":
            return result
        result.df = _degrees_of_freedom(data, q)
        curve = _residual_influence(q, _LEVERAGE_POWERS[self.se])
        variance = standard_error(curve, data.clusters, centred=False) ** 2
        if self.superpopulation:
            spread = data.weights * (effects - estimate)
            variance += standard_error(spread, data.clusters) ** 2
            curve += spread
        result.se, result.influence = math.sqrt(variance), curve
        result.lower, result.upper = result.interval(self.level)
        return result


def _degrees_of_freedom(data: Sample, q: OutcomeRegression) -> int:
    spare = sum(spare_rows(q.trained(arm).model) for arm in (0, 1))
    check_units(data)
    return spare if data.clusters is None else cluster_count(data) - 1


def _residual_influence(q: OutcomeRegression, power: float) -> np.ndarray:
    """The coefficient's influence curve, with residuals multiplied by (I - hat) ** -power."""
    data = q.data
    root_weights, bases, direction = np.sqrt(data.weights), [], []
    for arm, sign in ((0, -1.0), (1, 1.0)):
        model = q.trained(arm).model
        member = data.treatment == arm
        # Columns that are orthonormal on the arm's weighted rows, and zero on the other's.
        basis = model.design(data) @ model.solution.root[:, model.solution.kept].T
        basis /= np.linalg.norm(basis[member, 0] * root_weights[member])
        direction.append(sign * data.weights @ basis)
        bases.append(basis * (member * root_weights)[:, None])
    basis = np.hstack(bases)
    residuals = root_weights * (data.outcome - np.where(data.treatment == 1, *q.values[::-1]))
    if power:
        residuals = _inflated(residuals, basis, data.clusters, power)
    return basis @ np.concatenate(direction) * residuals


def _inflated(
    residuals: np.ndarray, basis: np.ndarray, clusters: np.ndarray | None, power: float
) -> np.ndarray:
    if clusters is None:
        return residuals * _inflation(np.einsum("ij,ij->i", basis, basis), power)
    result = residuals.copy()
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):  # clusters of one size go through the SVD together
        rows = order[starts[sizes == size, None] + np.arange(size)]
        axes, spreads, _ = np.linalg.svd(basis[rows], full_matrices=False)
        along = np.einsum("cik,ci->ck", axes, residuals[rows])
        result[rows] += np.einsum("cik,ck->ci", axes, along * (_inflation(spreads**2, power) - 1))
    return result


def _inflation(leverages: np.ndarray, power: float) -> np.ndarray:
    if leverages.max() > 1 - 1e-10:
        raise NotEstimable("a unit has leverage 1, so its variance is unknown; use se=hc0", "se")
    return (1 - leverages) ** -power
