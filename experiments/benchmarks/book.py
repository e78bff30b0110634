"""The book's study through the command line, and its learners against scikit-learn's."""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from experiments.benchmarks.harness import (
    Measurement,
    Usage,
    best_seconds,
    run_command,
    run_peer,
    run_simstudy,
)
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.learners.boosting import BoostedTrees
from simstudy.learners.knn import KNN

ROOT = Path(__file__).parents[2]
FEW = 20


def measure() -> Iterator[Measurement]:
    yield from first_use()
    yield from replication(1000, 5000)
    yield from replication(5000, 2000)
    yield from commands()
    yield from second_core()
    yield from learners()


def study(n: int, replications: int, *overrides: str) -> Usage:
    with tempfile.TemporaryDirectory() as out:
        size = f"n={n}", f"replications={replications}"
        return run_simstudy("run", "experiment=book", *size, f"out={out}", *overrides)


def first_use() -> Iterator[Measurement]:
    study(1000, FEW, "report=false")
    warm, kept = study(1000, FEW, "report=false"), os.environ.copy()
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        try:
            cold = study(1000, FEW, "report=false")
        finally:
            os.environ.clear()
            os.environ.update(kept)
    yield Measurement("first-use compilation", cold.seconds - warm.seconds, "s", limit=20)


def replication(n: int, count: int) -> Iterator[Measurement]:
    """CPU time of all processes, storing included. Neither side is charged for starting up."""
    short, long = (study(n, x, "workers=1", "report=false") for x in (FEW, FEW + count))
    peer = run_peer("book_script.py", n, 200_000 // n)
    yield Measurement(
        f"a replication of all nine, n = {n}",
        (long.cpu_seconds - short.cpu_seconds) / count * 1e3,
        "ms",
        peer=peer and float(peer.output),
        peer_name="numpy and scikit-learn",
        times=10,
    )


def commands() -> Iterator[Measurement]:
    yield Measurement("simstudy --help", best_seconds(lambda: run_simstudy("--help")), "s", 0.3)
    whole = statistics.median(study(1000, 1000).seconds for _ in range(3))
    yield Measurement("n = 1000, 1000 replications, with summary and plots", whole, "s", limit=6)
    with tempfile.TemporaryDirectory() as out:
        figures = run_command(sys.executable, "-m", "experiments.book", "--out", out, cwd=ROOT)
    yield Measurement("all 18 figures from nothing", figures.seconds, "s", limit=60)


def second_core() -> Iterator[Measurement]:
    runs = [
        [study(5000, 10_000, f"workers={workers}", "report=false").seconds for workers in (1, 2)]
        for _ in range(3)
    ]
    one, two = sorted(runs, key=lambda pair: pair[0] / pair[1])[1]
    what = "n = 5000, 10,000 replications, two workers"
    yield Measurement(what, two, "s", peer=one, peer_name="one worker", times=1.8)


def learners() -> Iterator[Measurement]:
    for n, p in ((1000, 1), (1000, 2), (10_000, 5), (1000, 50)):
        yield from _learners_at(n, p)


def _learners_at(n: int, p: int) -> Iterator[Measurement]:
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.neighbors import NearestNeighbors
    from threadpoolctl import threadpool_limits

    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    data = Sample({"X": x, "Y": x[:, 0] + rng.normal(size=n)})

    def search() -> None:
        index = NearestNeighbors(n_neighbors=26).fit(x)
        index.kneighbors()
        index.kneighbors(x)

    def boost() -> None:
        model = HistGradientBoostingRegressor(max_iter=30, max_depth=3, early_stopping=False)
        model.fit(x, data["Y"]).predict(x)

    def seconds(learner: KNN | BoostedTrees) -> float:
        return best_seconds(lambda: learner.train(Task(data, "Y", ("X",)), rng).predict(data), 3)

    for what, learner, peer, name in (
        ("tuned kNN", KNN(), search, "scikit-learn's two searches alone"),
        ("30 boosted trees", BoostedTrees(30, 0.1, 3), boost, "HistGradientBoostingRegressor"),
    ):
        with threadpool_limits(1):
            ours, theirs = 1e3 * seconds(learner), 1e3 * best_seconds(peer, 3)
        yield Measurement(f"{what}, n = {n}, p = {p}", ours, "ms", peer=theirs, peer_name=name)
