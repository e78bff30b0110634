"""The one loop over bootstrap resamples."""

import warnings
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.sample import Sample

T = TypeVar("T")
MAX_RESAMPLES = 1_000_000


def draws(
    statistic: Callable[[Sample], T],
    data: Sample,
    rng: Generator,
    resamples: int = 200,
    max_failure_rate: float = 0.1,
) -> list[T]:
    """The statistic of each resample on which it did not fail; `NotEstimable` if too many did.

    Rows are drawn with replacement, or whole clusters, each copy becoming a new cluster.
    """
    values: list[T] = []
    failures: list[Exception] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the sample's own warnings say what the user needs
        for resample in _resamples(data, rng, resamples):
            try:
                values.append(statistic(resample))
            except Exception as failure:
                if isinstance(failure, UsageError) and not isinstance(failure, DataError):
                    raise
                failures.append(failure.with_traceback(None))
                check_failures(len(failures), resamples, max_failure_rate, failures[0])
            finally:
                resample.release()
    return values


def check_failures(count: int, resamples: int, max_rate: float, first: object) -> None:
    if count > max_rate * resamples * (1 + 1e-12) or resamples - count < 2:
        raise NotEstimable(
            f"over {max_rate:.0%} of the bootstrap resamples failed, the first with: {first}",
            stage="bootstrap",
        )


def _resamples(data: Sample, rng: Generator, count: int) -> Iterator[Sample]:
    clusters, context = data.clusters, {**data.context, "resampled": True}
    if clusters is not None:
        order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
        ends = np.cumsum(sizes)
    units = data.n_rows if clusters is None else len(sizes)
    if units < 2:
        raise NotEstimable("a bootstrap needs two independent units", stage="bootstrap")
    for _ in range(count):
        drawn = rng.integers(0, units, units)
        if clusters is None:
            resample = data.resample(drawn)
        else:
            copies = np.repeat(np.arange(units), sizes[drawn])
            shifts = ends[drawn] - np.cumsum(sizes[drawn])
            resample = data.resample(order[np.arange(len(copies)) + shifts[copies]], copies)
        resample.context = context
        yield resample
