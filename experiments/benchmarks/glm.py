"""One regression with its treatment's standard error, against the C++ of edi_kernels."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from experiments.benchmarks.harness import Measurement, best_seconds, run_peer
from simstudy.estimators.trials import TrialRegression
from simstudy.learners.glm import solve
from simstudy.learners.glm.families import FAMILIES

USUAL = [(200, 4, 20), (1000, 7, 10), (100_000, 10, 1)]  # n, columns, data sets
OTHERS = [(10_000, 52, 1), (1_000_000, 4, 1)]
# The intercept, the treatment's coefficient and the covariates' reach. All fits are interior.
MODELS = {
    "logit": (-0.5, 0.5, 1.0),
    "identity": (0.4, 0.15, 0.15),
    "log": (-1.2, 0.3, 0.3),
    "probit": (-0.3, 0.3, 0.6),
    "poisson": (0.2, 0.3, 0.5),
}


def draw(family: str, n: int, p: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    intercept, effect, reach = MODELS[family]
    x = np.vstack([np.ones(n), rng.permutation(np.arange(n) % 2), rng.uniform(-1, 1, (p - 2, n))])
    slope = reach / (p - 2 if FAMILIES[family].bounded else np.sqrt(p - 2))
    mean = FAMILIES[family].mean([intercept, effect, *np.resize([slope, -slope], p - 2)] @ x)
    return x, 1.0 * (rng.poisson(mean) if family == "poisson" else rng.random(n) < mean)


def by_estimator(estimator: TrialRegression, tables: list[dict]) -> list[tuple]:
    return [(result.estimate, result.se) for result in map(estimator, tables)]


def by_solver(family: str, sets: list[tuple]) -> list[tuple]:
    fits = (solve(x.T, y, family) for x, y in sets)
    return [(fit.coefficients[1], fit.se[1]) for fit in fits]


def peer_result(family: str, sets: list[tuple]) -> dict | None:
    with TemporaryDirectory() as folder:
        np.savez(Path(folder) / family, x=[x for x, _ in sets], y=[y for _, y in sets])
        usage = run_peer("glm_peers.py", folder)
    return json.loads(usage.output)[family] if usage else None


def measure() -> Iterator[Measurement]:
    for family in MODELS:
        for n, p, count in USUAL + (OTHERS if family in ("logit", "identity") else []):
            rng = np.random.default_rng([n, p])
            sets = [draw(family, n, p, rng) for _ in range(count)]
            names = ["A", *[f"x{j}" for j in range(2, p)]]
            tables = [dict(zip(names, x[1:], strict=True), Y=y) for x, y in sets]
            estimator = TrialRegression(family, test="wald", se="model")
            peer = peer_result(family, sets)
            for route, call in (
                ("TrialRegression", partial(by_estimator, estimator, tables)),
                ("solve", partial(by_solver, family, sets)),
            ):
                if peer:
                    np.testing.assert_allclose(call()[0], peer["answer"], atol=1e-5)
                yield Measurement(
                    f"{family} fit and SE by {route}, n = {n:,}, {p} columns",
                    1e6 * best_seconds(call, repeats=200 if count > 1 else 7) / count,
                    "us",
                    peer=peer["microseconds"] if peer else None,
                    peer_name="edi_kernels",
                    times=1 if n <= 200 else 2,
                )
