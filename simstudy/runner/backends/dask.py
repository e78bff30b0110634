"""Replications on a Dask cluster, through joblib. Rows come back to this process."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from simstudy.core.errors import UsageError
from simstudy.runner import guard
from simstudy.runner.backends.local import parallel
from simstudy.runner.jobs import Setup


@dataclass(frozen=True)
class Dask:
    """The scheduler at `address`, or with none a cluster on this machine.

    `patience` is how many seconds to wait for the scheduler and its first worker.
    """

    address: str | None = None
    patience: float = 30

    @contextmanager
    def connect(self, setup: Setup, workers: int) -> Iterator[tuple[Any, Setup, int]]:
        from joblib import parallel_config

        with ExitStack() as stack:
            client = stack.enter_context(self._client(stack, workers))
            stack.callback(_dismiss, client, setup.run)
            threads = sum(client.nthreads().values())
            backend = stack.enter_context(parallel_config("dask", client=client))["backend"]
            # Told of a single thread, joblib would run the jobs here, not on the cluster.
            backend.effective_n_jobs = lambda _: max(threads, 2)
            pool = stack.enter_context(parallel(max(threads, 2), backend))
            yield pool, replace(setup, folders=()) if self.address else setup, threads

    def _client(self, stack: ExitStack, workers: int) -> Any:
        try:
            from distributed import Client, LocalCluster
        except ImportError:
            raise UsageError("backend=dask needs Dask: pip install 'dask[distributed]'") from None
        # The work runs in processes that the threads tend, so Dask needs none of its own.
        cluster = self.address or stack.enter_context(
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=False,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                host="127.0.0.1",
                protocol="tcp://",
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client = Client(cluster, timeout=self.patience)
            client.wait_for_workers(1, timeout=self.patience)
        except (OSError, ValueError) as failure:
            raise UsageError(f"No Dask workers answer at {self.address}: {failure}") from None
        return client


def _dismiss(client: Any, run: str) -> None:
    with suppress(OSError):
        client.run(guard.dismiss, run, on_error="ignore")
