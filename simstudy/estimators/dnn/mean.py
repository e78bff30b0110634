"""The mean of the outcome at target points."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.estimate import Estimate
from simstudy.core.sample import as_sample
from simstudy.estimators.dnn.diagnostics import weighted_quantile
from simstudy.estimators.dnn.fit import LocalFit, check_local_options, prepare
from simstudy.estimators.dnn.neighbourhood import Neighbourhood
from simstudy.estimators.dnn.signals import Signal


@dataclass(frozen=True)
class DNNMean:
    """Distributional nearest neighbours estimate of E[Y | X = x], with a jackknife SE."""

    points: Any = None
    covariates: Sequence[str] | None = None
    weighting: Any = None
    diagnostics: bool = False
    level: float = 0.95

    def __post_init__(self) -> None:
        check_local_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        data = as_sample(data, rng)
        local = prepare(data, self.covariates, self.points, self.weighting)
        outcome = data.outcome
        signal = Signal("mean", outcome, partial(_outcome_diagnostics, outcome))
        return LocalFit(*local, signal, self.level).results(self.diagnostics)[0]


def _outcome_diagnostics(outcome: np.ndarray, near: Neighbourhood) -> dict[str, float]:
    values = outcome[near.rows]
    return {f"outcome_q{q}": weighted_quantile(values, near.weights, q / 100) for q in (10, 50, 90)}
