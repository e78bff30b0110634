"""Runs the benchmarks named on the command line, or all, with one BLAS thread."""

import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from experiments.benchmarks.harness import Measurement
from simstudy.core.threads import THREAD_SETTINGS


def line(result: Measurement) -> str:
    text = f"{result.what}: {result.ours:.3g} {result.unit}"
    if result.limit is not None:
        text += f" (limit {result.limit:g}: {'met' if result.ours <= result.limit else 'MISSED'})"
    if result.peer is not None:
        ratio = result.peer / result.ours
        text += f"; {result.peer_name} {result.peer:.3g} {result.unit}, ratio {ratio:.2f}"
        if result.times is not None:
            text += f" (goal {result.times:g}: {'met' if ratio >= result.times else 'MISSED'})"
    return text


def main() -> None:
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, "1"))
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    for name in sys.argv[1:] or [name for name in modules if name not in ("harness", "__main__")]:
        print(f"\n{name}")
        for result in import_module(f"experiments.benchmarks.{name}").measure():
            print("  " + line(result), flush=True)


if __name__ == "__main__":
    main()
