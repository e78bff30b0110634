"""Partially linear quantile regression at target points."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import refuse
from simstudy.core.errors import (
    NotEstimable,
    UsageError,
    check_choice,
    check_count,
    check_number,
)
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.dnn.fit import LocalFit, check_local_options, prepare
from simstudy.estimators.dnn.quantile_moment import NO_DENSITY, QuantileMoment
from simstudy.estimators.dnn.simplex import quantile_fit
from simstudy.estimators.dnn.space import Space, as_names, finite_numbers, set_aside
from simstudy.learners.fitting import as_learner, predictions
from simstudy.learners.folds import as_folds
from simstudy.learners.glm import GLM

ORACLE = "oracle"


@dataclass(frozen=True)
class DNNQuantile:
    """Local coefficients theta of the model: Y's `quantile` given (D, U) is D'theta + g(U).

    D are the `regressors` (by default the treatment) and U the sample's other covariates. With
    `theta` given, the result is the moment there; otherwise `solve` finds theta.

    `shape` (g), `regressor_means` (E[D | U]) and `density` each take columns' names or "oracle".
    Otherwise g is cross-fitted as a polynomial of `degree` in each control, beside coefficients
    linear in the covariates if `varying`; the means are cross-fitted by a learner; and the density
    is "kernel" or None. Without a density, the coefficients have no standard error.
    """

    points: Any = None
    covariates: Sequence[str] | None = None
    weighting: Any = None
    quantile: float = 0.5
    regressors: Sequence[str] | None = None
    theta: Any = None
    solve: str = "one_step"
    shape: str | None = None
    degree: int = 2
    varying: bool = True
    regressor_means: Any = field(default_factory=GLM)
    folds: Any = 5
    density: str | None = None
    meat: str | None = None
    diagnostics: bool = False
    level: float = 0.95

    def __post_init__(self) -> None:
        check_local_options(self)
        options = vars(self)
        options["regressors"] = as_names("regressors", self.regressors)
        if isinstance(self.regressor_means, str | list | tuple):
            options["regressor_means"] = as_names("regressor_means", self.regressor_means)
        else:
            as_learner(self.regressor_means)
        if self.theta is not None:
            options["theta"] = tuple(finite_numbers("theta", self.theta).ravel().tolist())
        for name in ("shape", "density"):
            if not isinstance(options[name], str | None):
                raise UsageError(f"{name} is a column's name or 'oracle', not {options[name]!r}.")
        check_number("quantile", self.quantile, 0, 1, "()")
        check_count("degree", self.degree, 0, 10)
        check_choice("varying", self.varying, (True, False))
        check_choice("solve", self.solve, ("one_step", "root"))
        check_choice("meat", self.meat, ("analytic", "jackknife", None))
        if self.meat is not None and self.density is None:
            raise UsageError(NO_DENSITY)
        if self.meat == "jackknife" and self.weighting.jackknife == "none":
            raise UsageError("meat='jackknife' needs a jackknife, but the weighting has none.")
        if self.weighting.two_scale:
            raise UsageError(
                "Quantile regression cannot take two_scale: some weights are negative."
            )

    def __call__(self, data: Any, rng: Generator | None = None) -> list[Estimate]:
        data = as_sample(data, rng)
        supplied = self.regressor_means if isinstance(self.regressor_means, tuple) else ()
        inputs = [*(self.regressors or ()), *supplied, self.shape, self.density, self.folds]
        data = set_aside(data, inputs)
        space, localiser, points = prepare(data, self.covariates, self.points, self.weighting)
        regressors = _regressors(data, self.regressors or (data.roles.treatment,))
        d = np.column_stack(list(regressors.values()))
        theta, density = self._theta(d.shape[1]), self._density(data)
        v = d - self._means(data, regressors)
        for name, left, whole in zip(regressors, v.T, d.T, strict=True):
            if np.abs(left).max() <= 1e-10 * np.abs(whole).max():
                raise NotEstimable(f"the controls determine the regressor '{name}'", "data")
        moment = QuantileMoment(
            list(regressors),
            data.outcome - self._shape(data, d, space),
            d,
            v,
            self.quantile,
            theta,
            density,
            self.meat or "analytic",
        )
        return LocalFit(space, localiser, points, moment, self.level).results(self.diagnostics)

    def _theta(self, count: int) -> np.ndarray | str:
        if self.theta is None:
            return self.solve
        if len(self.theta) not in (1, count):
            raise UsageError(f"theta has {len(self.theta)} values for {count} regressors.")
        return np.resize(self.theta, count)

    def _density(self, data: Sample) -> np.ndarray | str | None:
        if self.density is None and self.theta is None:
            warnings.warn(NO_DENSITY, stacklevel=3)
        if self.density is None or self.density == "kernel":
            return self.density
        values = _given(data, "density", self.density)
        refuse(self.density, values, values <= 0, "must hold positive densities")
        return values

    def _shape(self, data: Sample, d: np.ndarray, space: Space) -> np.ndarray:
        if self.shape is not None:
            return _given(data, "shape", self.shape)
        options = (self.regressors, space.covariates, self.quantile, self.degree, self.varying)
        key = ("quantile shape", *options, self.folds)
        return data.shared(key, lambda: self._fitted_shape(data, d, space))

    def _fitted_shape(self, data: Sample, d: np.ndarray, space: Space) -> np.ndarray:
        """The controls' part of a quantile regression on regressors and controls."""
        controls = data.matrix(data.covariates)
        controls = controls - controls.mean(axis=0)  # powers of a far-off column are collinear
        powers = [controls**power for power in range(1, self.degree + 1)]
        basis = np.column_stack([np.ones(data.n_rows), *powers])
        slopes = [d * (x - x.mean())[:, None] for x in space.columns] if self.varying else []
        design = np.column_stack([basis, d, *slopes])

        def coefficients(train: Any) -> np.ndarray:
            x, y = design[train], data.outcome[train]
            if len(y) <= x.shape[1]:
                raise NotEstimable(f"{len(y)} rows cannot fit {x.shape[1]} coefficients", "shape")
            return quantile_fit(x, y, np.ones(len(y)), self.quantile).coefficients[: basis.shape[1]]

        if (folds := as_folds(self.folds)) is None:
            return basis @ coefficients(slice(None))
        shape = np.empty(data.n_rows)
        for held in folds.held_out(data):
            shape[held] = basis[held] @ coefficients(~held)
        return shape

    def _means(self, data: Sample, regressors: dict[str, np.ndarray]) -> np.ndarray:
        source = self.regressor_means
        if isinstance(source, tuple):
            means = np.column_stack([_given(data, "regressor_means", name) for name in source])
            if means.shape[1] != len(regressors):
                raise UsageError(
                    f"regressor_means needs {len(regressors)} columns, not {means.shape[1]}."
                )
            return means
        split = data.assign(regressors) if regressors.keys() - data.keys() else data
        folds = as_folds(self.folds)
        if folds is not None and split is not data:  # a derived sample would draw other folds
            split, folds = split.assign({"(fold)": folds.of(data)}), as_folds("(fold)")
        means = np.column_stack(
            [predictions(source, split, name, data.covariates, folds=folds) for name in regressors]
        )
        if not np.isfinite(means).all():
            raise NotEstimable("the learner's predictions are not all finite", "regressor_means")
        return means


def _regressors(data: Sample, names: Sequence[str]) -> dict[str, np.ndarray]:
    """A matrix column D gives the regressors D1, D2, ..."""
    columns = {}
    for name in names:
        values = data.numbers(name)
        if values.ndim == 1:
            columns[name] = values
        else:
            columns |= {f"{name}{j + 1}": column for j, column in enumerate(values.T)}
    return columns


def _given(data: Sample, option: str, name: str) -> np.ndarray:
    """The column `name`, or for an oracle the DGP's hidden column named like the option."""
    if name != ORACLE:
        return data.numbers(name)
    if option not in data.hidden:
        raise NotEstimable(f"an oracle needs the hidden column '{option}', which is missing")
    return data.hidden[option]
