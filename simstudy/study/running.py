"""One run of a study: find what is missing, compute it, export the rows."""

import os
import shlex
import time
from dataclasses import dataclass
from pathlib import Path

from simstudy.core.errors import UsageError
from simstudy.core.phrases import counted
from simstudy.core.threads import available
from simstudy.runner.backends import slurm
from simstudy.runner.backends.local import Local
from simstudy.runner.execute import execution
from simstudy.runner.export import Export, Layout
from simstudy.runner.imports import users_folders
from simstudy.runner.jobs import Setup
from simstudy.runner.plan import Work, share, size, without
from simstudy.runner.store import Store
from simstudy.study import account
from simstudy.study.config import components
from simstudy.study.manifest import manifest_of, write_manifest
from simstudy.study.planning import Plan
from simstudy.study.precision import Stopping
from simstudy.study.progress import Progress, say, warn
from simstudy.study.replay import save_source
from simstudy.study.stored import ROWS, always_failing, set_aside_damaged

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
    missing = run.missing()
    for line in account.opening(plan, run.folder, run.wanted(), missing):
        say(line)
    if missing:
        manifest = manifest_of(plan, run.stopping.counts, command)
        for line in account.causes(run.folder, manifest, missing):
            say(line)
        if run.is_slurm:
            run.submit()
        else:
            run.compute(in_process)
    return run.finish()


class _Run:
    def __init__(self, plan: Plan, command: str) -> None:
        self.plan, self.settings, self.command = plan, plan.settings, command
        name = self.settings.name or plan.source.name
        self.folder = Path(self.settings.out or Path("results", name)).expanduser()
        self.backend = components.component(self.settings.backend, "backend", (), ()).built
        self.is_slurm = isinstance(self.backend, slurm.Slurm)
        self._check()
        sizes = {series: view.n for view in plan.views for series in view.series.values()}
        counts = dict.fromkeys(plan.makers, self.settings.replications)
        self.stopping = Stopping(self.settings, counts, sizes)
        only = self.settings.only
        self.chosen = {
            arm.series for cell in plan.cells for arm in cell.arms if not only or arm.name in only
        }
        self.tasks = slurm.tasks(self.folder) if self.is_slurm else []
        self.store = Store(self.folder).scan()
        set_aside_damaged(self.store)
        if self.settings.fresh:
            self.store.supersede(self.chosen)
        self.earlier_parts = self.store.names()
        self.progress = Progress(self.folder, plan.views)
        self.refresh()

    def _check(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"out={self.folder} is a file, but a study needs a folder.")
        if self.is_slurm and self.settings.shard:
            raise UsageError("backend=slurm makes its own shards: leave out shard=.")
        if (self.is_slurm or self.settings.shard) and self.plan.unreadable:
            what = self.plan.unreadable[0]
            raise UsageError(f"Separate runs cannot share rows: {what} cannot be fingerprinted.")

    def refresh(self) -> None:
        """A call that timed out in this run is not tried again before the next."""
        self.present = self.store.scan().present(retrying=self.earlier_parts)
        self.stopping.advance(self.store, self.present)

    def wanted(self) -> Work:
        asked = {s: asked for s, asked in self.stopping.asked().items() if s in self.chosen}
        return share(self.plan.cells, asked, *self.settings.shard) if self.settings.shard else asked

    def missing(self) -> Work:
        return without(self.wanted(), self.present)

    def record(self) -> None:
        write_manifest(self.folder, manifest_of(self.plan, self.stopping.counts, self.command))
        save_source(self.folder, self.plan.source)

    def _setup(self) -> Setup:
        expectation = self.plan.fingerprinter.expectation()
        return Setup(os.urandom(8).hex(), expectation, users_folders(), self.settings.timeout)

    def compute(self, in_process: bool) -> None:
        asked, cells = self.settings.workers, self.plan.cells
        stays = in_process and asked == 1 and not self.settings.timeout and self.backend == Local()
        backend = None if stays else self.backend
        workers = min(available() if asked in (None, -1) else asked, size(self.missing()))
        with execution(cells, self._setup(), self.store, self.progress, backend, workers) as run:
            run.rehearse(self.missing(), self.present)
            self.refresh()
            while work := self.missing():
                self.record()
                with self.progress.showing(work):
                    run.run(work)
                self.refresh()
                if more := self.missing():
                    whose = account.whose(self.plan, more)
                    say(f"Computing {size(more):,} more for the precision asked{whose}.")

    def submit(self) -> None:
        # On a cluster's login node, only estimators that have never run are tried out.
        begun = {arm.name for c in self.plan.cells for arm in c.arms if arm.series in self.present}
        new = {arm.series for c in self.plan.cells for arm in c.arms if arm.name not in begun}
        with execution(
            self.plan.cells, self._setup(), self.store, self.progress, Local(), 1
        ) as run:
            run.rehearse({s: left for s, left in self._unclaimed().items() if s in new}, {})
        self.refresh()
        while missing := self.missing():
            if work := self._unclaimed():
                self.record()
                jobs = self.backend.submit(self.folder, self.plan.cells, self._setup(), work)
                tasks = counted(len(jobs), "task")
                say(f"Submitted {size(work):,} as Slurm job {jobs[0].split('_')[0]}, in {tasks}.")
            else:
                say("All that is missing is in Slurm's queue already.")
            if not self.backend.wait:
                return
            self._wait()
            if work and self.missing() == missing:
                raise UsageError(f"Slurm's tasks ended with no new rows. See: {self._status()}")

    def _unclaimed(self) -> Work:
        return without(self.missing(), slurm.queued(self.tasks))

    def _wait(self) -> None:
        self.tasks = slurm.tasks(self.folder)
        while any(task.state for task in self.tasks):
            time.sleep(_POLL_SECONDS)
            self.tasks = slurm.tasks(self.folder)
        self.refresh()

    def _status(self) -> str:
        return shlex.join(["simstudy", "status", str(self.folder)])

    def finish(self) -> Outcome:
        self.record()
        layout = Layout(self.plan.source.grid_keys, self.plan.views, self.stopping.counts)
        export = Export(self.store, layout)
        is_whole = not self.missing() and not self.settings.shard
        if self.settings.shard:
            say("This shard is done. The same command without shard= finishes and reports.")
        elif not is_whole:
            say(f"Follow it with: {self._status()}\nGive this command again to report.")
        else:
            export.write(self.folder / ROWS)
            for line in account.shortfalls(self.plan, self.stopping, self.present):
                warn(line)
        failing = always_failing(self.store, layout, self.chosen) if is_whole else []
        return Outcome(self.folder, export, is_whole, failing)
