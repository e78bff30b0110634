"""Run what is missing of the book's study, draw its figures, and compare the numbers."""

import argparse
import json
import sys
from pathlib import Path

import polars as pl
from hydra.utils import instantiate
from jinja2 import Environment, FileSystemLoader
from rich import box
from rich.console import Console
from rich.table import Column, Table

import simstudy
from experiments.book import published
from experiments.book.figures import entries
from experiments.book.one_sample import OneSample
from experiments.book.replications import SIZE, Replications
from simstudy.analysis.wording import rounded
from simstudy.core.plotting import house_style, save

HEADINGS = ("Estimator", "n", "Measure", "Theirs (MCSE)", "Ours (MCSE)", "Gap")
SOURCES = {
    "The book's published numbers": published.BOOK,
    "A long run of an independent implementation": published.LONG_RUN,
}
NOTE = (
    "z is the error over the estimated standard error, and z' over the empirical one. Their Monte "
    "Carlo standard error (MCSE) is ours, rescaled to their replications. The gap is ours less "
    "theirs, in standard errors of that difference; chance alone puts 1 in 20 beyond 2."
)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.book", description=__doc__)
    parser.add_argument("--out", type=Path, default="results/book", help="the study's folder")
    parser.add_argument("overrides", nargs="*", help="such as replications=20000 or seed=2")
    options = parser.parse_intermixed_args(arguments)
    try:
        rows = simstudy.run(
            experiment="book", out=options.out, report=False, overrides=options.overrides
        )
        _check(rows)
    except simstudy.UsageError as mistake:
        sys.exit(str(mistake))
    tables = {title: _lines(rows, sources) for title, sources in SOURCES.items()}
    _print(tables)
    print(f"Figures: {_write(options.out, rows, tables)}")


def _check(rows: pl.DataFrame) -> None:
    valid = rows.filter(status="ok", n=SIZE)["estimator"]
    if rows.columns[0] != "n" or any((valid == x).sum() < 2 for x in published.BOOK[0].values):
        raise simstudy.UsageError(
            f"The figures need 2 or more replications of all nine estimators at n = {SIZE}, "
            "and no grid."
        )


def _lines(rows: pl.DataFrame, sources: tuple[published.Source, ...]) -> list[tuple[str, ...]]:
    def with_error(value: str, error: str) -> str:
        return f"{value} ({error})" if error else value

    return [
        (
            *(x.estimator, str(x.n), published.TITLES[x.measure]),
            with_error(x.theirs, rounded(x.ours, x.their_mcse)[1]),
            with_error(*rounded(x.ours, x.mcse)),
            f"{x.gap:+z.1f}",
        )
        for x in published.compare(rows, sources)
    ]


def _print(tables: dict[str, list[tuple[str, ...]]]) -> None:
    console = Console(highlight=False)
    for title, lines in tables.items():
        columns = [Column(x, justify="right" if i > 2 else "left") for i, x in enumerate(HEADINGS)]
        table = Table(*columns, title=title, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
        for line in lines:
            table.add_row(*line)
        console.print(table)
    console.print(NOTE)


def _write(study: Path, rows: pl.DataFrame, tables: dict[str, list[tuple[str, ...]]]) -> Path:
    manifest = json.loads((study / "manifest.json").read_text(encoding="utf-8"))
    config, folder = manifest["config"], study / "book_figures"
    options = {"propensity": config["estimators"]["c"]["propensity"]}
    options["knn"] = config["estimators"]["e"]["outcome"]
    sample = OneSample(instantiate(options, _convert_="all"), config["seed"])
    figures = entries(sample, Replications(rows, manifest["labels"]))
    with house_style():
        for entry in figures:
            save(entry.draw(), folder / entry.stem)
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("index.html").render(
        figures=figures, tables=tables, headings=HEADINGS, note=NOTE, config=config
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


if __name__ == "__main__":
    main()
