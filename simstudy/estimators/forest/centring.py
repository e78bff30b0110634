"""Local centring: out-of-sample estimates of E[Y | X] and of the propensity."""

from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np

from simstudy.core.columns import numbers, refuse
from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.identity import describe
from simstudy.estimators.nuisances import fit_outcome, fit_propensity
from simstudy.learners.fitting import as_learner
from simstudy.learners.forest.features import Coding
from simstudy.learners.forest.regression import RegressionForest

_OWN = ("trees", "bag_size", "min_node_size", "honesty", "honesty_fraction")


def local_centres(
    options: Any, coding: Coding, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each of the options `outcome` and `propensity` is None (a forest), values, or a learner."""
    data = coding.data
    if options.propensity is None:
        e = _out_of_bag(options, coding, data.roles.treatment, threads)
    elif is_supplied(options.propensity):
        e = _supplied("propensity", options.propensity, coding)
        refuse("propensity", e, (e < 0) | (e > 1), "must hold probabilities")
    else:
        e = fit_propensity(options.propensity, data, options.folds).values
    if options.outcome is None:
        return _out_of_bag(options, coding, data.roles.outcome, threads), e
    if is_supplied(options.outcome):
        return _supplied("outcome", options.outcome, coding), e
    control, treated = fit_outcome(options.outcome, data, options.folds).values
    return control + e * (treated - control), e


def is_supplied(nuisance: Any) -> bool:
    """A number, a column's name, or a value for each row."""
    return isinstance(nuisance, Real | str | list | tuple) or hasattr(nuisance, "__array__")


def check_nuisance(nuisance: Any) -> None:
    if nuisance is not None and not is_supplied(nuisance):
        as_learner(nuisance)


def _supplied(option: str, given: Any, coding: Coding) -> np.ndarray:
    size = coding.data.n_rows
    if isinstance(given, str):
        values = coding.data.numbers(given)
    else:
        values = numbers(option, np.full(size, given) if np.ndim(given) == 0 else np.asarray(given))
    if values.shape != (size,):
        raise UsageError(f"{option} has shape {values.shape}, but the data has {size} rows.")
    return values


def _out_of_bag(options: Any, coding: Coding, response: str, threads: int | None) -> np.ndarray:
    inherited = {f.name: getattr(options, f.name) for f in fields(RegressionForest)}
    inherited = {name: value for name, value in inherited.items() if name not in _OWN}
    forest = RegressionForest(trees=max(50, options.trees // 4), bag_size=1, **inherited)
    data, purpose = coding.data, ("centring", describe(forest), response, coding.covariates)

    def predicted() -> np.ndarray:
        values = forest.grow(
            coding, data.numbers(response), data.stream(purpose), threads
        ).predict()
        if np.isnan(values).any():
            raise NotEstimable(
                f"some rows have no out-of-bag prediction of '{response}'", "centring"
            )
        return values

    return data.shared(purpose, predicted)
