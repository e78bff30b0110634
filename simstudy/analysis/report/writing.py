"""Writes a report's files."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from simstudy.analysis.analysed import Analysis
from simstudy.analysis.report.export import inert
from simstudy.analysis.report.figures import MOST_TARGETS, report_figures
from simstudy.analysis.report.incidents import timings
from simstudy.analysis.report.page import Design, Picture, render_page
from simstudy.analysis.report.rendering import render_all
from simstudy.analysis.report.tables import report_tables
from simstudy.core.errors import check_choice
from simstudy.core.files import atomic, write_atomically

_INDEX = ".report-files"


def write_report(
    analysis: Analysis, design: Design, folder: Path, targets: Sequence[str] | None = None
) -> Path:
    """summary.csv, tables/, figures/ of `targets` (by default the first few), and the page."""
    for target in targets or ():
        check_choice("target", target, [*analysis.targets, *analysis.points])
    with atomic(folder / "summary.csv") as stream:
        inert(analysis.summary).write_csv(stream)
    tables = report_tables(analysis)
    if spent := timings(analysis):
        tables["timings"] = spent
    exports, pictures = {}, []
    for name, table in tables.items():
        exports[f"{name}.csv"] = table.to_csv()
        exports[f"{name}.md"] = table.to_markdown()
        exports[f"{name}.tex"] = table.to_latex()
    files = {f"tables/{name}": text.encode() for name, text in exports.items()}
    with _collection_paused():
        figures = list(report_figures(analysis, list(targets or analysis.targets[:MOST_TARGETS])))
        rendered = render_all([drawn.figure for drawn in figures])
    for drawn, (png, pdf) in zip(figures, rendered, strict=True):
        files |= {f"figures/{drawn.name}.png": png, f"figures/{drawn.name}.pdf": pdf}
        inches = drawn.figure.get_figwidth()
        pictures.append(Picture(drawn.name, drawn.target, drawn.caption, png, inches))
    _replace_files(folder, files)
    page = folder / "report.html"
    write_atomically(page, render_page(analysis, design, tables, exports, pictures))
    return page


@contextmanager
def _collection_paused() -> Iterator[None]:
    """Drawing makes so many objects that automatic collection adds a fifth to its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _replace_files(folder: Path, files: dict[str, bytes]) -> None:
    """An earlier report's tables and figures would pass for current; the user's own files stay."""
    index = folder / _INDEX
    for name in index.read_text().splitlines() if index.exists() else ():
        if name not in files and re.fullmatch(r"(figures|tables)/[\w-]+\.\w+", name):
            (folder / name).unlink(missing_ok=True)
    write_atomically(index, "\n".join(files))
    for name, contents in files.items():
        write_atomically(folder / name, contents)
