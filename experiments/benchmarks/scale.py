"""A run of 50 million rows against one of a million."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from experiments.benchmarks.harness import Measurement, run_simstudy
from simstudy import Estimate

TARGETS = [f"mean_{k}" for k in range(10)]


class Normals:
    def sample(self, n, rng):
        return {"y": rng.normal(size=(len(TARGETS), n)).T}

    def truth(self):
        return dict.fromkeys(TARGETS, 0.0)


def means(data, rng):
    values = data["y"].mean(axis=0).tolist()
    se = len(data["y"]) ** -0.5
    return [Estimate(target, value, se) for target, value in zip(TARGETS, values, strict=True)]


def measure() -> Iterator[Measurement]:
    costs = {}
    for rows in (1_000_000, 50_000_000):
        with tempfile.TemporaryDirectory() as out:
            used = run_simstudy(
                "run",
                f"dgp={{_target_:{__name__}.Normals}}",
                f"estimators={{means:{{_target_:{__name__}.means}}}}",
                *("n=20", f"replications={rows // len(TARGETS)}", f"out={out}", "report=false"),
            )
            files = sum(path.is_file() for path in Path(out).rglob("*"))
        costs[rows] = used.seconds / rows * 1e6
    yield Measurement("50 million rows, largest process", used.peak_megabytes, "MB", 1000)
    yield Measurement("50 million rows, files left", files, "files", 1000)
    yield Measurement(
        "50 million rows, for each", costs[rows], "us", None, costs[1_000_000], "1 million", 1
    )
