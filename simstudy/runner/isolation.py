"""Calls user code so that process-wide state cannot pass from one call to the next."""

import random
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from enum import IntEnum
from typing import Any

import numpy as np

from simstudy.core.streams import generator, swap_global

# These arise once in a process, at an import or a collection, and say nothing of a sample.
_UNRELATED = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


class Guards(IntEnum):
    """Which process-wide state a cell's code may touch. Each guard costs microseconds a call."""

    NONE = 0  # built-in code alone
    NUMPY = 1  # numpy's generator and error handling, and the warning filters
    PYTHON = 2  # the `random` module too


class Isolation:
    """`warned` holds what the latest call warned of."""

    def __init__(self, guards: Guards) -> None:
        self.warned: list[str] = []
        self._guards = guards
        self._filters = list(warnings.filters)

    def call(self, key: bytes, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(*arguments, rng)`, with `rng` and the global generators keyed by `key`."""
        self.warned.clear()
        if not self._guards:
            return function(*arguments, generator(key))
        swap_global(generator(key + b"global").bit_generator)
        if self._guards is Guards.PYTHON:
            random.seed(key)
        try:
            # numpy keeps its error handling in the context, so `np.seterr` ends with the call.
            return copy_context().run(function, *arguments, generator(key))
        finally:
            if warnings.filters != self._filters:
                warnings.filters[:] = self._filters  # type: ignore[index]

    def keep(self, message: Any, category: type, *_: Any) -> None:
        text = f"{category.__name__}: {message}"[:500]
        if text not in self.warned and len(self.warned) < 5:
            self.warned.append(text)


@contextmanager
def isolated(guards: Guards) -> Iterator[Isolation]:
    """Sets the state that every call starts from, and gives the caller's own back after."""
    outer, state = swap_global(generator(b"").bit_generator), random.getstate()
    try:
        with warnings.catch_warnings(), np.errstate(all="warn", under="ignore"):
            warnings.resetwarnings()
            warnings.simplefilter("always")
            for category in _UNRELATED:
                warnings.simplefilter("ignore", category)
            isolation = Isolation(guards)
            warnings.showwarning = isolation.keep  # type: ignore[assignment]
            yield isolation
    finally:
        swap_global(outer)
        random.setstate(state)
