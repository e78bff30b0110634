"""One run of a study: say what is missing, compute it, export the rows."""

import os
import pickle
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError
from simstudy.core.files import write_atomically
from simstudy.core.threads import available
from simstudy.runner.backends import slurm
from simstudy.runner.backends.local import Local
from simstudy.runner.execute import Execution, execution
from simstudy.runner.export import Export, Layout
from simstudy.runner.imports import users_folders
from simstudy.runner.jobs import Setup, pickled
from simstudy.runner.plan import Work, share, size, without
from simstudy.runner.store import Store
from simstudy.study.changes import changes
from simstudy.study.config import components
from simstudy.study.manifest import manifest_of, read_manifest, write_manifest
from simstudy.study.planning import Plan
from simstudy.study.precision import Stopping
from simstudy.study.progress import Progress, say, warn
from simstudy.study.stored import ROWS, SOURCE, always_failing, set_aside_damaged

_POLL_SECONDS = 2


@dataclass(frozen=True)
class Outcome:
    """`is_whole` is false while other shards or queued tasks have work to do."""

    folder: Path
    export: Export
    is_whole: bool
    always_failing: list[str]


def run_study(plan: Plan, command: str, in_process: bool = False) -> Outcome:
    """`in_process` lets a run with one worker and no timeout stay in this process."""
    run = _Run(plan, command)
    settings = plan.settings
    run.announce()
    if run.missing():
        workers = settings.workers if settings.workers not in (None, -1) else available()
        run.compute(workers, in_process and settings.workers == 1 and not settings.timeout)
    return run.finish()


class _Run:
    def __init__(self, plan: Plan, command: str) -> None:
        self.plan, self.settings, self.command = plan, plan.settings, command
        name = self.settings.name or plan.source.name
        self.folder = Path(self.settings.out or Path("results", name)).expanduser()
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"out={self.folder} is a file, but a study needs a folder.")
        self.backend = components.component(self.settings.backend, "backend", (), ()).built
        self.is_slurm = isinstance(self.backend, slurm.Slurm)
        self.tasks = slurm.tasks(self.folder) if self.is_slurm else []
        self.store = Store(self.folder).scan()
        set_aside_damaged(self.store)
        sizes = {series: view.n for view in plan.views for series in view.series.values()}
        counts = dict.fromkeys(plan.makers, self.settings.replications)
        self.stopping = Stopping(self.settings, counts, sizes)
        only = self.settings.only
        self.chosen = {
            arm.series for cell in plan.cells for arm in cell.arms if not only or arm.name in only
        }
        self.stopping.check()
        self._check_shareable()
        if self.settings.fresh:
            self.store.supersede(self.chosen)
        self.earlier_parts = self.store.names()
        self.progress = Progress(self.folder, plan.views)
        self.refresh()

    def _check_shareable(self) -> None:
        if self.is_slurm and self.settings.shard:
            raise UsageError("backend=slurm makes its own shards: leave out shard=.")
        if (self.is_slurm or self.settings.shard) and (unreadable := self.unreadable()):
            raise UsageError(
                f"Separate runs cannot share rows, since {unreadable[0]} cannot be fingerprinted."
            )

    def unreadable(self) -> list[str]:
        makers = self.plan.makers.values()
        everyone = (
            k for made in makers for k in (made.dgp, made.estimator, *made.metrics.values())
        )
        return list(dict.fromkeys(what for k in everyone for what in k.fingerprint.unreadable))

    def refresh(self) -> None:
        """A call that timed out in this run is not tried again before the next."""
        self.present = self.store.scan().present(retrying=self.earlier_parts)
        self.stopping.advance(self.store, self.present)

    def wanted(self) -> Work:
        asked = {s: [(0, count)] for s, count in self.stopping.counts.items() if s in self.chosen}
        return share(self.plan.cells, asked, *self.settings.shard) if self.settings.shard else asked

    def missing(self) -> Work:
        return without(self.wanted(), self.present)

    def manifest(self) -> dict[str, Any]:
        return manifest_of(self.plan, self.stopping.counts, self.command)

    def announce(self) -> None:
        missing, plan = self.missing(), self.plan
        scenarios = len({tuple(view.at.values()) for view in plan.views})
        sizes = ", ".join(map(str, sorted({view.n for view in plan.views})))
        least = "at least " if self.settings.precision else ""
        say(
            f"{self.folder}: {_count(scenarios, 'scenario')}, {_count(len(plan.estimators), 'estimator')}, "
            f"n = {sizes}, {least}{_count(self.settings.replications, 'replication')}"
        )
        reused = size(self.wanted()) - size(missing)
        say(
            f"Reusing {_count(reused, 'stored result')}; computing {size(missing):,}{self._of(missing)}."
        )
        if missing:
            with suppress(
                UsageError, KeyError
            ):  # with no earlier manifest there is no cause to name
                for cause, names in changes(
                    read_manifest(self.folder), self.manifest(), missing
                ).items():
                    say(f"Recomputing {_few(names)}: {cause} changed.")
        for what in self.unreadable()[:3]:
            say(f"Rows that depend on {what} are always recomputed: it cannot be fingerprinted.")

    def _of(self, work: Work) -> str:
        names = [name for view in self.plan.views for name, s in view.series.items() if s in work]
        names = list(dict.fromkeys(names))
        return f" ({_few(names)})" if 0 < len(names) < len(self.plan.estimators) else ""

    def compute(self, workers: int, in_process: bool) -> None:
        expectation = self.plan.fingerprinter.expectation()
        setup = Setup(os.urandom(8).hex(), expectation, users_folders(), self.settings.timeout)
        backend = Local() if self.is_slurm else self.backend
        backend = None if in_process and backend == Local() else backend
        workers = 1 if self.is_slurm else workers
        with execution(self.plan.cells, setup, self.store, self.progress, backend, workers) as run:
            work = without(self.missing(), slurm.queued(self.tasks))
            # On a cluster's login node, only estimators that have never run are tried out.
            trial = {s: r for s, r in work.items() if not self.is_slurm or s not in self.present}
            run.rehearse(trial, self.present)
            self.refresh()
            if not self.is_slurm:
                self._rounds(run)
        if self.is_slurm:
            self._submit(setup)

    def _rounds(self, run: Execution) -> None:
        while work := self.missing():
            self.record()
            with self.progress.showing(work):
                run.run(work)
            self.refresh()
            if more := self.missing():
                say(f"Computing {size(more):,} more for the precision asked{self._of(more)}.")

    def _submit(self, setup: Setup) -> None:
        while True:
            if work := without(self.missing(), slurm.queued(self.tasks)):
                self.record()
                setup = replace(setup, run=os.urandom(8).hex())
                jobs = self.backend.submit(self.folder, self.plan.cells, setup, work)
                job = jobs[0].split("_")[0]
                say(f"Submitted {size(work):,} as Slurm job {job}, in {_count(len(jobs), 'task')}.")
            elif self.missing():
                say("All that is missing is in Slurm's queue already.")
            if not self.backend.wait:
                return
            before = self.missing()
            self._wait()
            if not self.missing() or self.missing() == before:
                return

    def _wait(self) -> None:
        self.tasks = slurm.tasks(self.folder)
        while any(task.state for task in self.tasks):
            time.sleep(_POLL_SECONDS)
            self.tasks = slurm.tasks(self.folder)
        self.refresh()

    def record(self) -> None:
        write_manifest(self.folder, self.manifest())
        path = self.store.folder / SOURCE
        try:
            write_atomically(
                path, pickle.dumps((Path.cwd(), users_folders(), pickled(vars(self.plan.source))))
            )
        except (pickle.PicklingError, TypeError, AttributeError, ValueError):
            path.unlink(missing_ok=True)

    def finish(self) -> Outcome:
        self.record()
        layout = Layout(self.plan.source.grid_keys, self.plan.views, self.stopping.counts)
        export = Export(self.store, layout)
        is_whole = not self.missing() and not self.settings.shard
        if self.settings.shard:
            say("This shard is done. The same command without shard= finishes and reports.")
        elif not is_whole:
            say(f"Follow it with: simstudy status {self.folder}\nRun this command again to report.")
        else:
            export.write(self.folder / ROWS)
            self._note_shortfalls(self.stopping.counts)
        failing = always_failing(self.store, layout, self.chosen) if not self.missing() else []
        if self.is_slurm and self.backend.wait and not is_whole:
            raise UsageError(
                f"Slurm's tasks ended with no new rows. See: simstudy status {self.folder}"
            )
        return Outcome(self.folder, export, is_whole, failing)

    def _note_shortfalls(self, counts: Mapping[int, int]) -> None:
        if capped := dict.fromkeys(self.stopping.capped, []):
            warn(
                f"{_count(len(capped), 'cell')}{self._of(capped)} reached max_replications "
                f"({self.settings.max_replications:,}) short of the precision asked."
            )
        for measure in self.stopping.unmeasured():
            warn(f"No estimator gives {measure}, so its precision played no part.")
        if left_out := without({s: [(0, count)] for s, count in counts.items()}, self.present):
            warn(f"only= left {size(left_out):,} results{self._of(left_out)} uncomputed.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _few(names: list[str]) -> str:
    return ", ".join(names[:9]) + (", ..." if len(names) > 9 else "")
