"""Effects that vary with two of d uniform covariates: the designs of Wager and Athey (2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import UsageError, check_choice, check_count
from simstudy.core.links import expit
from simstudy.core.sample import Sample
from simstudy.core.streams import generator, make_key
from simstudy.dgps.averages import average_effects

DESIGNS = ("confounded", "smooth", "spike", "both")


@dataclass(frozen=True)
class Heterogeneous:
    """X uniform on the unit cube, and Y = b(X) + (A - 1/2) tau(X) + N(0, 1).

    `cate` is the effect at `n_points` test points: `drawn` afresh with each sample, `fixed` for
    all samples, or on a `line` along X1 with the other covariates at 1/2. `points` may also list
    them. `rescale` gives b and tau unit standard deviation, unless they are constant.
    """

    design: str = "smooth"
    d: int = 10
    points: str | Sequence[Sequence[float]] = "drawn"
    n_points: int = 100
    rescale: bool = False

    def __post_init__(self) -> None:
        check_choice("design", self.design, DESIGNS)
        check_count("d", self.d, 2, 100_000)
        check_count("n_points", self.n_points, 1, 100_000_000 // self.d)
        if isinstance(self.points, str):
            check_choice("kind of points", self.points, ("drawn", "fixed", "line"))
        else:
            object.__setattr__(self, "points", _listed(self.points, self.d))

    def sample(self, n: int, rng: Generator) -> Sample:
        x = rng.random((self.d, n))
        treated = rng.random(n) < self.treatment_chance(x[0])
        middle, effect = self.baseline(x[0]) + rng.standard_normal(n), self.effect(x[0], x[1])
        y0, y1 = middle - effect / 2, middle + effect / 2
        columns = _named(x) | {"A": treated.astype(np.float64), "Y": np.where(treated, y1, y0)}
        drawn = self.points == "drawn"
        points = rng.random((self.d, self.n_points)) if drawn else self._fixed_points
        truth = {"cate": self.effect(points[0], points[1])} if drawn else None
        hidden, context = {"Y0": y0, "Y1": y1}, {"points": _named(points)}
        return Sample(columns, truth=truth, hidden=hidden, context=context)

    def truth(self) -> dict[str, Any]:
        x1, x2, mass = _SQUARE
        effect, baseline = self.effect(x1, x2), float(mass @ self.baseline(x1))
        truth: dict[str, Any] = average_effects(effect, self.treatment_chance(x1), mass)
        truth |= {"ey1": baseline + truth["ate"] / 2, "ey0": baseline - truth["ate"] / 2}
        if self.points != "drawn":
            truth["cate"] = self.effect(*self._fixed_points[:2])
        return truth

    def treated_fraction(self) -> float:
        x1, _, mass = _SQUARE
        return float(mass @ self.treatment_chance(x1))

    def propensity(self, data: Sample) -> np.ndarray:
        return self.treatment_chance(data.numbers("X1"))

    def outcome_regression(self, data: Sample) -> np.ndarray:
        x1, x2 = data.numbers("X1"), data.numbers("X2")
        return self.baseline(x1) + (data.binary("A") - 0.5) * self.effect(x1, x2)

    def treatment_chance(self, x1: np.ndarray) -> np.ndarray:
        if self.design in ("confounded", "both"):
            return (1 + 20 * x1 * (1 - x1) ** 3) / 4
        return np.full(len(x1), 0.5)

    def baseline(self, x1: np.ndarray) -> np.ndarray:
        slope = (3**0.5 if self.rescale else 1.0) * (self.design in ("confounded", "both"))
        return slope * (2 * x1 - 1)

    def effect(self, x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
        return self._shape(x1, x2) / self._effect_scale

    def _shape(self, x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
        if self.design == "confounded":
            return np.zeros(len(x1))
        if self.design == "spike":
            return 4 * expit(12 * (x1 - 0.5)) * expit(12 * (x2 - 0.5))
        return (1 + expit(20 * (x1 - 1 / 3))) * (1 + expit(20 * (x2 - 1 / 3)))

    @cached_property
    def _effect_scale(self) -> float:
        x1, x2, mass = _SQUARE
        shape = self._shape(x1, x2)
        return (self.rescale and float(mass @ (shape - mass @ shape) ** 2) ** 0.5) or 1.0

    @cached_property
    def _fixed_points(self) -> np.ndarray:
        """(d, points). The first covariates are the same for every d."""
        if self.points == "fixed":
            return generator(make_key("test points")).random((self.d, self.n_points))
        if self.points == "line":
            points = np.full((self.d, self.n_points), 0.5)
            points[0] = (np.arange(self.n_points) + 0.5) / self.n_points
            return points
        return np.array(self.points).T


def _named(x: np.ndarray) -> dict[str, np.ndarray]:
    return {f"X{j + 1}": values for j, values in enumerate(x)}


def _listed(points: Any, d: int) -> tuple[tuple[float, ...], ...]:
    try:
        rows = np.atleast_2d(np.array(points, dtype=np.float64))
    except (TypeError, ValueError):
        rows = np.empty((0, 0))
    if rows.shape[1:] != (d,) or not ((rows >= 0) & (rows <= 1)).all():
        raise UsageError(f"Each test point needs {d} coordinates from 0 to 1, not {points!r}.")
    return tuple(map(tuple, rows.tolist()))


def _unit_square() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss-Legendre points and masses."""
    nodes, weights = np.polynomial.legendre.leggauss(80)
    x1, x2 = np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2)
    return x1.ravel(), x2.ravel(), np.outer(weights, weights).ravel() / 4


_SQUARE = _unit_square()
