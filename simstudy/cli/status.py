"""Show how many results a study has, its failures with a command to replay each kind, and the
state of its Slurm tasks. It is safe to use while the study runs."""

from collections.abc import Sequence
from pathlib import Path

from simstudy.core.errors import UsageError


def main(arguments: Sequence[str]) -> int:
    from simstudy.study.status import status

    if len(arguments) != 1:
        raise UsageError("Name one study's folder, as in: simstudy status results/book")
    for line in status(Path(arguments[0]).expanduser()):
        print(line)
    return 0
