"""The targeting step: a logistic fluctuation of an outcome regression that was scaled to [0, 1]."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy.core.columns import refuse
from simstudy.core.errors import NotEstimable
from simstudy.core.links import expit, logit
from simstudy.core.sample import Sample
from simstudy.estimators.nuisances import SIGNS
from simstudy.estimators.scores import density_ratios
from simstudy.estimators.targets import arm_indicators, outcome_range
from simstudy.learners.glm import solve

FLUCTUATIONS = ("weighted", "per_arm", "single")


@dataclass(frozen=True)
class Scale:
    """Maps the outcome to [0, 1], and keeps predictions `bound` away from both ends."""

    low: float
    span: float
    bound: float = 0.0005

    @classmethod
    def of(
        cls, data: Sample, limits: Sequence[float] | None = None, bound: float = 0.0005
    ) -> "Scale":
        """The scale between `limits`, by default the sample's least and greatest outcome."""
        low, high = seen = outcome_range(data)
        if limits is not None:
            low, high = limits
            if seen[0] < low or seen[1] > high:
                y = data.outcome
                outside = ((y < low) | (y > high)) & (data.weights > 0)
                refuse(data.roles.outcome, y, outside, f"must lie in [{low:g}, {high:g}]")
        return cls(low, high - low, bound)

    def unit(self, values: np.ndarray) -> np.ndarray:
        return values if self.low == 0 and self.span == 1 else (values - self.low) / self.span

    def logits(self, predictions: np.ndarray) -> np.ndarray:
        bound = self.bound or 1e-15  # a logit must be finite
        return logit(np.minimum(np.maximum(self.unit(predictions), bound), 1 - bound))

    def restore(self, logits: np.ndarray) -> np.ndarray:
        unit = expit(logits)
        return unit if self.low == 0 and self.span == 1 else self.low + self.span * unit


@dataclass(frozen=True)
class Fluctuation:
    """A fitted move of both arms' logits. `q` and `g` are (2, rows), the control first."""

    kind: str
    population: str
    scale: Scale
    epsilon: np.ndarray  # (2, 1): each arm's step

    def __call__(self, q: np.ndarray, g: np.ndarray) -> np.ndarray:
        """The targeted outcome regression, at any rows."""
        return self._moved(self.scale.logits(q), density_ratios(g, self.population))

    def _moved(self, logits: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        step = self.epsilon if self.kind == "weighted" else self.epsilon * ratios
        return self.scale.restore(logits + step)


def target_outcome(
    data: Sample, q: np.ndarray, g: np.ndarray, scale: Scale, kind: str, population: str = "all"
) -> tuple[np.ndarray, Fluctuation]:
    """Move `q` until it solves the population's efficient score equation; give it and the move."""
    arms, logits, ratios = arm_indicators(data), scale.logits(q), density_ratios(g, population)
    own_logits, own_ratios = arms * logits, arms * ratios
    y, offset = scale.unit(data.outcome), own_logits[0] + own_logits[1]
    weights = None
    if data.roles.weights is not None:
        y, weights = np.clip(y, 0, 1), data.weights  # a row without weight may lie off the scale
    if kind == "weighted":
        inverse = own_ratios[0] + own_ratios[1]
        weights = inverse if weights is None else inverse * weights
        epsilon = fluctuate(y, offset, arms.T, weights)[:, None]
    elif kind == "per_arm":
        epsilon = fluctuate(y, offset, own_ratios.T, weights)[:, None]
    else:
        clever = own_ratios[1] - own_ratios[0]
        epsilon = SIGNS * fluctuate(y, offset, clever[:, None], weights)
    move = Fluctuation(kind, population, scale, epsilon)
    return move._moved(logits, ratios), move


def fluctuate(
    y: np.ndarray, offset: np.ndarray, covariates: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The coefficients of a logistic fit of `y` in [0, 1] on (rows, k) `covariates`, from zero."""
    start = np.zeros(covariates.shape[1])
    try:
        return solve(covariates, y, "logit", weights, offset, start).coefficients
    except NotEstimable as failure:
        raise NotEstimable(failure.reason, stage="targeting") from failure
