"""Summaries and reports: of ten million rows in several shapes, and of the book's size."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from pyarrow.parquet import ParquetWriter

from experiments.benchmarks.harness import Measurement, run_command

# scenarios, estimators, points of a group, replications
SHAPES = {
    "200 scenarios x 10 estimators": (200, 10, 1, 5000),
    "10,000 cells": (1000, 10, 1, 1000),
    "1000 points x 10 estimators": (1, 10, 1000, 1000),
}
SUMMARISE = """
import sys, polars, simstudy
simstudy.summarize(polars.scan_parquet(sys.argv[1] + "/replications.parquet"))
"""
REPORT = """
import sys
from simstudy.study.reporting import report_study
report_study(sys.argv[1])
"""


def write_study(folder: Path, scenarios: int, estimators: int, points: int, count: int) -> None:
    """Rows laid out as a run exports them, with one in a thousand failed."""
    rng = np.random.default_rng(1)
    names = pl.Series([f"method_{i}" for i in range(estimators)])
    targets = pl.Series([f"cate[{i}]" for i in range(points)] if points > 1 else ["ate"])
    total, writer = scenarios * count * estimators * points, None
    for start in range(0, total, 250_000):
        place = np.arange(start, min(start + 250_000, total))
        scenario, replication, estimator, point = np.unravel_index(
            place, (scenarios, count, estimators, points)
        )
        n, (noise, own, other) = 100 << scenario % 4, rng.normal(size=(3, len(place)))
        se, ok = np.exp(0.05 * other) / n**0.5, pl.Series(rng.random(len(place)) > 0.001)
        estimate = 1 + (noise + 0.1 * own) / n**0.5
        results = {"estimate": estimate, "se": se}
        results |= {"lower": estimate - 1.959964 * se, "upper": estimate + 1.959964 * se}
        rows = pl.DataFrame({"dgp.rho": scenario // 40 / 10, "dgp.p": scenario // 4 % 10, "n": n})
        table = rows.with_columns(
            replication=replication,
            estimator=names[estimator],
            target=targets[point],
            truth=1.0,
            **{name: pl.when(ok).then(pl.Series(values)) for name, values in results.items()},
            p_value=pl.lit(None, pl.Float64),
            status=pl.when(ok).then(pl.lit("ok")).otherwise(pl.lit("not_estimable")),
            stage=pl.when(~ok).then(pl.lit("estimate")),
            message=pl.when(~ok).then(pl.lit("no treated rows")),
            seconds=1e-3 * np.exp(own),
            true_influence_mean=noise / n**0.5,
            true_influence_square=1 + 0.1 * other,
        ).to_arrow()
        writer = writer or ParquetWriter(folder / "replications.parquet", table.schema)
        writer.write_table(table)
    writer.close()
    manifest = {"grid_keys": ["dgp.rho", "dgp.p"], "level": 0.95}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def measure() -> Iterator[Measurement]:
    with TemporaryDirectory() as name:
        folder = Path(name)

        write_study(folder, 1, 9, 1, 1000)
        seconds = min(run_command(sys.executable, "-c", REPORT, folder).seconds for _ in range(2))
        yield Measurement("report of 9 estimators x 1000, with imports", seconds, "s", limit=3.5)
        for what, shape in SHAPES.items():
            write_study(folder, *shape)
            what = f"10 million rows, {what}"
            used = run_command(sys.executable, "-c", SUMMARISE, folder)
            yield Measurement(f"summary of {what}", used.seconds, "s", limit=5)
            yield Measurement(f"summary of {what}: memory", used.peak_megabytes, "MB", limit=1500)
            used = run_command(sys.executable, "-c", REPORT, folder)
            yield Measurement(f"report of {what}", used.seconds, "s", limit=30)
            size = (folder / "report.html").stat().st_size / 1e6
            yield Measurement(f"report of {what}: size", size, "MB", limit=10)
