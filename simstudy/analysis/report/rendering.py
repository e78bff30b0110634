"""Turns a report's figures into files on several cores, since that is most of a report's time."""

import multiprocessing
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

from matplotlib.figure import Figure

from simstudy.core.plotting import render
from simstudy.core.threads import available

FORMATS = ("png", "pdf")


def render_all(figures: Sequence[Figure]) -> list[list[bytes]]:
    """Each figure in each format. Forks inherit the figures, which are slow to pickle."""
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    count = min(available() if can_fork else 1, len(figures))
    files: dict[int, list[bytes]] = {}
    helpers = []
    try:
        for share in range(1, count):
            helpers.append(_start({i: figures[i] for i in range(share, len(figures), count)}))
        files |= {i: render(figures[i], FORMATS) for i in range(0, len(figures), max(count, 1))}
        for _, answer in helpers:
            with suppress(EOFError):
                files |= answer.recv()
    finally:
        for process, answer in helpers:
            process.kill()
            process.join()
            answer.close()
    # What a helper failed at is drawn here, where the reason shows.
    return [files.get(i) or render(figure, FORMATS) for i, figure in enumerate(figures)]


def _start(figures: dict[int, Figure]) -> tuple[multiprocessing.process.BaseProcess, Connection]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)

    def work() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        ours.close()  # so that sending fails, and does not wait, if the parent has gone
        with suppress(Exception):
            theirs.send({i: render(figure, FORMATS) for i, figure in figures.items()})

    process = context.Process(target=work)
    # Python warns of forking beside threads. Ours are polars', which the child never calls.
    with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        process.start()
    return process, ours
