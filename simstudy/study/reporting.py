"""Reports of a stored study, or of another program's results. Neither runs a config's code."""

import json
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from simstudy.analysis.analysed import Analysis, analyse
from simstudy.analysis.foreign import adopt
from simstudy.analysis.report.terminal import terminal_text
from simstudy.core.columns import doubtful_labels, respellings
from simstudy.core.commands import as_typed
from simstudy.core.errors import UsageError, check_choice
from simstudy.core.tables import read_table

_SHARED = ("out", "level", "null_value", "reference", "targets")


def report_study(folder: Path, **options: Any) -> Path:
    """Print the summary, write summary.csv, tables/, figures/ and report.html; return the last.

    The options are `out`, `null_value`, `reference` (an estimator) and `targets` (to plot).
    """
    folder = Path(folder)
    options = _checked(options, _SHARED)
    try:
        manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
        rows = pl.scan_parquet(
            (folder / "replications.parquet").absolute(), glob=False, hive_partitioning=False
        )
        rows.collect_schema()
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise UsageError(f"{folder} holds no finished study: run it first. ({error})") from None
    level = manifest.get("level")
    if options.get("level", level) != level:
        raise UsageError(f"The intervals were made at level {level}; run the study at the new one.")
    analysis = analyse(
        rows,
        level,
        options.get("null_value", manifest.get("null_value") or 0.0),
        manifest.get("grid_keys"),
        labels=manifest.get("labels"),
        reference=options.get("reference"),
    )
    design = _design(manifest, folder)
    return _report(analysis, design, Path(options.get("out", folder)), options.get("targets"))


def report_file(path: Path, **options: Any) -> Path:
    """The same for a CSV or Parquet file with a row for each replication and method.

    `columns` maps roles to the file's names, `by` names the columns that define scenarios, `truth`
    is a number or a column, and `metrics` are further columns to average.
    """
    path = Path(path)
    options = _checked(options, (*_SHARED, "columns", "by", "truth", "metrics"))
    columns = options.get("columns", {})
    if not isinstance(columns, Mapping):
        raise UsageError("Name columns one by one, as in columns.estimate=b columns.se=se.")
    table = read_table(path)
    by, metrics = _names(options.get("by")), _names(options.get("metrics"))
    named = map(str, (*columns.values(), *by, *metrics, options.get("truth")))
    table = table.rename(respellings(table.columns, [*named]))
    rows, keys = adopt(table, columns, by, options.get("truth"), metrics)
    for name in ("estimator", "target", *keys):
        for remark in doubtful_labels(name, rows[name].unique().sort()) if name in rows else ():
            print(remark)
    analysis = analyse(
        rows,
        options.get("level"),
        options.get("null_value", 0.0),
        keys,
        reference=options.get("reference"),
    )
    used = {*rows.columns, *columns.values(), *by, options.get("truth")}
    if unused := [name for name in table.columns if name not in used]:
        print(f"Columns not used: {', '.join(unused)}. See columns.ROLE=, by= and metrics=.")
    if "truth" not in rows:
        print("Bias and coverage need the true value: give truth=NUMBER or truth=COLUMN.")
    design = {"title": path.name, "command": _command(path, options)}
    out = Path(options.get("out", Path("results") / f"{path.stem}-report"))
    return _report(analysis, design, out, options.get("targets"), source=path)


def _report(
    analysis: Analysis,
    design: Mapping[str, Any],
    out: Path,
    targets: Any,
    source: Path | None = None,
) -> Path:
    if source and source.resolve() in (
        (out / "summary.csv").resolve(),
        *(out / "tables").resolve().glob("*"),
    ):
        raise UsageError(f"The report would overwrite {source}; choose another folder with out=.")
    width = min(max(shutil.get_terminal_size().columns, 60), 160)
    print(terminal_text(analysis, width), flush=True)
    # Imported late, so that the table shows while the plots' libraries load.
    from simstudy.analysis.report.page import Design
    from simstudy.analysis.report.writing import write_report

    try:
        page = write_report(analysis, Design(**design), out, _names(targets))
    except OSError as error:
        raise UsageError(f"Cannot write the report to {out}: {error.strerror or error}.") from None
    print(f"\nReport: {page}")
    return page


def _checked(options: Mapping[str, Any], valid: Sequence[str]) -> dict[str, Any]:
    for name in options:
        check_choice("option", name, valid)
    return {name: value for name, value in options.items() if value is not None}


def _names(value: Any) -> list[str]:
    if value is None:
        return []
    return [str(name) for name in (value if isinstance(value, list | tuple) else [value])]


def _design(manifest: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    import yaml

    descriptions = manifest.get("descriptions") or {}
    provenance = {**(manifest.get("libraries") or {}), "commit": manifest.get("git_commit")}
    return {
        "title": manifest.get("title") or manifest.get("name") or folder.name,
        "command": manifest.get("command") or "",
        "aims": manifest.get("aims") or "",
        "dgp": descriptions.get("dgp") or "",
        "methods": descriptions.get("estimators") or {},
        "config": yaml.safe_dump(manifest["config"], sort_keys=False, allow_unicode=True)
        if manifest.get("config")
        else "",
        "provenance": {name: version for name, version in provenance.items() if version},
        "folder": folder,
    }


def _command(path: Path, options: Mapping[str, Any]) -> str:
    settings = {f"columns.{role}": name for role, name in options.get("columns", {}).items()}
    settings |= {name: value for name, value in options.items() if name != "columns"}
    words = ["simstudy", "report", str(path)]
    for key, value in settings.items():
        is_list = isinstance(value, list | tuple)
        words.append(
            f"{key}=" + (f"[{','.join(map(as_typed, value))}]" if is_list else as_typed(value))
        )
    return shlex.join(words)
