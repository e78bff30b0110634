"""A replication's store of shared work."""

import warnings
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class FitCache:
    """Computes each key once, and repeats its warnings and its failure to every caller."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[Any, Exception | None, list[tuple]]] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        entry = self._entries.get(key)
        if entry is None:
            entry = self._entries[key] = _record(compute)
        value, failure, shown = entry
        for warning in shown:
            warnings.showwarning(*warning)
        if failure is not None:
            raise failure
        return value

    def clear(self) -> None:
        self._entries.clear()


def _record(compute: Callable[[], Any]) -> tuple[Any, Exception | None, list[tuple]]:
    shown: list[tuple] = []
    show = warnings.showwarning
    warnings.showwarning = lambda *warning: shown.append(warning)  # type: ignore[assignment,misc]
    try:
        value = compute()
        if isinstance(value, np.ndarray):
            value.setflags(False)  # type: ignore[call-arg]  # a keyword triples the cost
        return value, None, shown
    except Exception as failure:
        return None, failure, shown
    finally:
        warnings.showwarning = show
