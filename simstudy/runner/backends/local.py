"""Replications on this machine's cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from simstudy.runner import guard
from simstudy.runner.jobs import Setup


@dataclass(frozen=True)
class Local:
    """Each of joblib's threads tends one disposable worker process."""

    @contextmanager
    def connect(self, setup: Setup, workers: int) -> Iterator[tuple[Any, Setup, int]]:
        """A joblib.Parallel, the setup for its workers, and their number."""
        guard.crew(setup).hire(workers)
        with parallel(workers, "threading") as pool:
            yield pool, setup, workers


def parallel(workers: int, backend: Any) -> Any:
    from joblib import Parallel

    return Parallel(
        workers, backend, return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs"
    )
