"""Laws whose targets are a function's values at points: a mean, an effect, a quantile's slope.

The covariates are X1, ..., Xp. `points` is one point or a list of them, and the coordinates that a
point leaves out are 0.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import frozen
from simstudy.core.errors import UsageError, check_choice, check_count, check_number
from simstudy.core.links import expit
from simstudy.core.roles import Roles
from simstudy.core.sample import Sample

Columns = Any  # an array for each covariate
Surface = Callable[[Columns], np.ndarray]
MOST_COLUMNS = 10_000


def _squared_distance(x: Columns, centre: Sequence[float]) -> Any:
    return sum((x[j] - c) ** 2 for j, c in enumerate(centre)) + sum(v * v for v in x[len(centre) :])


SHAPES: dict[str, Surface] = {
    "sinusoidal": lambda x: 0.5 * np.sin(x[0]) + 0.25 * x[1] ** 2,
    "bump": lambda x: 0.2 + 0.8 * np.exp(-_squared_distance(x, (0.5, -0.5)) / 2),
    "linear": lambda x: 0.5 * x[0] - 0.25 * x[1],
    "constant": lambda x: np.full(len(x[0]), 2.0),
}


@dataclass(frozen=True)
class LocalMean:
    """Normal covariates, and an outcome that is a smooth function of them plus normal noise."""

    design: str = "sinusoidal"
    p: int = 2
    noise: float = 0.5
    points: Any = (0.0,)

    def __post_init__(self) -> None:
        check_choice("design", self.design, SHAPES)
        _check_law(self)

    @cached_property
    def _points(self) -> dict[str, np.ndarray]:
        return _named(_padded(self.points, self.p))

    def sample(self, n: int, rng: Generator) -> Sample:
        x = rng.standard_normal((self.p, n))
        mean = SHAPES[self.design](x)
        columns = _named(x) | {"Y": rng.normal(mean, self.noise)}
        return Sample(columns, hidden={"mean": mean}, context={"points": self._points})

    def truth(self) -> dict[str, Any]:
        return {"mean": SHAPES[self.design](_padded(self.points, self.p))}

    def outcome_regression(self, data: Sample) -> np.ndarray:
        return SHAPES[self.design]([data.numbers(name) for name in self._points])


def _normal(p: int, n: int, rng: Generator) -> np.ndarray:
    return rng.standard_normal((p, n))


def _clustered(p: int, n: int, rng: Generator) -> np.ndarray:
    x, draw = rng.standard_normal((p, n)), rng.random(n)
    cluster = (draw >= 0.8).astype(np.intp) + (draw >= 0.9)
    x *= np.take([0.2, 1.25, 1.25], cluster)
    x[:2] += np.take([[1.0, 4.5, -2.5], [0.0, 2.0, -2.0]], cluster, axis=1)
    return x


def _correlated(p: int, n: int, rng: Generator) -> np.ndarray:
    x = rng.standard_normal((p, n))
    x[1] = 0.85 * x[0] + math.sqrt(1 - 0.85**2) * x[1]
    return x


def _wave(x: Columns) -> np.ndarray:
    return 0.5 + 0.75 * np.sin(1.5 * x[0])


def _overlap_near_target(x: Columns) -> np.ndarray:
    near = np.exp(-_squared_distance(x, (1.0,)) / (2 * 0.55**2))
    return 0.5 * near + (1 - near) * expit(2.75 * (x[0] - x[1]))


@dataclass(frozen=True)
class _Design:
    """`baseline` is E[Y | X] if `centred`, else the control arm's mean. `target` is X1's value."""

    effect: Surface
    target: float = 0.0
    propensity: Surface = lambda x: expit(0.5 * (x[0] - x[1]))
    baseline: Surface = lambda x: 1 + x[0] - x[1]
    centred: bool = False
    covariates: Callable[[int, int, Generator], np.ndarray] = _normal


EFFECT_DESIGNS = {
    "hetero": _Design(lambda x: 0.5 + 0.5 * np.sin(x[0])),
    "simple": _Design(lambda x: np.full(len(x[0]), 0.5)),
    "bump": _Design(SHAPES["bump"]),
    "dgp1_linear": _Design(lambda x: 0.5 * x[0] - 0.3 * x[1]),
    "dgp2_nonlinear": _Design(_wave, 1.0),
    "dgp3_sparse_overlap": _Design(_wave, 1.0, _overlap_near_target),
    "dgp4_clustered": _Design(_wave, 1.0, covariates=_clustered),
    "dgp5_correlated": _Design(
        lambda x: np.sin(2 * x[0]) + 0.5 * x[0] ** 2,
        0.75,
        lambda x: expit(x[0] - x[1]),
        covariates=_correlated,
    ),
    "dgp6_nuisance_efficiency": _Design(
        lambda x: 0.5 + 0.6 * np.sin(1.5 * x[0]),
        1.0,
        lambda x: expit(1.25 * (x[0] - 1) - 0.75 * x[1]),
        lambda x: 1 + 1.5 * (x[0] - 1) - x[1],
        centred=True,
    ),
}


@dataclass(frozen=True)
class LocalEffect:
    """A confounded binary treatment whose effect varies with the covariates.

    Without `points`, the target is the design's own point.
    """

    design: str = "hetero"
    p: int = 2
    noise: float = 0.5
    points: Any = None

    def __post_init__(self) -> None:
        check_choice("design", self.design, EFFECT_DESIGNS)
        _check_law(self)

    @cached_property
    def _points(self) -> dict[str, np.ndarray]:
        own = [EFFECT_DESIGNS[self.design].target]
        return _named(_padded(own if self.points is None else self.points, self.p))

    def sample(self, n: int, rng: Generator) -> Sample:
        x = EFFECT_DESIGNS[self.design].covariates(self.p, n, rng)
        propensity, control, effect = self._surfaces(x)
        treatment = (rng.random(n) < propensity).astype(np.float64)
        outcome = control + treatment * effect + self.noise * rng.standard_normal(n)
        return Sample(
            _named(x) | {"A": treatment, "Y": outcome},
            hidden={"cate": effect, "propensity": propensity, "control_mean": control},
            context={"points": self._points},
        )

    def truth(self) -> dict[str, Any]:
        return {"cate": self._surfaces(list(self._points.values()))[2]}

    def propensity(self, data: Sample) -> np.ndarray:
        return self._surfaces([data.numbers(name) for name in self._points])[0]

    def outcome_regression(self, data: Sample) -> np.ndarray:
        _, control, effect = self._surfaces([data.numbers(name) for name in self._points])
        return control + data.numbers("A") * effect

    def _surfaces(self, x: Columns) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The propensity, the control arm's mean and the effect."""
        design = EFFECT_DESIGNS[self.design]
        propensity = np.minimum(np.maximum(design.propensity(x), 0.001), 0.999)
        baseline, effect = design.baseline(x), design.effect(x)
        return propensity, baseline - propensity * effect if design.centred else baseline, effect


@dataclass(frozen=True)
class LocalQuantile:
    """The outcome's `quantile` is D'theta + g(X), with `q` regressors D that depend on X.

    Every coefficient is `theta + slope * X1`. Laplace errors are asymmetric unless `quantile` is
    0.5, and have density 4 quantile (1 - quantile) / `noise` at 0; normal ones have sd `noise`.
    """

    design: str = "linear"
    p: int = 2
    q: int = 2
    quantile: float = 0.5
    theta: float = 0.5
    slope: float = 0.0
    errors: str = "laplace"
    noise: float = 0.5
    points: Any = (0.0,)

    roles = Roles(treatment="D")

    def __post_init__(self) -> None:
        check_choice("design", self.design, ("linear", "sinusoidal", "bump"))
        check_choice("errors", self.errors, ("laplace", "normal"))
        _check_law(self)
        check_count("q", self.q, 1, MOST_COLUMNS)
        check_number("quantile", self.quantile, 0, 1, ends="()")
        check_number("theta", self.theta)
        check_number("slope", self.slope)

    @cached_property
    def _points(self) -> dict[str, np.ndarray]:
        return _named(_padded(self.points, self.p))

    def sample(self, n: int, rng: Generator) -> Sample:
        x = rng.standard_normal((self.p, n))
        means = (0.6 * x[0] - 0.4 * x[1])[:, None] + np.outer(x.sum(axis=0), range(self.q)) * 0.2
        regressors = means + 0.6 * rng.standard_normal((n, self.q))
        shape = 0.5 * x[0] if self.design == "linear" else SHAPES[self.design](x)
        errors, density = self._errors(n, rng)
        outcome = regressors.sum(axis=1) * (self.theta + self.slope * x[0]) + shape + errors
        return Sample(
            _named(x) | {"D": regressors, "Y": outcome},
            self.roles,
            hidden={"shape": shape, "regressor_means": means, "density": np.full(n, density)},
            context={"points": self._points},
        )

    def truth(self) -> dict[str, Any]:
        """The moment at a supplied coefficient depends on that coefficient, so it has no truth."""
        theta = self.theta + self.slope * self._points["X1"]
        names = [f"D{j + 1}" for j in range(self.q)]
        return {f"theta_{d}": theta for d in names} | {f"moment_{d}": None for d in names}

    def _errors(self, n: int, rng: Generator) -> tuple[np.ndarray, float]:
        """Draws whose `quantile` is 0, and their density there."""
        tau = self.quantile
        if self.errors == "normal":
            from statistics import NormalDist

            law = NormalDist(0, self.noise)
            return rng.normal(-law.inv_cdf(tau), self.noise, n), law.pdf(law.inv_cdf(tau))
        scales = np.where(rng.random(n) < tau, -1 / (1 - tau), 1 / tau) * (self.noise / 4)
        return scales * rng.standard_exponential(n), 4 * tau * (1 - tau) / self.noise


def _named(x: np.ndarray) -> dict[str, np.ndarray]:
    return {f"X{j + 1}": x[j] for j in range(len(x))}


def _padded(points: Any, p: int) -> np.ndarray:
    """(p, points) coordinates."""
    try:
        rows = np.atleast_2d(np.asarray(points, dtype=np.float64))
    except (TypeError, ValueError):
        rows = np.empty(0)
    if rows.ndim != 2 or rows.size == 0 or rows.shape[1] > p or not np.isfinite(rows).all():
        raise UsageError(
            f"points takes a point, or a list of equally long ones, of up to p = {p} finite "
            f"coordinates, not {points!r}."
        )
    padded = np.zeros((p, len(rows)))
    padded[: rows.shape[1]] = rows.T
    return frozen(padded)


def _check_law(law: LocalMean | LocalEffect | LocalQuantile) -> None:
    check_count("p", law.p, 2, MOST_COLUMNS)
    check_number("noise", law.noise, 0, ends="()")
    if law.points is not None or not isinstance(law, LocalEffect):
        _padded(law.points, law.p)
