"""Runs jobs in disposable processes, so that a call that hangs or crashes costs one row."""

import mmap
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe

from simstudy.core.errors import UsageError
from simstudy.core.threads import THREAD_SETTINGS
from simstudy.runner.batch import Batch, Note
from simstudy.runner.jobs import Job, Setup
from simstudy.runner.replicate import DRAW
from simstudy.runner.worker import IDLE

_START = (
    "import sys; sys.path[:] = sys.argv[3:]; from simstudy.runner.worker import main; "
    "main(int(sys.argv[1]), int(sys.argv[2]))"
)
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP")
_MOST_FALSE_STARTS = 4
# Linux ends a worker with the thread that started it, so one lasting thread starts them all.
_starter = ThreadPoolExecutor(1)
_crews: dict[str, "Crew"] = {}


def run_guarded(setup: Setup, job: Job) -> tuple[Job, Batch]:
    """The task that joblib runs, in a thread here or on a Dask worker."""
    return replace(job, payload=b""), crew(setup).run(job)


def crew(setup: Setup) -> "Crew":
    return _crews.setdefault(setup.run, Crew(setup))


def dismiss(run: str) -> None:
    """Kill this process's workers for a run."""
    if run in _crews:
        _crews[run].dismiss()


class Crew:
    """The worker processes of one run: one for each thread that is running a job."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._lock, self._dismissed = setup, threading.Lock(), False
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()

    def hire(self, count: int) -> None:
        """Start workers ahead of need, so that their imports overlap other work."""
        self._idle[:0] = reversed([self._start() for _ in range(count - len(self._all))])

    def run(self, job: Job) -> Batch:
        suspects, false_starts = set(), 0
        while True:
            worker = self._take()
            try:
                answer = worker.run(job)
            except (EOFError, OSError):
                call, ending = tuple(worker.running), worker.kill()
                self._all.discard(worker)
            else:
                self._idle.append(worker)
                if isinstance(answer, Exception):
                    raise answer
                return answer
            if call[0] == IDLE:
                false_starts += 1
                if false_starts > _MOST_FALSE_STARTS:
                    raise UsageError(f"Worker processes end ({ending}) before their first call.")
            elif ending in _FROM_OUTSIDE and call not in suspects:
                suspects.add(call)
            else:
                job = self._convict(job, call[0], call[1], ending)

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
        while self._all:
            self._all.pop().kill()
        self._idle.clear()

    def _take(self) -> "_Worker":
        try:
            return self._idle.pop()
        except IndexError:
            return self._start()

    def _start(self) -> "_Worker":
        with self._lock:
            if self._dismissed:
                raise InterruptedError("the run has ended")
            worker = _Worker(self._setup)
            self._all.add(worker)
        return worker

    def _convict(self, job: Job, replication: int, arm: int, ending: str) -> Job:
        """The job up to the fatal call, which is now a row. The rest is handed back."""
        stage, seconds = "sample" if arm == DRAW else "estimate", float("nan")
        if ending == "SIGALRM" and self._setup.timeout:
            seconds = self._setup.timeout
            note = Note("timeout", stage, f"no result after {seconds:g} s", True, True)
        elif ending in _FROM_OUTSIDE:
            note = Note("error", stage, f"killed ({ending}), perhaps out of memory", True, True)
        else:
            note = Note("error", stage, f"crashed its process ({ending})", True)
        verdicts = {**job.rules.verdicts, (replication, arm): (note, seconds)}
        piece = replace(job.piece, stop=replication + 1)
        return Job(job.payload, piece, replace(job.rules, verdicts=verdicts))


class _Worker:
    def __init__(self, setup: Setup) -> None:
        self._connection, theirs = Pipe()
        with theirs, tempfile.TemporaryFile() as slot:
            slot.truncate(16)
            self.running = memoryview(mmap.mmap(slot.fileno(), 16)).cast("q")
            self.running[0] = IDLE
            shared = theirs.fileno(), slot.fileno()
            self._process = _starter.submit(
                subprocess.Popen,
                [sys.executable, "-c", _START, *map(str, (*shared, *sys.path))],
                stdin=subprocess.DEVNULL,
                pass_fds=shared,
                env=os.environ | dict.fromkeys(THREAD_SETTINGS, "1"),
                start_new_session=True,
            ).result()
        with suppress(OSError):
            self._connection.send(setup)

    def run(self, job: Job) -> Batch | Exception:
        self._connection.send(job)
        # A child of the user's code may hold the pipe open after the worker has died.
        while not self._connection.poll(0.5):
            if self._process.poll() is not None:
                raise EOFError
        return self._connection.recv()

    def kill(self) -> str:
        """End the worker and whatever it started. Gives the signal or exit code it ended with."""
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        code = self._process.wait()
        return signal.Signals(-code).name if code < 0 else f"exit code {code}"
