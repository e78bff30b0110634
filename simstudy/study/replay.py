"""Running one replication again, in this process, so that its traceback shows."""

import os
import pickle
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from simstudy.core.errors import UsageError, check_choice, check_count, unknown
from simstudy.core.files import write_atomically
from simstudy.core.threads import one_thread
from simstudy.runner.batch import RESULTS
from simstudy.runner.export import View
from simstudy.runner.imports import search_in, users_folders
from simstudy.runner.jobs import UNPICKLABLE, pickled
from simstudy.runner.plan import Cell, Slice
from simstudy.runner.prepare import Preparer
from simstudy.runner.replicate import Rules, replicate
from simstudy.runner.writer import as_frame
from simstudy.study.config.settings import MOST_REPLICATIONS
from simstudy.study.config.source import Source
from simstudy.study.grid import as_text
from simstudy.study.manifest import layout_of, read_manifest
from simstudy.study.planning import plan_study
from simstudy.study.progress import warn

_SOURCE = Path("store", "source.pickle")  # the study as stated; only a replay reads it


def prepare_replay(folder: Path, at: Mapping[str, Any]) -> Callable[[], pl.DataFrame]:
    """The call at these coordinates, with today's code. It gives its rows or raises its failure."""
    layout = layout_of(read_manifest(folder))
    for key in at:
        check_choice("key", key, [*layout.grid_keys, "estimator", "n", "replication"])
    if "replication" not in at:
        raise UsageError("Say which replication to replay, as in replication=0.")
    check_count("replication", at["replication"], 0, MOST_REPLICATIONS)
    position, name = _choose(layout.views, at)
    plan = plan_study(_source(folder))
    series = plan.views[position].series[name]
    if series != layout.views[position].series[name]:
        warn("The code or its inputs have changed since the run, so the result may differ.")
    cell = next(cell for cell in plan.cells if any(arm.series == series for arm in cell.arms))
    cell = replace(cell, arms=tuple(arm for arm in cell.arms if arm.series == series))
    piece = Slice(0, (0,), at["replication"], at["replication"] + 1)
    return partial(_rows, cell, piece)


def _rows(cell: Cell, piece: Slice) -> pl.DataFrame:
    with one_thread():
        rows = as_frame([replicate(*Preparer()(cell), piece, Rules(debug=True))])
    name = pl.lit(cell.arms[0].name)
    estimator = pl.concat_str(name, "_method", separator=".", ignore_nulls=True)
    return rows.select(estimator.alias("estimator"), "target", *RESULTS, "status", "message")


def _choose(views: Any, at: Mapping[str, Any]) -> tuple[int, str]:
    places: list[tuple[int, View]] = list(enumerate(views))
    for key in at.keys() - {"estimator", "replication"}:
        values = [view.n if key == "n" else view.at[key] for _, view in places]
        is_there = [at[key] == value or as_text(at[key]) == value for value in values]
        if not any(is_there):
            raise UsageError(unknown(f"value of {key}", at[key], dict.fromkeys(values)))
        places = [place for place, is_kept in zip(places, is_there, strict=True) if is_kept]
    names = list(dict.fromkeys(name for _, view in places for name in view.series))
    name = str(at.get("estimator", names[0] if len(names) == 1 else ""))
    while name not in names and "." in name:  # a method's rows are those of `name.method`
        name = name.rpartition(".")[0]
    if not name:
        raise UsageError(f"Say which estimator to replay: {', '.join(names)}.")
    check_choice("estimator", name, names)
    places = [(position, view) for position, view in places if name in view.series]
    if len({view.series[name] for _, view in places}) > 1:
        rows = [{**view.at, "n": view.n} for _, view in places]
        open_ = [key for key in rows[0] if len({row[key] for row in rows}) > 1]
        example = " ".join(f"{key}={rows[0][key]}" for key in open_)
        raise UsageError(f"Several scenarios match. Add {', '.join(open_)}, as in {example}.")
    return places[0][0], name


def save_source(folder: Path, source: Source) -> None:
    try:
        stated = pickled(vars(source))
    except UNPICKLABLE:
        (folder / _SOURCE).unlink(missing_ok=True)
    else:
        write_atomically(folder / _SOURCE, pickle.dumps((os.getcwd(), users_folders(), stated)))


def _source(folder: Path) -> Source:
    try:
        working, folders, stated = pickle.loads((folder / _SOURCE).read_bytes())
    except FileNotFoundError:
        raise UsageError(
            f"{folder} does not hold its study's definition: it was not copied, or it has objects "
            "that cannot be saved."
        ) from None
    search_in([*filter(os.path.isdir, folders), os.getcwd()])
    if os.path.isdir(working):
        os.chdir(working)  # options may name files by relative paths
    return Source(**pickle.loads(stated))
