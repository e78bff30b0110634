"""The disposable process in which the user's code runs."""

import ctypes
import mmap
import os
import pickle
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from simstudy.core import deadline
from simstudy.core.errors import UsageError
from simstudy.core.threads import one_thread
from simstudy.runner.fingerprint.code import CodeDiffers
from simstudy.runner.imports import search_in
from simstudy.runner.jobs import Job, Setup
from simstudy.runner.replicate import replicate

IDLE = -1  # in the slot, for the replication, while no call is running
_PATIENCE = 600  # seconds; a Dask worker outlives a client that was killed
_PR_SET_PDEATHSIG = 1


def main(channel: int, slot: int) -> None:
    """Answer jobs until the parent goes. The slot tells the parent which call is running."""
    _bind_to_parent()
    connection, running = Connection(channel), memoryview(mmap.mmap(slot, 16)).cast("q")
    os.set_inheritable(channel, False)
    with suppress(EOFError, ConnectionError):
        _serve(connection, running, connection.recv())
    os._exit(0)


def _serve(connection: Connection, running: Any, setup: Setup) -> None:
    def announce(replication: int, arm: int) -> None:
        running[0], running[1] = replication, arm
        if setup.timeout:
            deadline.start(setup.timeout)

    search_in(setup.folders)
    refusal, loaded = None, None
    try:
        setup.expectation.verify()
    except CodeDiffers as differs:
        refusal = differs
    with one_thread():
        while connection.poll(_PATIENCE):
            job: Job = connection.recv()
            try:
                if refusal:
                    raise refusal
                if job.payload != loaded:
                    (cell, truth), loaded = _load(job.payload), job.payload
                answer: Any = replicate(cell, truth, job.piece, job.rules, announce)
            except UsageError as mistake:
                answer = mistake
            if setup.timeout:
                deadline.start(0)
            running[0] = IDLE
            sys.stdout.flush()
            connection.send(answer)


def _load(payload: bytes) -> Any:
    try:
        return pickle.loads(payload)
    except Exception as failure:
        raise CodeDiffers(f"the study cannot be loaded there: {failure}") from None


def _bind_to_parent() -> None:
    """Die with the parent, even inside compiled code, and before it when memory runs out."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
