"""Apply a study's estimators to one CSV or Parquet file, and print their results.

A role that is not given is the one that the study's DGP has. No row is ever dropped.

  columns.outcome=y         columns.weights=w        out=rows.parquet  (or .csv) saves the rows
  columns.treatment=a       columns.cluster=school   only=a,b          some of the estimators
  columns.covariates=x1,x2  text ones are categories level=0.95  seed=1
  columns.incomplete=y      may hold missing values, for estimators that handle them

Any other key of the config can be overridden, as in `simstudy run`."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from simstudy.analysis import wording
from simstudy.cli.arguments import split_arguments
from simstudy.core.errors import UsageError
from simstudy.core.files import atomic
from simstudy.core.tables import read_table
from simstudy.study.config.overrides import Override
from simstudy.study.config.source import load_source
from simstudy.study.real_data import plan_analysis


def main(arguments: Sequence[str]) -> int:
    paths, overrides = split_arguments(arguments, 2)
    data, *configs = sorted(paths, key=lambda path: path.suffix in (".yaml", ".yml")) or [Path()]
    if not paths or data.suffix in (".yaml", ".yml"):
        raise UsageError("Name the data: a CSV or Parquet file.")
    if not configs and not any(o.key.startswith(("experiment", "estimators")) for o in overrides):
        raise UsageError("Name a study: a YAML file, or experiment=NAME (see `simstudy list`).")
    # The `out` of a config file is its simulation's folder.
    outs = [
        _checked_out(Path(str(o.value)).expanduser(), data) for o in overrides if o.key == "out"
    ]
    overrides = [
        Override(o.key, [o.value], prefix=o.prefix) if o.key.startswith("columns.") else o
        for o in overrides
    ]
    source = load_source(configs[0] if configs else None, overrides)
    analysis = plan_analysis(read_table(data), source)
    print(analysis.data.description(), flush=True)
    rows = analysis.rows()
    print(_table(rows, analysis.grid_keys, analysis.settings.level))
    for out in outs[-1:]:
        with atomic(out) as file:
            (rows.write_csv if out.suffix == ".csv" else rows.write_parquet)(file)
        print(f"\nRows: {out}")
    return int("error" in rows["status"] or "ok" not in rows["status"])


def _checked_out(out: Path, data: Path) -> Path:
    if out.suffix not in (".parquet", ".csv") or out.is_dir():
        raise UsageError(f"out must name a .parquet or .csv file, not {out}.")
    if out.exists() and data.exists() and out.samefile(data):
        raise UsageError(f"out={out} would overwrite the data.")
    return out


def _table(rows: pl.DataFrame, grid_keys: list[str], level: float) -> str:
    """The results in columns, then each failure or warning."""
    interval = f"{wording.nominal(level)} interval"
    lines = [["estimator", "target", "estimate", "se", interval, "p"]]
    notes = []
    for row in rows.iter_rows(named=True):
        scenario = wording.scenario_text({key: row[key] for key in grid_keys})
        name = wording.value_text(row["estimator"] + (f" ({scenario})" if scenario else ""))
        target = wording.value_text(row["target"] or "")
        estimate, se, lower, upper = (_number(row[k]) for k in ("estimate", "se", "lower", "upper"))
        if row["status"] == "ok" or estimate:
            limits = f"{lower or '-inf'} to {upper or 'inf'}" if lower or upper else ""
            lines.append([name, target, estimate, se, limits, wording.p_value(row["p_value"])])
        if row["message"]:
            kind = "warning" if row["status"] == "ok" else row["status"].replace("_", " ")
            notes.append(f"{name}{f', {target}' * bool(target)}: {kind}: {row['message']}")
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    padded = [
        [(str.ljust if place < 2 else str.rjust)(cell, max(map(len, column))) for cell in column]
        for place, column in enumerate(columns)
    ]
    table = ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
    return "\n\n".join(["", *("\n".join(part) for part in (table, notes) if part)])[1:]


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}"
