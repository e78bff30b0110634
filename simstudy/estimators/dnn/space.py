"""The covariates in which distance is measured, and target points as coordinates in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.columns import all_finite, frozen, frozen_columns
from simstudy.core.errors import UnknownColumn, UsageError
from simstudy.core.sample import Sample


@dataclass(slots=True)
class Space:
    """A matrix column among `covariates` gives several `columns`, each with its own `names`."""

    covariates: tuple[str, ...]
    names: list[str]
    columns: list[np.ndarray]

    def coordinates(self, points: Any) -> list[list[float]]:
        """From named columns (where a number serves every point), one point, or rows of points."""
        if hasattr(points, "keys") or hasattr(points, "columns"):
            rows = self._from_columns(points if type(points) is dict else frozen_columns(points))
        else:
            rows = finite_numbers("points", points)
            if rows.ndim < 2:
                rows = rows.reshape(-1, 1) if len(self.columns) == 1 else rows.reshape(1, -1)
        if rows.size == 0:
            raise UsageError("There are no target points.")
        if rows.ndim != 2 or rows.shape[1] != len(self.columns):
            raise UsageError(
                f"A target point needs {len(self.columns)} coordinates "
                f"({', '.join(self.names)}), but the points have shape {rows.shape}."
            )
        return rows.tolist()

    def _from_columns(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        blocks = []
        for name in self.covariates:
            if name not in columns:
                raise UnknownColumn(
                    f"The target points lack the covariate '{name}'. Add it, or name those to "
                    "localise on with the option covariates."
                )
            values = np.asarray(columns[name])
            blocks += [values.ravel()] if name in self.names else list(np.atleast_2d(values).T)
        sizes = set(map(len, blocks))
        if len(sizes - {1}) > 1:
            raise UsageError("The columns of the target points differ in length.")
        return finite_numbers(
            "points", np.broadcast_arrays(*blocks) if len(sizes) > 1 else blocks
        ).T


def space_of(data: Sample, covariates: Sequence[str] | None) -> Space:
    if data.roles.weights is not None or data.roles.cluster is not None:
        raise UsageError(
            "DNN weights and their jackknife take independent, unweighted rows, "
            "but the data has a weights or cluster column."
        )
    covariates = data.covariates if covariates is None else tuple(covariates)
    columns = []
    for name in covariates:
        values = data.numbers(name)
        columns += [values] if values.ndim == 1 else list(frozen(np.ascontiguousarray(values.T)))
    if not columns:
        raise UsageError("DNN needs at least one covariate to measure distance in.")
    return Space(covariates, data.matrix_names(covariates), columns)


def as_names(option: str, names: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """An option that names one column or several."""
    if names is None:
        return None
    listed = tuple(names) if isinstance(names, list | tuple) else (names,)
    if not listed or not all(isinstance(n, str) for n in listed) or len(set(listed)) < len(listed):
        raise UsageError(f"{option} takes the names of distinct columns, not {names!r}.")
    return listed  # type: ignore[return-value]


def set_aside(data: Sample, inputs: Sequence[Any]) -> Sample:
    """The sample without, among its default covariates, the columns that options name."""
    named = [name for name in inputs if isinstance(name, str) and name in data]
    if not named or data.roles.covariates is not None or set(named).isdisjoint(data.covariates):
        return data
    return data.with_roles(covariates=[name for name in data.covariates if name not in named])


def finite_numbers(option: str, values: Any) -> np.ndarray:
    try:
        result = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise UsageError(f"{option} must be numbers, in rows of equal length.") from None
    if not all_finite(result):
        raise UsageError(f"{option} has a missing or infinite value.")
    return result
