"""The families: how a mean follows from a linear index."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.errors import UsageError, unknown
from simstudy.core.links import expit
from simstudy.learners.glm import _newton


@dataclass(frozen=True)
class Family:
    """`slope` is d mean / d index. A `bounded` family allows only indices in `allowed`."""

    name: str
    code: int
    mean: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    responses: tuple[float, float] = (0.0, 1.0)
    allowed: tuple[float, float] = (-math.inf, math.inf)
    bounded: bool = False

    def __reduce__(self) -> tuple:
        return family_named, (self.name,)


def _normal_cdf(index: Any) -> Any:
    from scipy.special import ndtr

    return ndtr(index)


def _normal_density(index: Any) -> Any:
    return np.exp(-0.5 * index**2) / math.sqrt(2 * math.pi)


def _logistic_density(index: Any) -> Any:
    odds = np.exp(-np.abs(index))
    return odds / (1 + odds) ** 2


FAMILIES = {
    family.name: family
    for family in (
        Family("linear", _newton.LINEAR, np.asarray, np.ones_like, (-math.inf, math.inf)),
        Family("logit", _newton.LOGIT, expit, _logistic_density),
        Family("probit", _newton.PROBIT, _normal_cdf, _normal_density),
        Family("poisson", _newton.POISSON, np.exp, np.exp, (0.0, math.inf)),
        Family("identity", _newton.IDENTITY, np.asarray, np.ones_like, (0, 1), (0, 1), True),
        Family("log", _newton.LOG, np.exp, np.exp, (0, 1), (-math.inf, 0), True),
    )
}


def family_named(name: str) -> Family:
    try:
        return FAMILIES[name]
    except KeyError:
        raise UsageError(unknown("family", name, FAMILIES)) from None
