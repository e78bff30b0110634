"""Reading a study's folder. Nothing here computes a row or runs a config's code."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from simstudy.runner.export import Export, Layout
from simstudy.runner.store import Store
from simstudy.study.manifest import layout_of, read_manifest
from simstudy.study.progress import warn

ROWS = "replications.parquet"


def load(folder: Path | str) -> pl.DataFrame:
    """The current rows of the study in `folder`, finished or not."""
    folder = Path(folder).expanduser()
    export = current_export(folder)
    if export is None or export.is_in(folder / ROWS):
        return pl.read_parquet(folder / ROWS, glob=False)
    return export.frame()


def current_export(folder: Path) -> Export | None:
    """The rows that the store holds for the study; None if only the exported file can be used."""
    has_file = (folder / ROWS).is_file()
    if has_file and not (folder / "store").is_dir():
        return None
    layout, store = layout_of(read_manifest(folder)), Store(folder).scan()
    for path in store.damaged:
        warn(f"{path} is damaged. Run the study again to recompute its rows.")
    return None if has_file and (store.damaged or not store.series) else Export(store, layout)


def set_aside_damaged(store: Store) -> None:
    for path in store.set_aside():
        warn(
            f"{path.stem} is damaged. It is now in {path.parent}, and its rows will be recomputed."
        )


def always_failing(store: Store, layout: Layout, among: Collection[int]) -> list[str]:
    """The estimators, of the series `among`, that have rows and not one that is ok."""
    works: dict[str, bool] = {}
    for view in layout.views:
        for name, series in view.series.items():
            if series in among and (entries := store.entries(series)):
                is_ok = any(entry.failed < entry.rows for entry in entries)
                works[name] = works.get(name, False) or is_ok
    return [name for name, is_ok in works.items() if not is_ok]
