"""From the store to the current rows of a study, in order and in blocks of bounded size."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from simstudy.core.files import atomic
from simstudy.runner import ranges
from simstudy.runner.batch import COLUMNS, RESULTS, TEXT
from simstudy.runner.fingerprint.origins import digest
from simstudy.runner.store import Part, Store

_BLOCK_ROWS = 300_000
_CALL = ("_series", "replication")
_STORED: dict[str, Any] = {
    **dict.fromkeys(_CALL, pl.Int64),
    **dict.fromkeys(("_method", "target", "status", "stage", "message"), pl.String),
    **dict.fromkeys((*RESULTS, "seconds"), pl.Float64),
    **dict.fromkeys(("_whole", "_retry"), pl.Boolean),
}
_PIECE = {"_view": pl.Int64, "_order": pl.Int64, "estimator": pl.String}
_PIECE |= dict.fromkeys(("_series", "_start", "_stop"), pl.Int64)


@dataclass(frozen=True)
class View:
    """A scenario's grid values and an n, with the series that each estimator has there."""

    at: Mapping[str, Any]
    n: int
    series: Mapping[str, int]


@dataclass(frozen=True)
class Layout:
    """Which rows a study asks for, and under which names."""

    grid_keys: Sequence[str]
    views: Sequence[View]
    replications: Mapping[int, int]


class Export:
    def __init__(self, store: Store, layout: Layout) -> None:
        self._store, self._layout = store, layout

    def frame(self) -> pl.DataFrame:
        return self._settled(lambda: pl.concat(self.blocks()))

    def write(self, path: Path) -> None:
        """Write the rows to `path`, unless it holds them already."""
        if not self.is_in(path):
            self._settled(lambda: self._write(path))

    def is_in(self, path: Path) -> bool:
        try:
            with path.open("rb") as stream:
                return pl.read_parquet_metadata(stream).get("simstudy") == self._stamp()
        except (OSError, pl.exceptions.PolarsError):
            return False

    def blocks(self) -> Iterator[pl.DataFrame]:
        pieces: list[tuple] = []
        size = 0.0
        for index, view in enumerate(self._layout.views):
            width = max(1.0, sum(map(self._rows_per_call, view.series.values())))
            stops = [self._stored_up_to(series) for series in view.series.values()]
            step = max(1, int(_BLOCK_ROWS / width))
            for start in range(0, max(stops, default=0), step):
                coming = width * min(step, max(stops) - start)
                if pieces and (start or size + coming > _BLOCK_ROWS):
                    yield self._block(pieces)
                    pieces, size = [], 0
                size += coming
                pieces += [
                    (index, order, name, series, start, min(start + step, stops[order]))
                    for order, (name, series) in enumerate(view.series.items())
                ]
        yield self._block(pieces)

    def _settled(self, read: Any) -> Any:
        """Another run may merge its parts while we read them."""
        while True:
            try:
                return read()
            except FileNotFoundError:
                before = self._store.names()
                if self._store.scan().names() == before:
                    raise
                self.__dict__.pop("_extras", None)
                self.__dict__.pop("_reported", None)

    def _write(self, path: Path) -> None:
        from pyarrow.parquet import ParquetWriter

        blocks = (block.to_arrow() for block in self.blocks())
        table = next(blocks)
        coded = [*self._layout.grid_keys, "n", "estimator", "target", "status", "stage", "message"]
        with atomic(path) as file, ParquetWriter(file, table.schema, use_dictionary=coded) as out:
            out.add_key_value_metadata({"simstudy": self._stamp()})
            out.write_table(table)
            for table in blocks:
                out.write_table(table)

    def _stamp(self) -> str:
        views = [(view.at, view.n, view.series) for view in self._layout.views]
        sources = [
            (series, count, [part.path.name for part in self._store.series.get(series, ())])
            for series, count in self._layout.replications.items()
        ]
        return digest(json.dumps([views, sources]).encode())

    def _stored_up_to(self, series: int) -> int:
        last = max((entry.calls[-1][1] for entry in self._store.entries(series)), default=0)
        return min(last, self._layout.replications[series])

    def _rows_per_call(self, series: int) -> float:
        entries = self._store.entries(series)
        return max((entry.rows / ranges.count(entry.calls) for entry in entries), default=0)

    def _block(self, pieces: Sequence[tuple]) -> pl.DataFrame:
        table = pl.DataFrame(pieces, schema=_PIECE, orient="row")
        rows = self._count_failures(self._read({piece[-3:] for piece in pieces}))
        rows = (
            rows.join(table, on="_series", maintain_order="left")
            .filter(pl.col("replication").is_between("_start", "_stop", closed="left"))
            .sort("_view", "replication", "_order", maintain_order=True)
        )
        name = pl.concat_str("estimator", "_method", separator=".", ignore_nulls=True)
        rows = rows.with_columns(name)
        extras: dict[str, pl.Series] = {}
        for stored in self._extras:
            column, name_ = rows[stored], stored.removesuffix(TEXT)
            if name_ in extras:  # numbers from one estimator, text from another
                column = column.fill_null(extras[name_].cast(pl.String))
            extras[name_] = column.alias(name_)
        places = self._places[rows["_view"]]
        return pl.DataFrame([*places, *rows.select(COLUMNS[1:]), *extras.values()])

    def _read(self, wanted: set[tuple[int, int, int]]) -> pl.DataFrame:
        """The stored rows of each (series, start, stop), and perhaps more; each call once."""
        chosen: dict[str, tuple[Part, set[int]]] = {}
        repeats = False
        for series, start, stop in wanted:
            found = []
            for part in self._store.series.get(series, ()):
                calls = part.entries[series].calls
                if calls[0][0] < stop and start < calls[-1][1]:
                    found += calls
                    chosen.setdefault(part.path.name, (part, set()))[1].add(series)
            repeats |= ranges.count(found) > ranges.count(ranges.merge(found))
        first = min((start for _, start, _ in wanted), default=0)
        last = max((stop for _, _, stop in wanted), default=0)
        schema = _STORED | {n: pl.String if n.endswith(TEXT) else pl.Float64 for n in self._extras}
        frames = [pl.DataFrame(schema=schema | {"_rank": pl.Int64})]
        for age, name in enumerate(sorted(chosen, reverse=True)):
            part, series_ = chosen[name]
            in_range = pl.col("replication").is_between(first, last, closed="left")
            rank = pl.col("_retry").cast(pl.Int64) * len(chosen) + age
            rows = _scan(part).filter(pl.col("_series").is_in(list(series_)), in_range)
            frames.append(rows.with_columns(_rank=rank).collect())
        stored = pl.concat(frames, how="diagonal")
        if repeats:
            return stored.filter(pl.col("_rank") == pl.col("_rank").min().over(_CALL))
        return stored

    def _count_failures(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A failed call gets a row for each method and target that its estimator reports."""
        if not rows["_whole"].any():
            return rows
        is_spread = pl.col("_whole") & pl.col("_series").is_in(self._reported["_series"].implode())
        failed = rows.filter(is_spread)
        spread = (
            failed.unique(_CALL, keep="first", maintain_order=True)
            .drop("_method", "target", "truth")
            .join(self._reported, on="_series", maintain_order="left_right")
            .join(
                failed.select(*_CALL, "target", "truth"),
                on=[*_CALL, "target"],
                how="left",
                maintain_order="left",
            )
        )
        return pl.concat([rows.filter(~is_spread), spread], how="diagonal")

    @cached_property
    def _reported(self) -> pl.DataFrame:
        """The methods and targets of each series with failures; failing that, of its namesakes."""
        names = {series: name for v in self._layout.views for name, series in v.series.items()}
        failing = [s for s in names if any(entry.failed for entry in self._store.entries(s))]
        reported = self._outputs(failing)
        silent = sorted(set(failing) - set(reported["_series"]))
        if not silent:
            return reported
        table = pl.DataFrame({"_series": list(names), "name": list(names.values())})
        silent_names = {names[series] for series in silent}
        namesakes = self._outputs([s for s, name in names.items() if name in silent_names])
        usual = table.join(namesakes, on="_series", maintain_order="left_right").drop("_series")
        borrowed = table.filter(pl.col("_series").is_in(silent)).join(
            usual.unique(keep="first", maintain_order=True), on="name", maintain_order="left_right"
        )
        return pl.concat([reported, borrowed.drop("name")])

    def _outputs(self, wanted: Sequence[int]) -> pl.DataFrame:
        output = ["_series", "_method", "target"]
        frames = [pl.DataFrame(schema={key: _STORED[key] for key in (*output, "replication")})]
        parts: dict[str, tuple[Part, dict[int, int]]] = {}
        for series in wanted:
            for part in self._store.series.get(series, ()):
                stops = parts.setdefault(part.path.name, (part, {}))[1]
                stops[series] = self._layout.replications[series]
        for part, stops in parts.values():
            rows = _scan(part).filter(~pl.col("_whole")).select(*output, "replication")
            stop = pl.col("_series").replace_strict(stops, default=0)
            firsts = rows.unique(output, keep="first", maintain_order=True)
            frames.append(firsts.filter(pl.col("replication") < stop).collect())
        ordered = pl.concat(frames).sort("replication", maintain_order=True).select(output)
        return ordered.unique(keep="first", maintain_order=True)

    @cached_property
    def _extras(self) -> list[str]:
        entries = (e for series in self._layout.replications for e in self._store.entries(series))
        return sorted({name for entry in entries for name in entry.extras})

    @cached_property
    def _places(self) -> pl.DataFrame:
        views = self._layout.views
        keys = [
            pl.Series(key, [view.at[key] for view in views], strict=False)
            for key in self._layout.grid_keys
        ]
        typed = [key.cast(pl.String) if key.dtype == pl.Null else key for key in keys]
        return pl.DataFrame([*typed, pl.Series("n", [view.n for view in views], pl.Int64)])


def _scan(part: Part) -> pl.LazyFrame:
    # As bytes, so that a merge by another run cannot remove the file under the reader.
    return pl.scan_parquet(part.path.read_bytes())
