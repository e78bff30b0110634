"""Counts and lists, as messages word them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def few(names: Sequence[str], most: int = 9) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")
