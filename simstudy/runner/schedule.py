"""Feeds a study's missing work to joblib in chunks, and hands each batch on as it comes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

from simstudy.core.threads import one_thread
from simstudy.runner import guard
from simstudy.runner.batch import Batch
from simstudy.runner.fingerprint.code import CodeDiffers
from simstudy.runner.jobs import UNPICKLABLE, Job, Setup, pickled
from simstudy.runner.plan import Cell, Slice
from simstudy.runner.prepare import Preparer, Truth
from simstudy.runner.replicate import Rules, replicate

_CHUNK_SECONDS = 0.5
_SHORTEST_CHUNK_SECONDS = 0.03
# joblib does not slow down for a slow reader, so a wave bounds the results that can pile up.
_WAVE_JOBS_PER_WORKER = 60
_WAVE_PREPARING_SECONDS = 2.0
_WAVE_BYTES = 2**27


@dataclass
class Scheduler:
    """Runs slices on `parallel`, a joblib.Parallel; in this process if that is None."""

    cells: Sequence[Cell]
    setup: Setup
    receive: Callable[[Cell, Batch], None]
    parallel: Any = None
    workers: int = 1
    queue: deque[Slice] = field(default_factory=deque)
    _prepare: Preparer = field(default_factory=Preparer)
    _prepared: dict[int, tuple[Cell, Truth]] = field(default_factory=dict)
    _payloads: dict[int, bytes] = field(default_factory=dict)
    _call_seconds: dict[int, float] = field(default_factory=dict)
    _latest: tuple[float, int] | None = None  # seconds for a call, and its n
    _out: set[Slice] = field(default_factory=set)

    def drain(self, rules: Rules) -> None:
        """Run the queue. What is unfinished after an exception is back in it."""
        try:
            while self.queue:
                if self.parallel is None:
                    self._run_here(rules)
                else:
                    self._run_wave(rules)
        finally:
            self.queue.extend(self._out)
            self._out = set()

    def _run_here(self, rules: Rules) -> None:
        with one_thread():
            while self.queue:
                piece = self.queue.popleft()
                self._finish(piece, replicate(*self._ready(piece.cell), piece, rules))
                if self.queue and self.queue[0].cell != piece.cell:
                    self._prepared.pop(piece.cell)

    def _run_wave(self, rules: Rules) -> None:
        from joblib import delayed

        self._prepare_wave()
        tasks = (delayed(guard.run_guarded)(self.setup, job) for job in self._jobs(rules))
        for job, batch in self.parallel(tasks):
            self._out.discard(job.piece)
            self._finish(job.piece, batch)

    def _ready(self, cell: int) -> tuple[Cell, Truth]:
        if cell not in self._prepared:
            self._prepared[cell] = self._prepare(self.cells[cell])
        return self._prepared[cell]

    def _prepare_wave(self) -> None:
        """Pickle the cells at the head of the queue, as many as time and memory allow."""
        waiting = dict.fromkeys(piece.cell for piece in self.queue)
        if len(self._prepared) > 16:
            self._prepared = {
                cell: self._prepared[cell] for cell in self._prepared.keys() & waiting
            }
        earlier, self._payloads = self._payloads, {}
        began, size = perf_counter(), 0
        with one_thread():
            for cell in waiting:
                self._payloads[cell] = earlier.get(cell) or _payload(self._ready(cell))
                size += len(self._payloads[cell])
                if perf_counter() - began > _WAVE_PREPARING_SECONDS or size > _WAVE_BYTES:
                    break

    def _jobs(self, rules: Rules) -> Iterator[Job]:
        """joblib asks for these one by one, from its own thread, as workers come free."""
        began, queue, out = perf_counter(), self.queue, self._out
        issued = 0
        while queue and out is self._out:
            if issued > _WAVE_JOBS_PER_WORKER * self.workers and perf_counter() - began > 10:
                return
            piece = queue.popleft()
            if piece.cell not in self._payloads:
                queue.appendleft(piece)
                return
            stop = piece.start + self._chunk(piece, is_last=not queue)
            if stop < piece.stop:
                queue.appendleft(replace(piece, start=stop))
                piece = replace(piece, stop=stop)
            out.add(piece)
            issued += 1
            yield Job(self._payloads[piece.cell], piece, rules)

    def _chunk(self, piece: Slice, is_last: bool) -> int:
        """How many replications to hand out. Chunks shrink at the end, so workers end together."""
        seconds = self._call_seconds.get(piece.cell)
        if seconds is None:
            if self._latest is None:
                return 1
            seconds = self._latest[0] * max(1, self.cells[piece.cell].n / self._latest[1])
        seconds *= len(piece.arms)
        wanted = _CHUNK_SECONDS
        if is_last:
            wanted = min(wanted, len(piece) * seconds / (2 * self.workers))
        return max(1, int(max(wanted, _SHORTEST_CHUNK_SECONDS) / seconds))

    def _finish(self, piece: Slice, batch: Batch) -> None:
        seconds = max(batch.seconds / (batch.stop - batch.start) / len(piece.arms), 1e-6)
        self._call_seconds[piece.cell] = seconds
        self._latest = seconds, self.cells[piece.cell].n
        if batch.stop < piece.stop:
            self.queue.appendleft(replace(piece, start=batch.stop))
        self.receive(self.cells[piece.cell], batch)


def _payload(prepared: tuple[Cell, Truth]) -> bytes:
    try:
        return pickled(prepared)
    except UNPICKLABLE as failure:
        raise CodeDiffers(f"the study cannot be sent there: {failure}") from None


def trials(cells: Sequence[Cell], pieces: Iterable[Slice]) -> list[Slice]:
    """Single replications, at the smallest n, in which each estimator meets each kind of law."""
    chosen = []
    met: set[tuple[type, str]] = set()
    for piece in sorted(pieces, key=lambda piece: cells[piece.cell].n):
        cell = cells[piece.cell]
        meetings = {(type(cell.dgp), cell.arms[arm].name) for arm in piece.arms}
        if not meetings <= met:
            met |= meetings
            chosen.append(replace(piece, stop=piece.start + 1))
    return chosen
