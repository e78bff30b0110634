"""Print the summary and write the tables, plots and report.html. Nothing is recomputed.

DIR is a study's folder. FILE holds another program's results, as CSV or Parquet:

  columns.estimate=b columns.se=se columns.estimator=method columns.replication=rep
  truth=0.5          a number, or a column's name
  by=n,scenario      the columns that tell scenarios apart

Either takes out=DIR, level=0.95 and null_value=0."""

from collections.abc import Sequence
from typing import Any

from simstudy.core.errors import UsageError


def main(arguments: Sequence[str]) -> int:
    from simstudy.cli.arguments import one_path
    from simstudy.study.config.tree import assign
    from simstudy.study.reporting import report_file, report_study
    from simstudy.study.stored import ROWS, current_export

    path, overrides = one_path(arguments, "a study's folder, or a file of results")
    options: dict[str, Any] = {}
    for override in overrides:
        options = assign(options, override.key, override.value)
    if path.is_dir():
        if export := current_export(path):
            export.write(path / ROWS)
        report_study(path, **options)
    elif path.exists():
        report_file(path, **options)
    else:
        raise UsageError(f"There is no folder or file {path}.")
    return 0
