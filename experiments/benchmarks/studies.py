"""Every built-in experiment through the command line: as it ships, and at other sample sizes."""

import tempfile
from collections.abc import Iterator

import polars as pl

import simstudy
from experiments.benchmarks.harness import Measurement, run_simstudy
from simstudy.study.config import files
from simstudy.study.config.overrides import parse_override
from simstudy.study.config.source import load_source
from simstudy.study.planning import plan_study

SHORTENED = {"wager_athey": ["replications=2"]}
NARROWED = {"wager_athey": ["scenarios=[{params.table: table1}]", "params.table1.s=20"]}


def measure() -> Iterator[Measurement]:
    for name in files.options("experiment"):
        overrides = SHORTENED.get(name, [])
        with tempfile.TemporaryDirectory() as out:
            used = run_simstudy("run", f"experiment={name}", f"out={out}", *overrides)
        yield Measurement(" ".join([name, *overrides]), used.seconds, "s")
        yield growth(name)


def growth(name: str) -> Measurement:
    """The estimators' time for a replication of all scenarios, at n / 10, the first n, and 10 n."""
    study = [f"experiment={name}", *NARROWED.get(name, [])]
    n = plan_study(load_source(None, list(map(parse_override, study)))).views[0].n
    with tempfile.TemporaryDirectory() as out:
        sizes = f"n={n // 10},{n},{10 * n}"
        run_simstudy("run", *study, sizes, "replications=3", "report=false", f"out={out}")
        rows = simstudy.load(out)
    calls = rows.unique(["n", "replication", "seconds"]).group_by("n", "replication")
    best = calls.agg(pl.col("seconds").sum()).group_by("n").min().sort("n")["seconds"] * 1e3
    what = f"{name}, n = {n}: {', '.join(f'{t:.3g}' for t in best)} ms; the last tenfold n"
    return Measurement(what, best[2] / best[1], "x", limit=20)
