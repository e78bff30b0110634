"""Splits a command's arguments into paths and overrides."""

import os
from collections.abc import Sequence
from pathlib import Path

from simstudy.core.errors import UsageError
from simstudy.study.config.overrides import Override, parse_override


def split_arguments(arguments: Sequence[str], most_paths: int) -> tuple[list[Path], list[Override]]:
    paths: list[Path] = []
    overrides = []
    for argument in arguments:
        if argument.startswith("-"):
            example = argument.lstrip("-") + ("" if "=" in argument else "=VALUE")
            raise UsageError(f"Unknown option {argument}. Settings are written as {example}.")
        is_override = "=" in argument or (argument[:1] == "~" and argument[:2] != "~/")
        if len(paths) < most_paths and (not is_override or os.path.exists(argument)):
            paths.append(Path(argument).expanduser())
        else:
            overrides.append(parse_override(argument))
    return paths, overrides


def one_path(arguments: Sequence[str], what: str) -> tuple[Path, list[Override]]:
    paths, overrides = split_arguments(arguments, 1)
    if not paths:
        raise UsageError(f"Name {what}.")
    return paths[0], overrides
