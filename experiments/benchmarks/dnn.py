"""Distributional nearest neighbours against plain numpy, and against the cost of drawing."""

import math
import tempfile
import tracemalloc
from collections.abc import Iterator

import numpy as np

import simstudy
from experiments.benchmarks.harness import Measurement, best_seconds
from simstudy.dgps.dnn import EFFECT_DESIGNS, LocalEffect, LocalMean
from simstudy.estimators.dnn import DNNMean, Weighting, rank_table

DESIGNS = [name for name in EFFECT_DESIGNS if name.startswith("dgp")]


def measure() -> Iterator[Measurement]:
    for n, p in [(1_000_000, 2), (100_000, 2), (10_000_000, 2), (100_000, 50)]:
        yield _against_full_sort(n, p)
    for n in (100_000, 400_000):
        per_row = _peak_bytes(n, points=1000) / n
        yield Measurement(f"DNN at 1000 points, n = {n:,}: memory", per_row, "bytes/row", limit=80)
    yield _replication_against_draw()


def full_sort(x: np.ndarray, y: np.ndarray, table: np.ndarray, deleted: np.ndarray) -> tuple:
    """The estimate at 0 and its jackknife SE, from all n distances in order."""
    signal = y[np.sqrt(np.einsum("ij,ij->i", x, x)).argsort()]
    estimate = table @ signal
    signal -= estimate
    shifts = np.zeros(len(y))
    shifts[1:] += np.cumsum(deleted * signal[:-1])
    shifts[:-1] += np.cumsum((deleted * signal[1:])[::-1])[::-1]
    return estimate, math.sqrt((len(y) - 1) * shifts.var())


def _against_full_sort(n: int, p: int) -> Measurement:
    """The baseline is handed its rank tables, and checks no input."""
    columns = dict(LocalMean(p=p).sample(n, np.random.default_rng(1)))
    x, y = np.column_stack([columns[f"X{j + 1}"] for j in range(p)]), columns["Y"]
    s = Weighting().size(n, p)
    tables = rank_table(n, s), rank_table(n - 1, s)
    estimator = DNNMean(points=[0] * p)
    result = estimator(columns)
    np.testing.assert_allclose([*result.estimate, *result.se], full_sort(x, y, *tables), rtol=1e-8)
    return Measurement(
        f"DNN estimate and jackknife SE, n = {n:,}, p = {p}",
        1e3 * best_seconds(lambda: estimator(columns)),
        "ms",
        peer=1e3 * best_seconds(lambda: full_sort(x, y, *tables), repeats=3),
        peer_name="numpy, full sort",
        times=10 if n >= 1_000_000 else 2 if p == 2 else None,
    )


def _peak_bytes(n: int, points: int) -> int:
    rng = np.random.default_rng(2)
    data = LocalMean().sample(n, rng)
    estimator = DNNMean(points=rng.standard_normal((points, 2)))
    tracemalloc.start()
    estimator(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _replication_against_draw(replications: int = 500) -> Measurement:
    """The whole study (draw, both estimators, stored rows), less its cost at few replications."""

    def study(count: int) -> None:
        with tempfile.TemporaryDirectory() as out:
            simstudy.run(
                experiment="dnn_cate", replications=count, out=out, report=False, workers=1
            )

    def draws() -> None:
        for law in laws:
            for _ in range(replications):
                law.sample(1000, rng)

    rng, laws = np.random.default_rng(3), [LocalEffect(design) for design in DESIGNS]
    seconds = best_seconds(lambda: study(replications + 10)) - best_seconds(lambda: study(10))
    ratio = seconds / best_seconds(draws)
    return Measurement("A replication of dnn_cate, over drawing its sample", ratio, "x", limit=3)
