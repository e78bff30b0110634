"""One data set, with the work that its estimators share."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from simstudy.core.cache import FitCache
from simstudy.core.columns import frozen, frozen_columns, is_text, labels, numbers, refuse
from simstudy.core.errors import DataError, NotEstimable, UnknownColumn, unknown
from simstudy.core.roles import Roles, as_roles
from simstudy.core.streams import array_key, generator, make_key

T = TypeVar("T")
_AS_GIVEN = (np.ndarray, str)


class Sample(Mapping[str, np.ndarray]):
    """A read-only mapping of named arrays. A column may be a matrix or hold NaN.

    `truth` holds targets that depend on the sample. `hidden` holds potential outcomes and latent
    variables, for metrics and declared oracles only. `context` holds what an analyst knows that
    is not a column: the points to predict at, the design that assigned treatment.

    Indexing gives a column as it came. The properties and `matrix` give checked float64 arrays.
    """

    def __init__(
        self,
        columns: Any,
        roles: Roles | Mapping[str, Any] | None = None,
        truth: Mapping[str, Any] | None = None,
        hidden: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> None:
        self._columns = frozen_columns(columns)
        self.roles = as_roles(roles)
        self.truth = truth or {}
        self.hidden: dict[str, np.ndarray] = frozen_columns(hidden) if hidden is not None else {}
        self.context = context or {}
        self.law: Any = None  # the DGP that drew it; None for real data
        self._key = b""
        self._cache = FitCache()
        self._numbers: dict[str, np.ndarray] = {}
        self._parent: Sample | None = None
        self._units: np.ndarray | None = None

    def __getitem__(self, name: str) -> np.ndarray:
        try:
            return self._columns[name]
        except KeyError:
            raise UnknownColumn(unknown("column", name, self._columns)) from None

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}: {values.shape}" for name, values in self._columns.items())
        return f"Sample({shapes})"

    @property
    def n_rows(self) -> int:
        for values in self._columns.values():
            return len(values)
        return 0

    @property
    def covariates(self) -> tuple[str, ...]:
        """The covariates' names."""
        return self.roles.covariates_among(self._columns)

    @property
    def outcome(self) -> np.ndarray:
        return self.numbers(self.roles.outcome)

    @property
    def treatment(self) -> np.ndarray:
        return self.binary(self.roles.treatment)

    @property
    def weights(self) -> np.ndarray:
        """Row weights rescaled to mean 1; all ones when `roles.weights` is None."""
        if self.roles.weights is None:
            return _ones(self.n_rows)
        return self.shared("weights", self._rescaled_weights)

    @property
    def clusters(self) -> np.ndarray | None:
        """Each row's cluster as 0, 1, ..., or None when rows are independent."""
        return None if self.roles.cluster is None else self.codes(self.roles.cluster)

    @property
    def units(self) -> np.ndarray | None:
        """Ids of rows that a split keeps together: clusters, and a resample's copies."""
        return self.clusters if self._units is None else self._units

    def numbers(self, name: str) -> np.ndarray:
        """A column as finite float64."""
        # Asked for dozens of times in a replication, so kept where it is quickest to find.
        if name not in self._numbers:
            self._numbers[name] = frozen(numbers(name, self._full_column(name)))
        return self._numbers[name]

    def binary(self, name: str) -> np.ndarray:
        """A column as 0.0 and 1.0."""

        def checked() -> np.ndarray:
            values = self.numbers(name)
            refuse(name, self[name], (values != 0) & (values != 1), "must be binary (0 or 1)")
            return values

        return self.shared(("binary", name), checked)

    def codes(self, name: str) -> np.ndarray:
        """A column's distinct values, numbered 0, 1, ... in sorted order."""
        return self.shared(
            ("codes", name),
            lambda: np.unique(labels(name, self._full_column(name)), return_inverse=True)[1],
        )

    def levels(self, name: str) -> np.ndarray:
        """A column's sorted categories. A subset keeps those of the sample that it came from."""
        if self._parent is not None and name in self._parent:
            return self._parent.levels(name)
        return self.shared(("levels", name), lambda: np.unique(labels(name, self[name])))

    def indicators(self, name: str, levels: np.ndarray) -> np.ndarray:
        """A (rows, levels) boolean matrix. A value outside `levels` is an error."""
        values = labels(name, self._full_column(name))
        matches = values[:, None] == levels
        refuse(name, values, ~matches.any(axis=1), "has a category that the fit never saw")
        return matches

    def matrix(self, names: Sequence[str], like: "Sample | None" = None) -> np.ndarray:
        """Columns side by side: float64, (rows, p), column-major.

        A matrix column gives all its columns. A text column gives an indicator for each category
        but the first; to predict, pass the training sample as `like` and get its categories.
        """
        source = self if like is None else like
        levels = {name: source.levels(name) for name in names if is_text(self[name])}

        def build() -> np.ndarray:
            blocks = [
                self.indicators(name, levels[name])[:, 1:].T
                if name in levels
                else np.atleast_2d(self.numbers(name).T)
                for name in names
            ]
            stacked = np.empty((sum(len(block) for block in blocks), self.n_rows))
            return (np.concatenate(blocks, out=stacked) if blocks else stacked).T

        return self.shared(("matrix", tuple(names), *map(array_key, levels.values())), build)

    def matrix_names(self, names: Sequence[str]) -> list[str]:
        """A name for each column of `matrix(names)`."""
        result = []
        for name in names:
            if is_text(self[name]):
                result += [f"{name}[{level}]" for level in self.levels(name)[1:]]
            elif self[name].ndim > 1:
                result += [f"{name}[{column}]" for column in range(self[name].shape[1])]
            else:
                result.append(name)
        return result

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, done once for this sample and `key`. Treat the result as read-only."""
        return self._cache.get((self._key, key), compute)

    def stream(self, *purpose: object) -> Generator:
        """A fresh generator that depends on this sample's coordinates and `purpose` alone."""
        return generator(make_key(self._key, *purpose))

    def assign(self, columns: Mapping[str, Any]) -> "Sample":
        """The sample with columns replaced or added; a number fills a column. Roles stay."""
        # 1 and 1.0 are one cache key, so they must make one sample.
        columns = {k: v if isinstance(v, _AS_GIVEN) else float(v) for k, v in columns.items()}
        key = tuple(
            [
                (name, array_key(v) if isinstance(v, np.ndarray) else v)
                for name, v in columns.items()
            ]
        )

        def derive() -> Sample:
            child = self._derive(("assign", key))
            child._columns = self._columns | {
                name: frozen(v if isinstance(v, np.ndarray) else np.full(self.n_rows, v))
                for name, v in columns.items()
            }
            if self.roles.covariates is None and len(child) > len(self):
                child.roles = replace(self.roles, covariates=self.covariates)
            return child

        return self.shared(("assign", key), derive)

    def with_roles(self, **roles: Any) -> "Sample":
        """The sample with some roles changed. Covariates stay unless they are named."""
        changed = replace(self.roles, **{"covariates": self.covariates, **roles})
        child = self._derive(("roles", repr(changed)))
        child.roles = changed
        return child

    def take(self, rows: np.ndarray) -> "Sample":
        """The rows that a mask or an index array selects. Equal subsets share their fits."""
        key = ("take", array_key(rows))
        return self.shared(key, lambda: self._select(rows, key))

    def resample(self, rows: np.ndarray, clusters: np.ndarray | None = None) -> "Sample":
        """A bootstrap resample, with new cluster labels. `release` it after use."""
        child = self._select(rows, ("resample", array_key(rows)))
        child._cache = FitCache()
        child._units = rows if self.units is None else self.units[rows]
        if clusters is not None and self.roles.cluster is not None:
            child._columns[self.roles.cluster] = frozen(clusters)
        return child

    def bound(self, key: bytes, law: Any = None) -> "Sample":
        """The sample with nothing shared yet, its streams keyed by `key`, drawn from `law`."""
        twin = self._copy()
        twin._key, twin._cache, twin.law = key, FitCache(), law
        return twin

    def release(self) -> None:
        """Free the shared work now; fits refer to their sample, so it would wait for the GC."""
        self._cache.clear()

    def _copy(self) -> "Sample":
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _numbers={})
        return twin

    def _derive(self, step: tuple) -> "Sample":
        child = self._copy()
        child._key, child._parent = make_key(self._key, step), self
        return child

    def _select(self, rows: np.ndarray, step: tuple) -> "Sample":
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        size = self.n_rows

        def selected(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {
                name: frozen(values.take(index, axis=0)) if values.shape[:1] == (size,) else values
                for name, values in columns.items()
            }

        child = self._derive(step)
        child._columns, child.hidden = selected(self._columns), selected(self.hidden)
        child._units = None if self._units is None else self._units[index]
        return child

    def _full_column(self, name: str) -> np.ndarray:
        values = self[name]
        if values.shape[:1] != (self.n_rows,):
            raise DataError(
                f"Column '{name}' has shape {values.shape}, but the first has {self.n_rows} rows."
            )
        return values

    def _rescaled_weights(self) -> np.ndarray:
        name = str(self.roles.weights)
        values = self.numbers(name)
        refuse(name, values, values < 0, "has a negative weight")
        if not values.any():
            raise NotEstimable("every weight is zero")
        return values / values.mean()


@lru_cache(maxsize=4)
def _ones(size: int) -> np.ndarray:
    return frozen(np.ones(size))


def as_sample(data: Any, rng: Generator | int | None = None) -> Sample:
    """What an estimator calls first, so that it also works alone on a data frame or a dict.

    Outside a study, `rng` seeds the folds and the learners; without it they use a fixed seed.
    """
    sample = data if isinstance(data, Sample) else Sample(data)
    if sample._key or rng is None:
        return sample
    return sample.bound(np.random.default_rng(rng).bytes(16), sample.law)
