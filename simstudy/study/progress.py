"""What a run says while it works: its progress, and the first failure of each kind."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import Any

from simstudy.core.commands import replay_command
from simstudy.runner import ranges
from simstudy.runner.batch import Batch, Note
from simstudy.runner.export import View
from simstudy.runner.plan import Cell, Work, size

_MOST_KINDS = 20
_LOG_SECONDS = 15


def say(text: str) -> None:
    print(text, flush=True)


def warn(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def failure_kind(message: str | None) -> str:
    """Messages that differ only in their numbers are of one kind."""
    return re.sub(r"[-+]?\d[\d.e+-]*", "#", message or "")[:120]


class Progress:
    def __init__(self, folder: Path, views: Sequence[View]) -> None:
        self._folder = folder
        self._places = {
            series: (view, name) for view in reversed(views) for name, series in view.series.items()
        }
        self._shown: set[tuple] = set()
        self._left: dict[int, int] = {}
        self._cost: dict[tuple[str, int], list[float]] = {}  # seconds and calls, by name and n
        self._bar: Any = None
        self._total = self._done = 0
        self._began = self._said = monotonic()
        self._busy = 0.0

    def note(self, text: str) -> None:
        warn(text)

    @contextmanager
    def showing(self, work: Work) -> Iterator[None]:
        self._left = {series: ranges.count(missing) for series, missing in work.items()}
        self._total, self._done, self._busy = size(work), 0, 0.0
        self._began = self._said = monotonic()
        self._cost.clear()
        if not sys.stderr.isatty() and "ipykernel" not in sys.modules:
            yield
            return
        from rich import console, progress

        columns = progress.BarColumn(), progress.TextColumn("{task.description}")
        with progress.Progress(
            *columns, console=console.Console(stderr=True), transient=True
        ) as bar:
            self._bar = bar, bar.add_task("starting", total=self._total)
            try:
                yield
            finally:
                self._bar = None

    def batch(self, cell: Cell, batch: Batch) -> None:
        for series, replication, note in batch.failures():
            self._failure(series, replication, note)
        count = batch.stop - batch.start
        for series in batch.series:
            self._left[series] = self._left.get(series, count) - count
            cost = self._cost.setdefault((self._places[series][1], cell.n), [0.0, 0])
            if cost[1] <= 2 and count > 1:  # the first calls paid for imports
                cost[:] = [0.0, 0]
            cost[0] += batch.seconds / len(batch.series)
            cost[1] += count
        self._done += count * len(batch.series)
        self._busy += batch.seconds
        if self._total and monotonic() - self._said > (0.25 if self._bar else _LOG_SECONDS):
            self._said = monotonic()
            text = f"{self._done:,} of {self._total:,} calls, {self._time_left()} left"
            if self._bar:
                self._bar[0].update(self._bar[1], completed=self._done, description=text)
            else:
                warn(text)

    def _time_left(self) -> timedelta:
        """Costs at an n not yet met are taken to grow in proportion from the largest met."""
        largest = {name: (n, s / calls) for (name, n), (s, calls) in sorted(self._cost.items())}
        seconds = 0.0
        for series, left in self._left.items():
            view, name = self._places[series]
            if (name, view.n) in self._cost:
                spent, calls = self._cost[name, view.n]
                seconds += left * spent / calls
            elif name in largest:
                seconds += left * largest[name][1] * view.n / largest[name][0]
        pace = (monotonic() - self._began) / max(self._busy, 1e-9)
        return timedelta(seconds=round(seconds * pace))

    def _failure(self, series: int, replication: int, note: Note) -> None:
        view, name = self._places[series]
        who = "The DGP" if note.stage == "sample" else name
        kind = who, note.status, note.stage, failure_kind(note.message)
        if kind not in self._shown and len(self._shown) < _MOST_KINDS:
            self._shown.add(kind)
            at = {"estimator": name, **view.at, "n": view.n, "replication": replication}
            warn(
                f"{who}: {note.status}: {note.message[:300]}\n  {replay_command(self._folder, at)}"
            )
