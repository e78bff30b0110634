"""Commands that the program prints for the user to paste into a shell."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path


def replay_command(folder: Path | str, coordinates: Mapping[str, object]) -> str:
    """The line that reruns one replication, from its grid keys, n, replication and estimator."""
    settings = [f"{key}={as_typed(value)}" for key, value in coordinates.items()]
    return shlex.join(["simstudy", "replay", str(folder), *settings])


def as_typed(value: object) -> str:
    """A value as the override parser reads it back."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if not isinstance(value, str) or re.fullmatch(r"[A-Za-z_][\w.-]*", value, re.ASCII):
        return str(value)
    return "'" + value.replace("'", "\\'") + "'"
