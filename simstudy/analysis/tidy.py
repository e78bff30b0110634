"""Measures collected cell by cell, and laid out as one tidy frame."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl


class Results:
    """For each measure, a few numbers (`fields`) for each cell that has it."""

    def __init__(
        self, size: int, measures: Iterable[str], fields: Sequence[str] = ("value", "mcse")
    ) -> None:
        self.size, self.measures, self.fields = size, list(measures), fields
        self._numbers: dict[str, np.ndarray] = {}
        self._present: dict[str, np.ndarray] = {}

    def put(self, measure: str, index: Any, numbers: Sequence[Any], where: Any = True) -> None:
        if measure not in self._numbers:
            self._numbers[measure] = np.full((len(self.fields), self.size), np.nan)
            self._present[measure] = np.zeros(self.size, bool)
        for field, values in zip(self._numbers[measure], numbers, strict=True):
            field[index] = np.nan if values is None else values
        self._present[measure][index] = where

    def values(self, measure: str) -> np.ndarray:
        """NaN for the cells that lack it."""
        known = self._numbers.get(measure)
        return np.full(self.size, np.nan) if known is None else known[0]

    def absorb(self, other: "Results", index: np.ndarray) -> None:
        """Take over the cells of `other`, as the cells `index`."""
        for measure, numbers in other._numbers.items():
            self.put(measure, index, list(numbers), other._present[measure])

    def tidy(self, keys: pl.DataFrame) -> pl.DataFrame:
        """A row for each cell and measure that it has. What is undefined is null."""
        names = [name for name in self.measures if name in self._numbers]
        present = np.array([self._present[name] for name in names]).reshape(-1, self.size)
        cell, measure = np.nonzero(present.T)
        numbers = np.empty((len(self.fields), len(cell)))
        slot = np.cumsum(present.sum(axis=0)) - present.sum(axis=0)
        for name, has in zip(names, present, strict=True):
            numbers[:, slot[has]] = self._numbers[name][:, has]
            slot += has
        numbers[1, ~np.isfinite(numbers[:2]).all(axis=0)] = np.nan
        return keys[cell].with_columns(
            pl.Series("measure", names, pl.String).gather(measure),
            *(
                pl.Series(field, values, nan_to_null=True)
                for field, values in zip(self.fields, numbers, strict=True)
            ),
        )
