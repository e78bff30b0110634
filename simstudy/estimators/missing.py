"""Columns that are seen only on some rows."""

from collections.abc import Iterable

import numpy as np

from simstudy.core.errors import NotEstimable
from simstudy.core.sample import Sample


def fill_unseen(data: Sample, names: Iterable[str], seen: np.ndarray) -> Sample:
    """The sample with the first seen row's values in the rows of `names` that are not `seen`.

    The columns then pass every check, and a bad value on a seen row is still named by its own row.
    Callers must give the filled rows no weight.
    """
    if seen.all():
        return data
    if not seen.any():
        raise NotEstimable("no row is observed", stage="data")
    source = np.where(seen, np.arange(len(seen)), np.argmax(seen))
    return data.assign({name: _settled(data[name][source]) for name in names})


def _settled(values: np.ndarray) -> np.ndarray:
    """A column that held objects only because of its Nones, as numbers or text."""
    if values.dtype != object:
        return values
    items = values.tolist()
    if all(isinstance(item, str) for item in items):
        return np.array(items)
    if all(item is None or isinstance(item, int | float) for item in items):
        return np.array(items, dtype=float)
    return np.array([item if isinstance(item, str) else None for item in items], dtype=object)
