"""Covariates as trees see them: numbers, their ranks, and an indicator for every category."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.columns import frozen_columns, is_text, numbers
from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.sample import Sample, as_sample

MOST_CELLS = 2_000_000_000  # rows times features


class Features(NamedTuple):
    x: np.ndarray  # (rows, features), row-major
    ranks: np.ndarray  # (features, rows), dense: equal values have equal ranks
    bits: np.ndarray  # how many each feature's ranks need


def ranked(x: np.ndarray) -> Features:
    ranks = np.empty(x.shape[::-1], np.uint32)
    for feature, values in enumerate(x.T):
        ranks[feature] = np.unique(values, return_inverse=True)[1]
    bits = np.array([int(top).bit_length() for top in ranks.max(axis=1)])
    return Features(x, ranks, bits)


@dataclass(frozen=True, eq=False)
class Coding:
    """Turns the training sample's `covariates`, or those of new points, into a matrix."""

    data: Sample
    covariates: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """One for each column of the matrix."""
        return [name for covariate in self.covariates for name in self._names_of(covariate)]

    def features(self) -> Features:
        """Those of the training rows, ranked once for all the forests of a sample."""
        if self.data.n_rows == 0:
            raise NotEstimable("there are no rows")
        if len(self.names) * self.data.n_rows > MOST_CELLS:
            raise UsageError(
                f"{self.data.n_rows:,} rows of {len(self.names):,} features (one for each category "
                f"of a text column) are more than the {MOST_CELLS:,} values that a forest takes."
            )
        return self.data.shared(("ranked", self.covariates), lambda: ranked(self.matrix(self.data)))

    def matrix(self, points: Any) -> np.ndarray:
        """From named columns (where a number serves every point), one point, or rows of points."""
        if not _is_named(points):
            return self._from_rows(points)
        rows = points if isinstance(points, Sample) else self._broadcast(frozen_columns(points))
        blocks = [self._block(rows, name) for name in self.covariates]
        # With no covariate, a constant gives trees that never split.
        return _plain(np.column_stack(blocks) if blocks else np.zeros((rows.n_rows, 1)))

    def _names_of(self, covariate: str) -> list[str]:
        if is_text(self.data[covariate]):
            return [f"{covariate}[{level}]" for level in self.data.levels(covariate)]
        return self.data.matrix_names([covariate])

    def _block(self, rows: Sample, name: str) -> np.ndarray:
        if is_text(self.data[name]):
            return rows.indicators(name, self.data.levels(name))
        values, expected = rows.numbers(name), self.data[name].shape[1:]
        if values.shape[1:] != expected:
            raise UsageError(
                f"Column '{name}' has shape {values.shape}, but each training row had {expected}."
            )
        return values

    def _broadcast(self, columns: dict[str, np.ndarray]) -> Sample:
        size = max((len(values) for values in columns.values() if values.ndim), default=1)
        return Sample({k: v if v.ndim else np.full(size, v) for k, v in columns.items()})

    def _from_rows(self, points: Any) -> np.ndarray:
        names = self.names
        x = numbers("points", np.asarray(points))
        if x.ndim < 2:
            x = x.reshape(-1, 1) if len(names) == 1 else x.reshape(1, -1)
        if x.ndim != 2 or x.shape[1] != len(names):
            shown = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
            raise UsageError(
                f"A point needs {len(names)} features ({shown}), but the points have shape "
                f"{x.shape}."
            )
        return _plain(x)


def training_sample(x: Any, rng: Any, **roles: Any) -> Sample:
    """What `fit` was given, as a sample.

    Each role is None, the name of a column of `x`, or values with one for each row.
    """
    if not _is_named(x):
        matrix = np.asarray(x)
        if matrix.ndim not in (1, 2) or is_text(matrix):
            raise UsageError("Give the features as a matrix of numbers or as named columns.")
        if roles["outcome"] is None:
            raise UsageError("With a matrix of features, give the outcome y too.")
        x = {f"X{j + 1}": values for j, values in enumerate(np.atleast_2d(matrix.T))}
    data = x if isinstance(x, Sample) else Sample(x)
    names, columns = {}, {}
    for role, given in roles.items():
        if given is not None:
            names[role] = given if isinstance(given, str) else f"({role})"
            if not isinstance(given, str):
                columns[names[role]] = np.asarray(given)
    if names:
        all_roles = vars(data.roles) | names
        if data.roles.covariates is not None:
            all_roles["covariates"] = [
                name for name in data.covariates if name not in names.values()
            ]
        data = Sample({**data, **columns}, all_roles, context=data.context)
    return as_sample(data, rng)


def regressors(data: Sample) -> tuple[str, ...]:
    """The covariates. Unless they are named, a regression takes the treatment among them."""
    also = data.roles.covariates is None and data.roles.treatment in data
    also = also and data.roles.treatment != data.roles.outcome
    return (data.roles.treatment, *data.covariates) if also else data.covariates


def _is_named(points: Any) -> bool:
    return hasattr(points, "keys") or hasattr(points, "columns")


def _plain(x: np.ndarray) -> np.ndarray:
    """The one array type that the kernels are compiled for."""
    return np.require(x, np.float64, ["C", "W"])
