"""Turns batches into parts about once a second, and merges small parts as they pile up."""

from collections import defaultdict
from collections.abc import Sequence
from time import monotonic

import numpy as np
import polars as pl

from simstudy.runner import ranges
from simstudy.runner.batch import RESULTS, TEXT, Batch, Note
from simstudy.runner.store import Entry, Part, Store

_FLUSH_SECONDS = 1.0
_FULL_PART_ROWS = 250_000
_MERGE_PARTS = 16
_NOTE = {"status": pl.String, "stage": pl.String, "message": pl.String}
_NOTE_FLAGS = {"_whole": pl.Boolean, "_retry": pl.Boolean}


class Writer:
    """Merges only the parts that it wrote, so no other writer's files ever change."""

    def __init__(self, store: Store) -> None:
        self._store, self._flushed = store, float("-inf")
        self._batches: list[Batch] = []
        self._tiers: dict[int, list[Part]] = defaultdict(list)

    def add(self, batch: Batch) -> None:
        self._batches.append(batch)
        if monotonic() - self._flushed > _FLUSH_SECONDS:
            self.flush()
            self._merge()

    def flush(self) -> None:
        if self._batches:
            rows = as_frame(self._batches)
            part = self._store.write(rows, _entries(self._batches, rows))
            self._batches = []
            self._keep(part, tier=0)
        self._flushed = monotonic()

    def _keep(self, part: Part, tier: int) -> None:
        if _rows([part]) < _FULL_PART_ROWS:
            self._tiers[tier].append(part)

    def _merge(self) -> None:
        for tier in range(len(self._tiers)):
            parts = self._tiers[tier]
            if len(parts) >= _MERGE_PARTS or _rows(parts) >= _FULL_PART_ROWS:
                self._tiers[tier] = []
                frames = [pl.read_parquet(part.path.read_bytes()) for part in parts]
                merged = self._store.write(pl.concat(frames, how="diagonal"), _joined(parts))
                for part in parts:
                    part.path.unlink(missing_ok=True)
                self._keep(merged, tier + 1)


def _rows(parts: Sequence[Part]) -> int:
    return sum(entry.rows for part in parts for entry in part.entries.values())


def _joined(parts: Sequence[Part]) -> dict[int, Entry]:
    joined: dict[int, Entry] = defaultdict(Entry)
    for part in parts:
        for series, entry in part.entries.items():
            total = joined[series]
            joined[series] = Entry(
                ranges.merge(total.calls + entry.calls),
                ranges.merge(total.retry + entry.retry),
                total.rows + entry.rows,
                total.failed + entry.failed,
                sorted({*total.extras, *entry.extras}),
            )
    return dict(joined)


def as_frame(batches: Sequence[Batch]) -> pl.DataFrame:
    numbers = np.concatenate([batch.rows for batch in batches])
    output_of_row, note_of_row = numbers[:, 0].astype(np.int64), np.zeros(len(numbers), np.int64)
    outputs: list[tuple] = []
    notes: dict[tuple, int] = {Note("ok", None, None): 0}  # type: ignore[arg-type]
    extras: dict[str, np.ndarray] = {}
    first = 0
    for batch in batches:
        output_of_row[first : first + len(batch.rows)] += len(outputs)
        outputs += batch.outputs
        for row, note in batch.notes.items():
            note_of_row[first + row] = notes.setdefault(note, len(notes))
        for name, (rows, values) in batch.extras.items():
            if name not in extras:
                extras[name] = np.full(len(numbers), None if name.endswith(TEXT) else np.nan)
            extras[name][first + np.array(rows)] = values
        first += len(batch.rows)
    names = {"_series": pl.Int64, "_method": pl.String, "target": pl.String}
    floats = dict(zip((*RESULTS, "seconds"), numbers[:, 2:].T, strict=True)) | extras
    return pl.DataFrame(
        [
            *pl.DataFrame(outputs, schema=names, orient="row")[output_of_row],
            pl.Series("replication", numbers[:, 1].astype(np.int64)),
            *pl.DataFrame(list(map(tuple, notes)), _NOTE | _NOTE_FLAGS, orient="row")[note_of_row],
            *(
                pl.Series(name, values.tolist(), pl.String)
                if name.endswith(TEXT)
                else pl.Series(name, values, nan_to_null=True)
                for name, values in floats.items()
            ),
        ]
    )


def _entries(batches: Sequence[Batch], rows: pl.DataFrame) -> dict[int, Entry]:
    calls, extras = defaultdict(list), sorted({name for b in batches for name in b.extras})
    for batch in batches:
        for series in batch.series:
            calls[series].append((batch.start, batch.stop))
    totals = rows.group_by("_series").agg(
        pl.col("replication").filter("_retry"),
        pl.len().alias("_rows"),
        (pl.col("status") != "ok").sum(),
        *(pl.nth(rows.columns.index(name)).is_not_null().any() for name in extras),
    )
    return {
        series: Entry(
            ranges.merge(calls[series]),
            ranges.merge((replication, replication + 1) for replication in retry),
            count,
            failed,
            [name for name, is_given in zip(extras, given, strict=True) if is_given],
        )
        for series, retry, count, failed, *given in totals.iter_rows()
    }
