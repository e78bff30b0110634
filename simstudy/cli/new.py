"""Write NAME.py, with a DGP and two estimators, and NAME.yaml, the study that uses them."""

import shlex
from collections.abc import Sequence

from simstudy.core.errors import UsageError
from simstudy.study.starter import write_starter


def main(arguments: Sequence[str]) -> int:
    if len(arguments) != 1:
        raise UsageError("Give the study one name, as in: simstudy new my_study")
    code, config = write_starter(arguments[0])
    print(f"Wrote {code} and {config}. Run it with:\n  simstudy run {shlex.quote(str(config))}")
    return 0
