"""What the benchmarks share: timing, running a peer's script, and the shape of a result."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
# A child inherits its parent's peak memory, so a small process stands between.
_METER = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {used.ru_utime + used.ru_stime} {used.ru_maxrss / 1024}")
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Measurement:
    """Our figure, where lower is better, held to a `limit` or to `times` better than a `peer`."""

    what: str
    ours: float
    unit: str
    limit: float | None = None
    peer: float | None = None
    peer_name: str = ""
    times: float | None = None


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest single process
    output: str


def best_seconds(call: Callable[[], object], repeats: int = 5, number: int = 1) -> float:
    """The least wall time of a call, after one call to warm up."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(number):
            call()
        times.append((time.perf_counter() - start) / number)
    return min(times)


def run_command(*command: object, cwd: Path | None = None) -> Usage:
    """Run a command to its end, and say what it used."""
    metered = [sys.executable, "-S", "-c", _METER, *map(str, command)]
    output, _, used = subprocess.check_output(metered, cwd=cwd, text=True).rstrip().rpartition("\n")
    return Usage(*map(float, used.split()), output)


def run_simstudy(*arguments: object, cwd: Path | None = None) -> Usage:
    return run_command(Path(sys.executable).with_name("simstudy"), *arguments, cwd=cwd)


def run_peer(script: str, *arguments: object) -> Usage | None:
    """Run a script of `peers/`; None if its packages are not installed.

    PEER_PYTHON and PEER_RSCRIPT name interpreters that have the peers.
    """
    if script.endswith(".R"):
        program = os.environ.get("PEER_RSCRIPT", "Rscript")
    else:
        program = os.environ.get("PEER_PYTHON", sys.executable)
    try:
        return run_command(shutil.which(program) or program, PEERS / script, *arguments)
    except (OSError, subprocess.CalledProcessError):
        print(f"peers/{script} did not run, so its figures are left out", file=sys.stderr)
        return None
