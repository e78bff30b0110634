"""The laws of Benkeser and Chambaz, *A Ride in Targeted Learning Territory*."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import check_number
from simstudy.core.links import expit, logit
from simstudy.core.sample import Sample


@dataclass(frozen=True)
class Book:
    """The book's law: one confounder W, a binary treatment A, and a Beta outcome Y."""

    def sample(self, n: int, rng: Generator) -> Sample:
        spread, uniform, coin = rng.random((3, n))
        w = np.where(spread < 0.1, uniform, 11 / 30 + uniform / 10)
        return _drawn(self, w, coin, (2, 3), rng)

    def truth(self) -> dict[str, float]:
        return _truth(self)

    def treated_fraction(self) -> float:
        return _treated_fraction(self)

    def propensity(self, data: Sample) -> np.ndarray:
        return _curve(self, data, "treatment_chance")

    def outcome_regression(self, data: Sample) -> np.ndarray:
        return _by_arm(self, data)

    def density(self, w: np.ndarray) -> np.ndarray:
        return 0.1 * ((w >= 0) & (w <= 1)) + 9.0 * ((w >= 11 / 30) & (w <= 14 / 30))

    def treatment_chance(self, w: np.ndarray) -> np.ndarray:
        return expit(1 + 2 * w - 4 * np.sqrt(np.abs(w - 5 / 12)))

    def control_mean(self, w: np.ndarray) -> np.ndarray:
        return _sine(4 * np.pi * w * w) / 4 + 0.5

    def treated_mean(self, w: np.ndarray) -> np.ndarray:
        plateau = 0.2 * ((w >= 1 / 3) & (w <= 0.5))
        return 0.4 * _sine(np.pi * w) + plateau + np.maximum(2 * w - 1.3, 0.2)

    @cached_property
    def quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """Points and masses with which E f(W) is `masses @ f(points)`."""
        points, widths = _gauss_legendre([0, 1 / 3, 11 / 30, 5 / 12, 14 / 30, 1 / 2, 3 / 4, 1])
        return points, widths * self.density(points)


@dataclass(frozen=True)
class BookFamily:
    """The book's family of laws Pi_h, along which it differentiates the average effect."""

    h: float = 0.0

    def __post_init__(self) -> None:
        check_number("h", self.h, -1, 1)

    def sample(self, n: int, rng: Generator) -> Sample:
        return _drawn(self, rng.uniform(0.1, 0.9, n), rng.random(n), (4, 4), rng)

    def truth(self) -> dict[str, float]:
        return _truth(self)

    def treated_fraction(self) -> float:
        return _treated_fraction(self)

    def propensity(self, data: Sample) -> np.ndarray:
        return _curve(self, data, "treatment_chance")

    def outcome_regression(self, data: Sample) -> np.ndarray:
        return _by_arm(self, data)

    def treatment_chance(self, w: np.ndarray) -> np.ndarray:
        return np.sin((1 + w) * np.pi / 6)

    def control_mean(self, w: np.ndarray) -> np.ndarray:
        return w * w

    def treated_mean(self, w: np.ndarray) -> np.ndarray:
        return expit(logit(w) + 10 * self.h * np.sqrt(w))

    @cached_property
    def quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """Points and masses with which E f(W) is `masses @ f(points)`."""
        points, widths = _gauss_legendre([0.1, 0.9])
        return points, widths / 0.8


def _drawn(
    law: Book | BookFamily, w: np.ndarray, coin: np.ndarray, shapes: tuple[int, int], rng: Generator
) -> Sample:
    g, q0, q1 = law.treatment_chance(w), law.control_mean(w), law.treated_mean(w)
    treated, y0, y1 = coin < g, _beta(shapes[0], q0, rng), _beta(shapes[1], q1, rng)
    columns = {"W": w, "A": treated.astype(np.float64), "Y": np.where(treated, y1, y0)}
    curves = {"treatment_chance": g, "control_mean": q0, "treated_mean": q1}
    sample = Sample(columns, hidden={"Y0": y0, "Y1": y1, **curves})
    sample.hidden["W"] = sample["W"]  # where the curves were evaluated
    return sample


def _curve(law: Book | BookFamily, data: Sample, name: str) -> np.ndarray:
    """One of the law's functions of W at each row; as computed in drawing, if W is still that."""
    if data.law is law and data["W"] is data.hidden.get("W"):
        return data.hidden[name]
    return getattr(law, name)(data.numbers("W"))


def _sine(angle: np.ndarray) -> np.ndarray:
    """Twice as fast as numpy's sine where, as on AVX-512, only its tangent is vectorised."""
    tangent = np.tan(angle / 2)
    return tangent / (0.5 + 0.5 * tangent * tangent)


def _beta(shape: int, mean: np.ndarray, rng: Generator) -> np.ndarray:
    """Draws of Beta(shape, b) with this mean, several times faster than `rng.beta`.

    For a whole `shape`, 1 - Y is the product of Beta(b + i, 1) draws over i < shape.
    """
    exponents = rng.standard_exponential((shape, len(mean)))
    exponents /= np.arange(shape, 0, -1.0)[:, None] - shape / mean
    return -np.expm1(exponents.sum(axis=0))


def _by_arm(law: Book | BookFamily, data: Sample) -> np.ndarray:
    treated = data.binary("A") == 1
    count = np.count_nonzero(treated)
    if count in (0, len(treated)):
        return _curve(law, data, "treated_mean" if count else "control_mean")
    return np.where(treated, _curve(law, data, "treated_mean"), _curve(law, data, "control_mean"))


def _truth(law: Book | BookFamily) -> dict[str, float]:
    w, mass = law.quadrature
    q1, q0, g = law.treated_mean(w), law.control_mean(w), law.treatment_chance(w)
    ey1, ey0 = float(mass @ q1), float(mass @ q0)
    return {
        "ate": ey1 - ey0,
        "att": float(np.average(q1 - q0, weights=mass * g)),
        "atc": float(np.average(q1 - q0, weights=mass * (1 - g))),
        "ey1": ey1,
        "ey0": ey0,
        "log_rr": math.log(ey1 / ey0),
        "log_or": float(logit(ey1) - logit(ey0)),
    }


def _treated_fraction(law: Book | BookFamily) -> float:
    w, mass = law.quadrature
    return float(mass @ law.treatment_chance(w))


def _gauss_legendre(breaks: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights between the breaks. The sine map smooths a square-root cusp at a break."""
    nodes, weights = np.polynomial.legendre.leggauss(48)
    place = (1 + np.sin(nodes * np.pi / 2)) / 2
    width = weights * np.cos(nodes * np.pi / 2) * np.pi / 4
    pieces = [(low + (high - low) * place, (high - low) * width) for low, high in pairwise(breaks)]
    points, widths = np.concatenate(pieces, axis=1)
    return points, widths
