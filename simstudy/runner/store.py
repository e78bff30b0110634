"""The folder of immutable Parquet parts, and what they hold.

A part's name ends with its checksum, and its footer lists the replications of each series in it.
Writers share a folder with no lock: names never clash, and readers drop repeated calls.
"""

import json
import os
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

import polars as pl

from simstudy.core.errors import UsageError
from simstudy.core.files import write_atomically
from simstudy.runner import ranges
from simstudy.runner.plan import Work
from simstudy.runner.ranges import Ranges

FORMAT_VERSION = 1
_ABANDONED_SECONDS = 3600


@dataclass
class Entry:
    """One series in one part. Calls in `retry` timed out or were killed, and are not done."""

    calls: Ranges = field(default_factory=list)
    retry: Ranges = field(default_factory=list)
    rows: int = 0
    failed: int = 0  # rows
    extras: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Part:
    path: Path
    entries: dict[int, Entry]


class Store:
    """What the folder held when it was last scanned. `damaged` lists files that fail the check."""

    def __init__(self, study: Path) -> None:
        self.folder = study / "store"
        self.damaged: list[Path] = []
        self.series: dict[int, list[Part]] = {}  # the newest part first
        self._parts: dict[str, Part] = {}

    def scan(self) -> "Store":
        while True:
            # A part vanishes when its writer has merged it into a new one.
            with suppress(FileNotFoundError):
                return self._scan()

    def _scan(self) -> "Store":
        known, parts, self.damaged = self._parts, {}, []
        for path in sorted(self.folder.glob("part-*.parquet"), reverse=True):
            if part := known.get(path.name) or _read(path):
                parts[path.name] = known[path.name] = part
            else:
                self.damaged.append(path)
        void = defaultdict(set)
        for marker in sorted(self.folder.glob("fresh-*.json")):
            superseded = json.loads(marker.read_text())
            for name in superseded["parts"]:
                void[name].update(superseded["series"])
        self._parts, self.series = parts, {}
        for name, part in parts.items():
            for series in part.entries.keys() - void[name]:
                self.series.setdefault(series, []).append(part)
        return self

    def entries(self, series: int) -> list[Entry]:
        return [part.entries[series] for part in self.series.get(series, ())]

    def done(self) -> Work:
        return self.present(retrying=self._parts)

    def present(self, retrying: Iterable[str] = ()) -> Work:
        """The calls that have rows, less the timeouts and kills in the parts `retrying`."""
        names = set(retrying)
        return {
            series: ranges.merge(
                pair
                for part, entry in zip(parts, self.entries(series), strict=True)
                for pair in ranges.subtract(entry.calls, entry.retry * (part.path.name in names))
            )
            for series, parts in self.series.items()
        }

    def names(self) -> list[str]:
        return list(self._parts)

    def supersede(self, series: Iterable[int]) -> None:
        """Count the stored rows of these series as missing from now on. Nothing is deleted."""
        if stored := sorted(self.series.keys() & set(series)):
            marker = json.dumps({"series": stored, "parts": self.names()})
            write_atomically(self.folder / f"fresh-{_stamp()}.json", marker)
            self.scan()

    def set_aside(self) -> list[Path]:
        """Move damaged files out of the way, clear abandoned drafts, and give the new paths."""
        moved = [self.folder / "damaged" / f"{path.name}.damaged" for path in self.damaged]
        for path, target in zip(self.damaged, moved, strict=True):
            target.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                path.replace(target)
        self.damaged = []
        for draft in (*self.folder.glob(".*.tmp"), *self.folder.parent.glob(".*.tmp")):
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()
        return moved

    def write(self, rows: pl.DataFrame, entries: dict[int, Entry]) -> Part:
        footer = {"format": FORMAT_VERSION, "series": {k: vars(v) for k, v in entries.items()}}
        stream = BytesIO()
        rows.sort("_series", "replication", maintain_order=True).write_parquet(
            stream, compression="lz4", metadata={"simstudy": json.dumps(footer)}
        )
        contents = stream.getvalue()
        path = self.folder / f"part-{_stamp()}-{zlib.crc32(contents):08x}.parquet"
        write_atomically(path, contents)
        self._parts[path.name] = Part(path, entries)
        return self._parts[path.name]


def _stamp() -> str:
    return f"{time.time_ns():016x}{os.urandom(4).hex()}"


def _read(path: Path) -> Part | None:
    contents = path.read_bytes()
    if not contents or f"-{zlib.crc32(contents):08x}" not in path.name:
        return None
    footer = json.loads(pl.read_parquet_metadata(BytesIO(contents))["simstudy"])
    if footer["format"] > FORMAT_VERSION:
        raise UsageError(f"{path} was written by a newer simstudy. Upgrade to read it.")
    entries = {int(series): Entry(**entry) for series, entry in footer["series"].items()}
    for entry in entries.values():
        entry.calls, entry.retry = ranges.merge(entry.calls), ranges.merge(entry.retry)
    return Part(path, entries)
