"""The ways in which things go wrong, and the wording of near misses."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

from simstudy.core.phrases import few

_ENDS = {"(": "above", "[": "no less than", ")": "below", "]": "at most"}


class NotEstimable(Exception):
    """This sample does not support this estimate. In a study it becomes a row."""

    def __init__(self, reason: str = "not estimable", stage: str = "estimate") -> None:
        super().__init__(reason, stage)
        self.reason = reason
        self.stage = stage

    def __str__(self) -> str:
        return str(self.reason)


class UsageError(ValueError):
    """A mistake in a config or a call. It stops a study before the long part."""


class DataError(UsageError):
    """A value that a method cannot take. Other samples may be fine, so a study goes on."""


class UnknownColumn(UsageError, KeyError):
    """A column that the sample does not have."""

    __str__ = UsageError.__str__  # KeyError would quote the message


def unknown(kind: str, name: object, valid: Iterable[object]) -> str:
    """Say that `name` is no `kind`, with the nearest valid name and the choices."""
    names = [str(choice) for choice in valid]
    by_case = {choice.lower(): choice for choice in names}
    nearest = get_close_matches(str(name).lower(), by_case, n=1, cutoff=0.5)
    hint = f" Did you mean '{by_case[nearest[0]]}'?" if nearest else ""
    return f"Unknown {kind} '{name}'.{hint} " + (
        f"Valid: {few(names, 12)}." if names else "There is none."
    )


def check_choice(kind: str, name: object, valid: Collection[object]) -> None:
    """Refuse an option's value that is not among `valid`."""
    if name not in valid:
        raise UsageError(unknown(kind, name, valid))


def check_count(name: str, value: object, least: int, most: int) -> None:
    """Refuse an option's value that is not a whole number from `least` to `most`."""
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        raise UsageError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def check_number(
    name: str, value: Any, low: float = -inf, high: float = inf, ends: str = "[]"
) -> float:
    """Refuse what is not a finite number from `low` to `high`. A round bracket excludes its end."""
    if isinstance(value, Real) and not isinstance(value, bool) and isfinite(number := float(value)):
        excluded = [limit for limit, end in zip((low, high), ends, strict=True) if end in "()"]
        if low <= number <= high and number not in excluded:
            return number
    limits = [f"{_ENDS[end]} {x:,.12g}" for x, end in zip((low, high), ends, strict=True)]
    given = " and ".join(limit for limit in limits if "inf" not in limit)
    if ends == "[]" and isfinite(high - low):
        given = f"from {low:,.12g} to {high:,.12g}"
    wanted = f"a number {given}" if given else "a finite number"
    raise UsageError(f"{name} must be {wanted}, not {value!r}.")


def check_level(level: Any) -> float:
    return check_number("level", level, 0, 1, "()")
