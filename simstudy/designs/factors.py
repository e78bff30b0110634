"""Covariates in the two forms that designs balance: categories and whitened coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simstudy.core.columns import is_text, labels
from simstudy.core.errors import UsageError, check_count
from simstudy.core.expressions import parse
from simstudy.core.sample import Sample

Names = Sequence[str] | None  # None stands for every covariate


def check_names(option: str, names: Any) -> Names:
    if names is None:
        return None
    listed = [names] if isinstance(names, str) else names
    if not (isinstance(listed, Sequence) and listed and all(isinstance(x, str) for x in listed)):
        raise UsageError(f"{option} must name one or more covariates, not {names!r}.")
    return tuple(listed)


def check_bins(bins: Any) -> None:
    check_count("bins", bins, 2, 1000)


def categories(covariates: Sample, names: Names, bins: int) -> np.ndarray:
    """Codes from 0, (factors, n), of columns or of expressions such as `age > 60`.

    Text, whole numbers and columns with at most `bins` values are categories as they stand.
    Other numbers are cut at their quantiles.
    """

    def compute() -> np.ndarray:
        codes = []
        for name in _chosen(covariates, names):
            values = covariates[name] if name in covariates else _evaluated(name, covariates)
            codes += [_codes(column, bins) for column in np.atleast_2d(labels(name, values).T)]
        return np.array(codes)

    return covariates.shared(("categories", names, bins), compute)


def whitened(covariates: Sample, names: Names) -> np.ndarray:
    """(n, rank) coordinates in which Euclidean distance is Mahalanobis distance."""

    def compute() -> np.ndarray:
        x = covariates.matrix(_chosen(covariates, names))
        x = x[:, np.ptp(x, axis=0) > 0]
        x = x - x.mean(axis=0)
        x /= np.linalg.norm(x, axis=0)
        variances, axes = np.linalg.eigh(x.T @ x)
        kept = variances > 1e-12 * len(variances)
        return x @ (axes[:, kept] * np.sqrt((len(x) - 1) / variances[kept]))

    return covariates.shared(("whitened", names), compute)


def _chosen(covariates: Sample, names: Names) -> Sequence[str]:
    chosen = covariates.covariates if names is None else names
    if not chosen:
        raise UsageError("This design balances covariates, but none comes before treatment.")
    return chosen


def _evaluated(text: str, covariates: Sample) -> np.ndarray:
    expression = parse(text)
    for name in expression.names:  # a comparison would hide a missing value
        if name in covariates:
            labels(name, covariates[name])
    values = np.asarray(expression(covariates))
    if values.shape[:1] != (covariates.n_rows,):
        raise UsageError(f"'{text}' does not give a value for each unit.")
    return values


def _codes(values: np.ndarray, bins: int) -> np.ndarray:
    levels = np.unique(values)
    if is_text(values) or len(levels) <= bins or not (levels % 1).any():
        return np.searchsorted(levels, values)
    cuts = np.sort(values)[(np.arange(1, bins) * len(values) - 1) // bins]
    return np.searchsorted(np.minimum(cuts, levels[-2]), values)
