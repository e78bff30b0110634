"""Columns as read-only arrays, and the checks that name a bad value's row."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from simstudy.core.errors import DataError, UsageError


def frozen_columns(table: Any) -> dict[str, np.ndarray]:
    """Read-only views of the columns of a mapping or a data frame."""
    names = table.keys() if hasattr(table, "keys") else getattr(table, "columns", None)
    if names is None:
        raise UsageError(
            f"Expected named columns (a dict, data frame or Sample), not {type(table).__name__}."
        )
    return {str(name): frozen(table[name]) for name in names}


def frozen(values: Any) -> np.ndarray:
    view = np.asarray(values).view()
    view.setflags(False)  # type: ignore[call-arg]  # a keyword triples the cost
    return view


def is_text(values: np.ndarray) -> bool:
    """Text columns are categories."""
    return values.dtype.kind in "OUST"


def refuse(name: str, values: np.ndarray, bad: np.ndarray, problem: str) -> None:
    """Raise if any value is `bad`, naming the first such row (counted from 1)."""
    if np.count_nonzero(bad):  # several times as fast as any() on a short column
        where = tuple(np.argwhere(bad)[0])
        raise DataError(f"Column '{name}' {problem}: row {where[0] + 1} holds {values[where]}.")


def numbers(name: str, values: np.ndarray) -> np.ndarray:
    """The column as contiguous, finite float64."""
    try:
        result = np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"Column '{name}' must hold numbers, but holds text.") from None
    if not all_finite(result):
        refuse(name, values, ~np.isfinite(result), "has a missing or infinite value")
    return result


def all_finite(values: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.isfinite(values)) == values.size)


def labels(name: str, values: np.ndarray) -> np.ndarray:
    """The column as complete, sortable labels."""
    if values.dtype.kind == "O":
        missing = np.array([not isinstance(v, str | int | float) or v != v for v in values])
        refuse(name, values, missing, "has a missing value")
        return values.astype(str)
    return numbers(name, values) if values.dtype.kind == "f" else values


def respellings(present: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """New names for a file's columns that were asked for in another letter case, if only one is."""
    renamed = {}
    for name in wanted:
        alike = [column for column in present if column.casefold() == name.casefold()]
        if len(alike) == 1 and alike[0] not in wanted:
            renamed[alike[0]] = name
    return renamed


def doubtful_labels(name: str, values: Iterable[object]) -> list[str]:
    """A remark if two labels differ only in letter case or a full stop. They are kept apart."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(value for value in values if isinstance(value, str)):
        if (first := seen.setdefault(label.casefold().rstrip("."), label)) != label:
            return [f"Column '{name}' holds both '{first}' and '{label}', which are kept apart."]
    return []
