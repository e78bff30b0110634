"""The one way in which a hot loop is compiled."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

# Lets sums vectorise, and keeps the meaning of NaN and infinity.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any] | None = None, *, reorder: bool = False) -> Any:
    """Compile on first call and cache on disk. `reorder` allows reordering float arithmetic.

    A kernel is compiled again for each new combination of dtype, memory order and writeability,
    so callers pass one. The disk cache notices edits to the kernel's own file only.
    """
    compile_ = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath=_REORDER if reorder else False
    )
    return compile_ if function is None else compile_(function)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and module.startswith("simstudy."):
            self.announced = True
            print("Compiling numerical kernels (first use only)...", file=sys.stderr, flush=True)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
