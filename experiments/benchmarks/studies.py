"""Every built-in experiment as it ships, through the command line, with its report."""

import tempfile
from collections.abc import Iterator

from experiments.benchmarks.harness import Measurement, run_simstudy
from simstudy.study.config import files

SHORTENED = {"wager_athey": ["replications=2"]}


def measure() -> Iterator[Measurement]:
    for name in files.options("experiment"):
        overrides = SHORTENED.get(name, [])
        with tempfile.TemporaryDirectory() as out:
            used = run_simstudy("run", f"experiment={name}", f"out={out}", *overrides)
        yield Measurement(" ".join([name, *overrides]), used.seconds, "s")
