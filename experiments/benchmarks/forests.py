"""The causal forest against grf and econml, on the same files and one core.

Each fits its centring forests and the causal forest, and predicts 1000 points with variance. We
and grf also predict every training row out of bag. MINDSETS_DATA may name the school data of
experiments/mindsets.py; without it, simulated schools of the same size stand in.
"""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from experiments.benchmarks.harness import Measurement, run_command, run_peer
from simstudy import Roles
from simstudy.dgps.heterogeneous import Heterogeneous
from simstudy.dgps.schools import Schools
from simstudy.estimators.forest import CausalForest

# Rows, features, trees, and how many times as fast as grf we mean to be.
SIZES = (
    (2000, 10, 2000, 5),
    (200, 10, 2000, 2),
    (2000, 2, 2000, 2),
    (2000, 100, 2000, 3),
    (2000, 1000, 200, 2),
    (50_000, 10, 400, 3),
)


def measure() -> Iterator[Measurement]:
    for n, d, trees, goal in SIZES:
        data = Heterogeneous("both", d).sample(n, np.random.default_rng(1))
        yield from compare(f"n = {n}, d = {d}", dict(data), trees, goal, with_econml=goal == 5)
    yield from compare(*schools(), 2000, 3)


def schools() -> tuple[str, dict[str, np.ndarray]]:
    if path := os.environ.get("MINDSETS_DATA"):
        from experiments.mindsets import read

        name, data = (
            "school data",
            read(Path(path), Roles("Y", "Z", cluster="schoolid"), ["C1", "XC"]),
        )
    else:
        name, data = "simulated schools", Schools(137).sample(10_391, np.random.default_rng(1))
    columns = {f"X{j}": data[covariate] for j, covariate in enumerate(data.covariates)}
    return name, columns | {"Y": data.outcome, "A": data.treatment, "cluster": data.clusters}


def compare(
    name: str, columns: Mapping[str, np.ndarray], trees: int, goal: int, with_econml: bool = False
) -> Iterator[Measurement]:
    what, rows = f"causal forest, {name}, {trees} trees", len(columns["Y"])
    chosen = np.random.default_rng(2).integers(rows, size=1000)
    points = {name: values[chosen] for name, values in columns.items() if name.startswith("X")}
    with TemporaryDirectory() as folder:
        files = [Path(folder, "train.csv"), Path(folder, "points.csv")]
        for path, table in zip(files, (columns, points), strict=True):
            matrix = np.column_stack(list(table.values()))
            np.savetxt(path, matrix, "%.17g", ",", header=",".join(table), comments="")
        ours = run_command(sys.executable, "-m", __spec__.name, *files, trees)
        grf = run_peer("forest_peers.R", *files, trees)
        econml = run_peer("forest_peers.py", *files, trees) if with_econml else None
    seconds = float(ours.output)
    yield Measurement(what, seconds, "s", None, grf and float(grf.output), "grf", goal)
    if econml:
        yield Measurement(what, seconds, "s", None, float(econml.output), "econml", 2)
    if rows >= 50_000:
        memory = ours.peak_megabytes, "MB", None, grf and grf.peak_megabytes
        yield Measurement(f"{what}, peak memory", *memory, "grf", 2)


def cpu_seconds(train_file: str, points_file: str, trees: int) -> float:
    train, points = (np.genfromtxt(f, delimiter=",", names=True) for f in (train_file, points_file))
    x, points = ({name: table[name] for name in points.dtype.names} for table in (train, points))
    cluster = train["cluster"] if "cluster" in train.dtype.names else None
    warm_up = Heterogeneous().sample(100, np.random.default_rng(1))
    CausalForest(100).fit(warm_up, threads=1).estimate()  # loads the kernels
    start = time.process_time()
    forest = CausalForest(trees, equalize_clusters=True)
    fit = forest.fit(x, train["Y"], train["A"], cluster=cluster, threads=1)
    fit.predict()
    fit.estimate(points)
    return time.process_time() - start


if __name__ == "__main__":
    print(cpu_seconds(sys.argv[1], sys.argv[2], int(sys.argv[3])))
