"""The one fold maker. Folds belong to the sample, so every learner sees the same ones."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.sample import Sample


@dataclass(frozen=True)
class Folds:
    """`k` near-equal random folds, or the folds that a `column` names.

    Clusters, and a resample's copies of a row, stay together. `stratify` names a column whose
    values are spread evenly. Each `repeat` is another split.
    """

    k: int = 5
    repeat: int = 0
    stratify: str | None = None
    column: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.k, Real) or self.k < 2 or self.k % 1:
            raise UsageError(f"Cross-fitting needs a count of at least 2 folds, not {self.k!r}.")
        object.__setattr__(self, "k", int(self.k))  # 5.0 must key the stream as 5 does

    def of(self, data: Sample) -> np.ndarray:
        """Each row's fold, from 0."""
        if self.column is not None:
            return data.codes(self.column)
        return data.shared(self, lambda: self._draw(data))

    def held_out(self, data: Sample) -> list[np.ndarray]:
        """A mask of each fold's rows."""
        folds = self.of(data)
        return [folds == fold for fold in range(folds.max() + 1)]

    def _draw(self, data: Sample) -> np.ndarray:
        first = unit = np.arange(data.n_rows)
        if data.units is not None:
            _, first, unit = np.unique(data.units, return_index=True, return_inverse=True)
        if len(first) < self.k:
            raise NotEstimable(f"{len(first)} independent units cannot fill {self.k} folds")
        order = data.stream("folds", self.k, self.repeat, self.stratify).permutation(len(first))
        if self.stratify is not None:
            order = order[np.argsort(data.codes(self.stratify)[first][order], kind="stable")]
        folds = np.empty(len(first), dtype=np.intp)
        folds[order] = np.arange(len(first)) % self.k
        return folds[unit]


def as_folds(folds: Folds | int | str | None) -> Folds | None:
    """An estimator's `folds` option: a count, a column's name, or None for no cross-fitting."""
    if folds is None or isinstance(folds, Folds):
        return folds
    return Folds(column=folds) if isinstance(folds, str) else Folds(k=folds)
