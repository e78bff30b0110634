"""Computes a study's missing work and stores it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from simstudy.core.errors import UsageError
from simstudy.runner import guard
from simstudy.runner.backends.local import Local
from simstudy.runner.batch import Batch
from simstudy.runner.fingerprint.code import CodeDiffers
from simstudy.runner.jobs import Setup
from simstudy.runner.plan import Cell, Work, slices
from simstudy.runner.replicate import Rules
from simstudy.runner.schedule import Scheduler, trials
from simstudy.runner.store import Store
from simstudy.runner.writer import Writer


class Listener(Protocol):
    def batch(self, cell: Cell, batch: Batch) -> None: ...

    def note(self, text: str) -> None: ...


@dataclass
class Execution:
    """`backend` is None to run in this process, with no guard against hangs and crashes."""

    scheduler: Scheduler
    writer: Writer
    listener: Listener
    backend: Any
    workers: int
    stack: ExitStack
    _connected: Any = None

    def rehearse(self, work: Work, stored: Work) -> None:
        """Run a few replications of `work` on this machine, one by one.

        A mistake then stops the run at once, and kernels are compiled once, not in each worker.
        """
        cells = self.scheduler.cells
        chosen = trials(cells, slices(cells, work))
        if type(self.backend) is Local:
            guard.crew(self.scheduler.setup).hire(self.workers)
        for piece in chosen:
            # An estimator with stored rows is sound; what it raises now is this sample's doing.
            is_new = any(not stored.get(cells[piece.cell].arms[arm].series) for arm in piece.arms)
            self.scheduler.queue.append(piece)
            self._drain(Rules(strict=is_new), Local(), 1)
        self.writer.flush()

    def run(self, work: Work) -> None:
        self.scheduler.queue.extend(slices(self.scheduler.cells, work))
        if self.scheduler.queue:
            self._drain(Rules(), self.backend, self.workers)
        self.writer.flush()

    def _drain(self, rules: Rules, backend: Any, workers: int) -> None:
        scheduler = self.scheduler
        if self.backend is not None and self._connected != (backend, workers):
            connection = self.stack.enter_context(backend.connect(scheduler.setup, workers))
            scheduler.parallel, scheduler.setup, scheduler.workers = connection
            self._connected = backend, workers
        try:
            scheduler.drain(rules)
        except CodeDiffers as differs:
            if type(self.backend) is not Local or scheduler.setup.timeout:
                raise CodeDiffers(f"A worker was refused: {differs}.") from None
            self.listener.note(f"Running in this process, not in workers: {differs}.")
            guard.dismiss(scheduler.setup.run)
            self.backend = scheduler.parallel = None
            scheduler.drain(rules)


@contextmanager
def execution(
    cells: Sequence[Cell],
    setup: Setup,
    store: Store,
    listener: Listener,
    backend: Any,
    workers: int,
) -> Iterator[Execution]:
    """However it ends, finished rows are stored and no worker is left."""
    if os.name != "posix":
        if setup.timeout or backend not in (None, Local()):
            raise UsageError("timeout and cluster backends need Linux, macOS or WSL.")
        backend = None
    writer = Writer(store)

    def receive(cell: Cell, batch: Batch) -> None:
        writer.add(batch)
        listener.batch(cell, batch)

    with ExitStack() as stack:
        try:
            scheduler = Scheduler(cells, setup, receive)
            yield Execution(scheduler, writer, listener, backend, workers, stack)
        finally:
            guard.dismiss(setup.run)
            writer.flush()
