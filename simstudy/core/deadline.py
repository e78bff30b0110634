"""A limit on one call's time, which ends the process and so stops compiled code too."""

import signal
import sys
from typing import Any

_seconds = 0.0
_looked_for: set[str] = set()


def start(seconds: float) -> None:
    """End this process with SIGALRM after `seconds`; 0 lifts the limit."""
    global _seconds
    _seconds = seconds
    if _ImportGrace not in sys.meta_path:
        sys.meta_path.insert(0, _ImportGrace)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def pause() -> None:
    """Stop the clock for one-off work, such as compiling."""
    if _seconds:
        signal.setitimer(signal.ITIMER_REAL, 0)


def restart() -> None:
    if _seconds:
        signal.setitimer(signal.ITIMER_REAL, _seconds)


class _ImportGrace:
    """Else a slow first import would time out in every new process, for ever."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if signal.getitimer(signal.ITIMER_REAL)[0] and name not in _looked_for:
            _looked_for.add(name)
            restart()
