"""The framework's own cost: for a replication, to start, and to plan a grid."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from experiments.benchmarks.harness import Measurement, Usage, best_seconds, run_peer, run_simstudy
from simstudy import Estimate

REPLICATIONS = 300_000


class Normal:
    def __init__(self, mean: float = 0.0) -> None:
        self.mean = mean

    def sample(self, n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {"y": rng.normal(self.mean, 1, n)}

    def truth(self) -> dict[str, float]:
        return {"mean": self.mean}


def sample_mean(data: dict[str, np.ndarray], rng: np.random.Generator) -> Estimate:
    y = data["y"]
    return Estimate("mean", y.mean(), se=y.std(ddof=1) / len(y) ** 0.5)


def trivial(out: Path, *overrides: str) -> Usage:
    return run_simstudy(
        "run",
        f"dgp={{_target_:{__name__}.Normal}}",
        f"estimators={{mean:{{_target_:{__name__}.sample_mean}}}}",
        *("n=100", f"out={out}", "report=false", *overrides),
    )


def overhead(folder: Path) -> Measurement:
    law, rng = Normal(), np.random.default_rng(1)
    bare = best_seconds(lambda: sample_mean(law.sample(100, rng), rng), number=20_000)
    runs = [trivial(folder / str(k), f"replications={REPLICATIONS}", "workers=1") for k in range(3)]
    ours = min(run.seconds for run in runs) / REPLICATIONS - bare
    peer = run_peer("simdesign_overhead.R")
    theirs = re.search(r"overhead +([\d.]+)", peer.output) if peer else None
    what = "overhead of a replication, start-up and storing included"
    return Measurement(
        what, ours * 1e6, "us", 45, float(theirs[1]) if theirs else None, "SimDesign", 2
    )


def measure() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield overhead(folder)
        again = min(trivial(folder / "0", f"replications={REPLICATIONS}").seconds for _ in range(3))
        yield Measurement("rerun of that finished study", again, "s", 1)
        book = ("run", "experiment=book", f"out={folder / 'book'}", "report=false")
        again = min(run_simstudy(*book).seconds for _ in range(4))
        yield Measurement("rerun of the book's finished study", again, "s", 1)
        grid = trivial(folder / "grid", "dgp.mean=range(0,2000)", "replications=1")
        yield Measurement("2000 scenarios planned, and run once each", grid.seconds, "s", 10)
