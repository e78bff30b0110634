"""How every built-in estimator and learner grows with the rows and with the covariates."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from experiments.benchmarks.harness import Measurement
from simstudy import NotEstimable, Sample
from simstudy.study.config import components, files
from simstudy.study.config.overrides import Override
from simstudy.study.config.settings import Settings
from simstudy.study.config.source import load_source

SIZES = (100, 1000, 10_000)
LEARNER_ROLES = {"known_propensity": "propensity"}
CONTINUOUS = ("DNNQuantile", "WagerAtheyForest")  # the others get a binary outcome
OPTIONS: dict[str, dict[str, Any]] = {
    "ltmle": {"treatments": ["Z", "A"], "censoring": None},
    "lee": {"selection": "Z"},
    "noisy_oracle": {"outcome.scale": "identity"},
}


class Law:
    """A trial that every estimator can take: two of p covariates matter, and Z is an offer."""

    def __init__(self, p: int, is_binary: bool) -> None:
        self.is_binary = is_binary
        self.names = [f"X{j}" for j in range(p)]

    def sample(self, n: int, rng: np.random.Generator) -> Sample:
        columns = dict(zip(self.names, rng.uniform(-1, 1, (len(self.names), n)), strict=True))
        columns["Z"] = 1.0 * (rng.random(n) < 0.5)
        columns["A"] = 1.0 * (rng.random(n) < 0.3 + 0.4 * columns["Z"])
        mean = self.outcome_regression(columns)
        columns["Y"] = 1.0 * (rng.random(n) < mean) if self.is_binary else rng.normal(mean)
        context = {"points": {name: np.zeros(1) for name in self.names}}
        return Sample(columns, {"covariates": self.names}, context=context)

    def propensity(self, data: Any) -> np.ndarray:
        return np.full(len(data["A"]), 0.5)

    def outcome_regression(self, data: Any) -> np.ndarray:
        return 0.4 + 0.15 * data["A"] + 0.1 * (data["X0"] + data["X1"])


def built(estimator: str, options: dict[str, Any]) -> Any:
    keys = {"estimators": {"e": estimator}} | {f"estimators.e.{k}": v for k, v in options.items()}
    source = load_source(None, [Override(key, [value]) for key, value in keys.items()])
    return components.estimator(source.config({})["estimators"]["e"], "e", Settings()).built


def milliseconds(estimator: Any, n: int, p: int) -> float:
    """The least time of a few calls, each on a new sample; NaN if none is estimable."""
    law = Law(p, type(estimator).__name__ not in CONTINUOUS)
    rng, times = np.random.default_rng(1), []
    if hasattr(estimator, "treatments"):
        estimator = replace(estimator, covariates=[law.names[:1], law.names[1:]])
    if hasattr(estimator, "draws") and hasattr(estimator, "design"):
        estimator = replace(estimator, design="bernoulli")
    for _ in range(4):
        data, start = law.sample(n, rng).bound(rng.bytes(16), law), time.process_time()
        with suppress(NotEstimable), warnings.catch_warnings(action="ignore"):
            estimator(data, rng)
            times.append(1e3 * (time.process_time() - start))
        if sum(times) > 5000:
            break
    return min(times, default=np.nan)


def measure() -> Iterator[Measurement]:
    named = {name: built(name, OPTIONS.get(name, {})) for name in files.options("estimator")}
    for name in files.options("learner"):
        role = {LEARNER_ROLES.get(name, "outcome"): name}
        named[f"aipw with {name}"] = built("aipw", role | OPTIONS.get(name, {}))
    for name, estimator in named.items():
        for p in (2, 50):
            times = [milliseconds(estimator, n, p) for n in SIZES]
            what = f"{name}, p = {p}: {', '.join(f'{t:.3g}' for t in times)} ms; the last tenfold n"
            yield Measurement(what, times[2] / times[1], "x", limit=20)
