"""A real data set as the first variables of a system."""

from collections.abc import Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.columns import frozen_columns, is_text, labels, numbers
from simstudy.core.errors import DataError


def source_columns(data: Any) -> Mapping[str, np.ndarray]:
    """The columns of a CSV or Parquet file, a data frame or a dict."""
    if not isinstance(data, str | PathLike):
        return frozen_columns(data)
    path = Path(data).expanduser().absolute()
    stamp = path.stat() if path.exists() else None
    return _read(path, stamp and (stamp.st_mtime_ns, stamp.st_size))


def checked(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The columns as complete floats or text."""
    table = {
        name: labels(name, values) if is_text(values) else numbers(name, values)
        for name, values in columns.items()
    }
    shapes = {values.shape for values in table.values()}
    if len(shapes) > 1 or any(len(shape) != 1 or not shape[0] for shape in shapes):
        raise DataError("The data's columns must have one value in each row, and the same rows.")
    return table


@lru_cache(maxsize=4)
def _read(path: Path, version: object) -> Mapping[str, np.ndarray]:
    """A grid builds many laws on one file."""
    from simstudy.core.tables import read_table

    return frozen_columns(read_table(path))
