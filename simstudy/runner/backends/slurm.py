"""A study's missing work as one Slurm job array, and what became of its tasks."""

import getpass
import json
import os
import pickle
import shutil
import signal
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError, check_count
from simstudy.core.files import write_atomically
from simstudy.core.threads import available
from simstudy.runner import ranges
from simstudy.runner.backends.local import Local
from simstudy.runner.execute import execution
from simstudy.runner.fingerprint.code import CodeDiffers
from simstudy.runner.imports import search_in
from simstudy.runner.jobs import Setup, pickled
from simstudy.runner.plan import Cell, Work, share, without
from simstudy.runner.store import Store

_WARNING_SECONDS = 5  # before the time limit; rows are saved every second in any case


@dataclass(frozen=True)
class Slurm:
    tasks: int = 10
    cores: int = 1
    time: int | str = 60
    memory: float | str | None = None
    partition: str | None = None
    account: str | None = None
    setup: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    wait: bool = False

    def __post_init__(self) -> None:
        check_count("backend.tasks", self.tasks, 1, 100_000)
        check_count("backend.cores", self.cores, 1, 10_000)
        if shutil.which("sbatch") is None:
            raise UsageError("backend=slurm needs Slurm, but sbatch is not on this machine's PATH.")

    def submit(self, study: Path, cells: Sequence[Cell], setup: Setup, work: Work) -> list[str]:
        """Send `work` out in equal shares. Gives the tasks' job ids."""
        shares = [share(cells, work, index, self.tasks) for index in range(self.tasks)]
        shares = [part for part in shares if part]
        folder = study.absolute() / "slurm" / setup.run
        executor = self._executor(folder, study.name, len(shares))
        # Two steps, so that a task checks the user's code before it loads any.
        write_atomically(folder / "plan.pickle", pickle.dumps((setup, pickled(cells))))
        from submitit.core.utils import FailedJobError

        try:
            jobs = executor.map_array(run_task, [folder] * len(shares), shares)
        except FailedJobError as failure:
            raise UsageError(f"Slurm refused the job: {failure}") from None
        claims = {job.job_id: part for job, part in zip(jobs, shares, strict=True)}
        write_atomically(folder / "tasks.json", json.dumps(claims))
        return list(claims)

    def _executor(self, folder: Path, name: str, tasks: int) -> Any:
        try:
            from submitit import SlurmExecutor
        except ImportError:
            raise UsageError("backend=slurm needs submitit: pip install submitit") from None
        executor = SlurmExecutor(str(folder).replace("%", "%%"), max_num_timeout=0)
        is_gigabytes = isinstance(self.memory, int | float)
        executor.update_parameters(
            job_name=f"simstudy-{name}",
            partition=self.partition,
            account=self.account,
            time=self.time,
            mem=f"{round(float(self.memory or 0) * 1024)}M" if is_gigabytes else self.memory,
            cpus_per_task=self.cores,
            array_parallelism=tasks,
            setup=[self.setup] if isinstance(self.setup, str) else list(self.setup),
            additional_parameters=dict(self.options),
            signal_delay_s=_WARNING_SECONDS,
            stderr_to_stdout=True,
            wckey=None,
        )
        return executor


class _Log:
    def batch(self, cell: Cell, batch: Any) -> None:
        pass

    def note(self, text: str) -> None:
        print(text, flush=True)


def run_task(folder: Path, work: Work) -> None:
    """What one task of the array does."""
    # Slurm may send its warning a minute early. It is the SIGTERM that follows that ends a task.
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    setup, cells = pickle.loads((folder / "plan.pickle").read_bytes())
    search_in(setup.folders)
    try:
        setup.expectation.verify()
    except CodeDiffers as differs:
        raise CodeDiffers(f"Edited since this task was submitted: {differs}.") from None
    store = Store(folder.parents[1]).scan()
    try:
        with execution(pickle.loads(cells), setup, store, _Log(), Local(), available()) as run:
            run.run(without(work, store.done()))
    except KeyboardInterrupt:
        print("Stopped by Slurm. Finished rows are stored.", flush=True)
        os._exit(128 + signal.SIGTERM)


@dataclass(frozen=True)
class Task:
    """`state` is Slurm's word for it while it is in the queue, and None after."""

    job: str
    state: str | None
    work: Work
    log: Path


def tasks(study: Path) -> list[Task]:
    """Every task ever submitted for a study, the newest first. Ask this before scanning the store,
    or a task that ends in between seems to have left its work undone."""
    records = sorted((study / "slurm").glob("*/tasks.json"), key=os.path.getmtime, reverse=True)
    states = _queue() if records else {}
    return [
        Task(
            job,
            states.get(job),
            {int(series): ranges.merge(pairs) for series, pairs in work.items()},
            record.with_name(f"{job}_0_log.out"),
        )
        for record in records
        for job, work in json.loads(record.read_text()).items()
    ]


def queued(submitted: Sequence[Task]) -> Work:
    """The work of the tasks that are waiting or running."""
    pairs: Work = defaultdict(list)
    for task in submitted:
        for series, claimed in task.work.items() if task.state else ():
            pairs[series] += claimed
    return {series: ranges.merge(claimed) for series, claimed in pairs.items()}


def _queue() -> dict[str, str]:
    if shutil.which("squeue") is None:
        return {}
    # A user's SQUEUE_PARTITION or SQUEUE_STATES would hide tasks.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    command = ["squeue", "--noheader", "--array", "--all", f"--user={getpass.getuser()}"]
    listed = subprocess.run([*command, "--format=%i %T"], capture_output=True, text=True, env=plain)
    if listed.returncode:
        raise UsageError(f"Slurm cannot say what is queued: {listed.stderr.strip()}")
    return {job: state.lower() for job, state in map(str.split, listed.stdout.splitlines())}
