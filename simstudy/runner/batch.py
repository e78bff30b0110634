"""Rows as a worker collects them and hands them back."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

RESULTS = ("truth", "estimate", "se", "lower", "upper", "p_value")
_PLACE = ("n", "replication", "estimator", "target")
COLUMNS = (*_PLACE, *RESULTS, "status", "stage", "message", "seconds")
TEXT = ":text"  # ends the stored name of an extra that holds text


class Note(NamedTuple):
    """A failure or a warning. `whole` marks a failed call, and `retry` one that may yet work."""

    status: str
    stage: str | None
    message: str
    whole: bool = False
    retry: bool = False


def _sparse_column() -> tuple[list[int], list[Any]]:
    return [], []


@dataclass
class Batch:
    """The rows of replications `start` to `stop`.

    A row is (output, replication, *RESULTS, seconds), with None or NaN for no value. `outputs`
    numbers each (series, method, target). `notes` and `extras` refer to rows by position.
    """

    series: tuple[int, ...]
    start: int
    stop: int
    seconds: float = 0.0
    rows: Any = field(default_factory=list)
    outputs: dict[tuple[int, str | None, str], int] = field(default_factory=dict)
    notes: dict[int, Note] = field(default_factory=dict)
    extras: dict[str, tuple[list[int], list[Any]]] = field(
        default_factory=lambda: defaultdict(_sparse_column)
    )

    def add(
        self,
        output: tuple[int, str | None, str],
        numbers: tuple,
        note: Note | None,
        extras: dict[str, Any] | None,
    ) -> None:
        position = len(self.rows)
        self.rows.append((self.outputs.setdefault(output, len(self.outputs)), *numbers))
        if note is not None:
            self.notes[position] = note
        if extras:
            for name, value in extras.items():
                positions, values = self.extras[name]
                positions.append(position)
                values.append(value)

    def pack(self) -> None:
        """Turn the rows into one array, which is cheap to send and to store."""
        self.rows = np.array(self.rows, dtype=np.float64).reshape(-1, len(RESULTS) + 3)

    def failures(self) -> list[tuple[int, int, Note]]:
        """The series, replication and note of each failed row."""
        series = [output[0] for output in self.outputs]
        return [
            (series[int(self.rows[row, 0])], int(self.rows[row, 1]), note)
            for row, note in self.notes.items()
            if note.status != "ok"
        ]
