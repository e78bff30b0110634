"""The distributions that an equation may call. Arguments follow R's order and meaning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.links import logit

Rule = tuple[str, Callable[[Any], Any]]

_REAL: Rule = ("finite", np.isfinite)
_POSITIVE: Rule = ("above 0", lambda x: (x > 0) & (x < np.inf))
_NOT_NEGATIVE: Rule = ("0 or more", lambda x: (x >= 0) & (x < np.inf))
_CHANCE: Rule = ("between 0 and 1", lambda x: (x >= 0) & (x <= 1))
_COUNT: Rule = ("a whole number, 0 or more", lambda x: (x >= 0) & (x < 2**62) & (x == np.floor(x)))


@dataclass(frozen=True)
class Distribution:
    """`parameters` maps each name to its rule and default; `mean` is an expression of them.

    With `noise` ("normal" or "uniform"), `draw(noise, *parameters)` transforms one such number
    for each value, so draws can be correlated and shared between treatments. Without it,
    `draw(rng, shape, *parameters)` samples. `weights` marks a first parameter that is a vector.
    """

    parameters: Mapping[str, tuple[Rule, float | None]]
    mean: str | None
    draw: Callable[..., np.ndarray]
    noise: str | None = None
    weights: bool = False


def _uniform(noise: np.ndarray, low: Any, high: Any) -> np.ndarray:
    if np.any(high < low):
        raise ValueError("uniform's high must not be below its low")
    return low + (high - low) * noise


def _category(noise: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if not weights.any(axis=0).all():
        raise ValueError("categorical's p must not be all 0")
    totals = np.cumsum(weights, axis=0)
    return (noise * totals[-1] >= totals[:-1]).sum(axis=0)


def _negative_binomial(rng: Generator, shape: tuple, mean: Any, dispersion: Any) -> np.ndarray:
    return rng.poisson(rng.standard_gamma(dispersion, shape) * mean / dispersion)


DISTRIBUTIONS = {
    "normal": Distribution(
        {"mean": (_REAL, 0), "sd": (_NOT_NEGATIVE, 1)},
        "mean",
        lambda z, mean, sd: mean + sd * z,
        "normal",
    ),
    "bernoulli": Distribution({"p": (_CHANCE, None)}, "p", lambda u, p: u < p, "uniform"),
    "uniform": Distribution(
        {"low": (_REAL, 0), "high": (_REAL, 1)}, "(low + high) / 2", _uniform, "uniform"
    ),
    "categorical": Distribution(
        {"p": (_NOT_NEGATIVE, None)}, None, _category, "uniform", weights=True
    ),
    "lognormal": Distribution(
        {"meanlog": (_REAL, 0), "sdlog": (_NOT_NEGATIVE, 1)},
        "exp(meanlog + sdlog^2 / 2)",
        lambda z, meanlog, sdlog: np.exp(meanlog + sdlog * z),
        "normal",
    ),
    "exponential": Distribution(
        {"rate": (_POSITIVE, 1)}, "1 / rate", lambda u, rate: -np.log1p(-u) / rate, "uniform"
    ),
    "weibull": Distribution(
        {"shape": (_POSITIVE, None), "scale": (_POSITIVE, 1)},
        None,
        lambda u, shape, scale: scale * (-np.log1p(-u)) ** (1 / shape),
        "uniform",
    ),
    "logistic": Distribution(
        {"location": (_REAL, 0), "scale": (_NOT_NEGATIVE, 1)},
        "location",
        lambda u, location, scale: location + scale * logit(u),
        "uniform",
    ),
    "t": Distribution(
        {"df": (_POSITIVE, None)},
        "0 / (df > 1)",  # NaN where there is no mean
        lambda rng, size, df: rng.standard_t(df, size),
    ),
    "chisq": Distribution(
        {"df": (_POSITIVE, None)}, "df", lambda rng, size, df: rng.chisquare(df, size)
    ),
    "gamma": Distribution(
        {"shape": (_POSITIVE, None), "rate": (_POSITIVE, 1)},
        "shape / rate",
        lambda rng, size, shape, rate: rng.standard_gamma(shape, size) / rate,
    ),
    "beta": Distribution(
        {"a": (_POSITIVE, None), "b": (_POSITIVE, None)},
        "a / (a + b)",
        lambda rng, size, a, b: rng.beta(a, b, size),
    ),
    "binomial": Distribution(
        {"trials": (_COUNT, None), "p": (_CHANCE, None)},
        "trials * p",
        lambda rng, size, trials, p: rng.binomial(np.asarray(trials, dtype=np.int64), p, size),
    ),
    "poisson": Distribution(
        {"mean": (_NOT_NEGATIVE, None)}, "mean", lambda rng, size, mean: rng.poisson(mean, size)
    ),
    "negative_binomial": Distribution(
        {"mean": (_NOT_NEGATIVE, None), "dispersion": (_POSITIVE, None)}, "mean", _negative_binomial
    ),
}
