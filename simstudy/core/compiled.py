"""The one way in which a hot loop is compiled."""

import sys
from collections.abc import Callable
from functools import cache, cached_property, partial, update_wrapper
from hashlib import blake2b
from pathlib import Path
from typing import Any

from simstudy.core import deadline

# Lets sums vectorise, and keeps the meaning of NaN and infinity.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


def kernel(
    function: Callable[..., Any] | None = None, *, reorder: bool = False, allocates: bool = True
) -> Any:
    """Compile on first call and cache on disk. `reorder` allows reordering float arithmetic.

    A kernel that never `allocates` an array is spared numba's reference counting. A kernel is
    compiled again for each new combination of dtype, memory order and writeability, so callers
    pass one. It must not call itself: numba crashes on loading such a kernel from the cache.
    """
    options: dict[str, Any] = {"fastmath": _REORDER if reorder else False}
    if not allocates:
        options["_nrt"] = False
    return partial(_Kernel, options) if function is None else _Kernel(options, function)


class _Kernel:
    """Imports numba on first call, so that a process which only plans a study never does."""

    def __init__(self, options: dict[str, Any], function: Any) -> None:
        update_wrapper(self, function)
        self._options, self.py_func = options, function
        callees = [value for value in function.__globals__.values() if isinstance(value, _Kernel)]
        self._files: set[str] = {function.__code__.co_filename}.union(*(k._files for k in callees))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.compiled(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__

    @cached_property
    def compiled(self) -> Any:
        dispatcher = _numba().njit(nogil=True, error_model="numpy", **self._options)(self.py_func)
        try:
            dispatcher.enable_caching()
        except (AttributeError, RuntimeError):  # the JIT is off, or no folder is writable
            return dispatcher
        # numba notices edits to the kernel's own file, but not to those of the ones it calls.
        dispatcher._cache._cache_file._source_stamp = sorted(map(_source_digest, self._files))
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.compiled._numba_type_


@cache
def _source_digest(file: str) -> bytes:
    return blake2b(Path(file).read_bytes(), digest_size=16).digest()


@cache
def _numba() -> Any:
    deadline.pause()
    import numba
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, started: event.Event) -> None:
            module = started.data["dispatcher"].py_func.__module__ or ""
            if not self.announced and module.startswith("simstudy."):
                self.announced = True
                print("Compiling kernels (first use only)...", file=sys.stderr, flush=True)

        def on_end(self, ended: event.Event) -> None:
            pass

    class OffTheClock(event.Listener):
        """Compiling and loading a kernel do not count toward `timeout`."""

        depth = 0

        def on_start(self, started: event.Event) -> None:
            self.depth += 1
            deadline.pause()

        def on_end(self, ended: event.Event) -> None:
            self.depth -= 1
            if not self.depth:
                deadline.restart()

    event.register("numba:compile", Announcer())
    event.register("numba:compiler_lock", OffTheClock())
    deadline.restart()
    return numba
