"""Students in schools: a clustered study, in the manner of the Learning Mindsets data."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import check_number
from simstudy.core.links import expit
from simstudy.core.sample import Roles, Sample
from simstudy.dgps.averages import average_effects

_EXPECTATIONS = np.array([0.02, 0.03, 0.05, 0.15, 0.30, 0.30, 0.15])  # the chances of 1, ..., 7


@dataclass(frozen=True)
class Schools:
    """`n` students in schools of unequal size, `school_size` on average.

    A student's expectation of success confounds. The effect averages `effect`; it falls by
    `moderation` with each SD of a school's mindset, and varies between schools by `effect_sd`
    for reasons that no covariate shows. `school_sd` is the like spread of outcomes. Size is
    unrelated to all of these, so the mean over students is also the mean over schools.
    """

    school_size: int = 50
    effect: float = 0.25
    moderation: float = 0.1
    effect_sd: float = 0.15
    school_sd: float = 0.2
    roles: ClassVar = Roles(cluster="school")

    def __post_init__(self) -> None:
        least = {"school_size": 1, "effect_sd": 0, "school_sd": 0}
        for name, value in vars(self).items():
            check_number(name, value, least.get(name, -math.inf))

    def sample(self, n: int, rng: Generator) -> Sample:
        count = max(1, round(n / self.school_size))
        smallest = max(1, n // (3 * count))
        sizes = smallest + rng.multinomial(n - smallest * count, rng.dirichlet(np.full(count, 2.0)))
        school = np.repeat(np.arange(count), sizes)
        mindset, achievement, poverty, level, response = rng.standard_normal((5, count))[:, school]
        expectation = 1.0 + rng.choice(7, n, p=_EXPECTATIONS)
        first_generation, female = (rng.random((2, n)) < [[0.3], [0.5]]).astype(np.float64)
        treated = rng.random(n) < _treatment_chance(expectation, mindset)
        y0 = _control_mean(expectation, first_generation, achievement)
        y0 += self.school_sd * level + 0.5 * rng.standard_normal(n)
        y1 = y0 + self._effect(mindset) + self.effect_sd * response
        columns = {
            "school": school,
            "expectation": expectation,
            "first_generation": first_generation,
            "female": female,
            "mindset": mindset,
            "achievement": achievement,
            "poverty": poverty,
            "A": treated.astype(np.float64),
            "Y": np.where(treated, y1, y0),
        }
        return Sample(columns, self.roles, hidden={"Y0": y0, "Y1": y1})

    def truth(self) -> dict[str, float]:
        nodes, weights = np.polynomial.hermite_e.hermegauss(40)
        expectation, mindset = np.meshgrid(np.arange(1.0, 8), nodes)
        chance = _treatment_chance(expectation, mindset)
        return average_effects(self._effect(mindset), chance, np.outer(weights, _EXPECTATIONS))

    def propensity(self, data: Sample) -> np.ndarray:
        return _treatment_chance(data.numbers("expectation"), data.numbers("mindset"))

    def outcome_regression(self, data: Sample) -> np.ndarray:
        control = _control_mean(
            *map(data.numbers, ("expectation", "first_generation", "achievement"))
        )
        return control + data.binary("A") * self._effect(data.numbers("mindset"))

    def _effect(self, mindset: np.ndarray) -> np.ndarray:
        return self.effect - self.moderation * mindset


def _treatment_chance(expectation: np.ndarray, mindset: np.ndarray) -> np.ndarray:
    return expit(-0.6 + 0.15 * (expectation - 5) - 0.15 * mindset)


def _control_mean(
    expectation: np.ndarray, first_generation: np.ndarray, achievement: np.ndarray
) -> np.ndarray:
    return 0.2 * (expectation - 5) - 0.15 * first_generation + 0.15 * achievement
