"""A law written as structural equations, on invented covariates or on a real data set's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.columns import frozen_columns, is_text
from simstudy.core.errors import NotEstimable, UsageError, check_number
from simstudy.core.roles import Roles
from simstudy.core.sample import Sample
from simstudy.core.streams import make_key
from simstudy.designs.assignment import randomise
from simstudy.dgps.equations.means import Plan, conditional_mean
from simstudy.dgps.equations.model import Model, build, lost
from simstudy.dgps.equations.system import full, is_named
from simstudy.dgps.equations.targets import true_values
from simstudy.dgps.equations.truth import TREATED
from simstudy.dgps.equations.variables import World

MIN_DRAWS, MAX_DRAWS = 1000, 10**9
_PILOT_ROWS = 1000


@dataclass(frozen=True)
class Equations:
    """Each of `variables` is an expression of earlier ones, `params` and distributions.

    Estimators do not see those `hidden`; `missing` gives the chance that a value is lost.
    `covariates` default to the observed variables that neither treatment nor outcome affects.
    A `design` assigns the treatment in place of its equation. With `data` (a file or a frame) the
    law is a plasmode: each row starts as a row of the data, drawn with replacement.

    A binary treatment brings the usual truths. Each of `interventions` adds the outcome's mean
    with some equations replaced, and each of `targets` the mean of an expression, or a function
    of earlier truths. What has no closed form is simulated in `draws` rows.
    """

    variables: Mapping[str, Any]
    params: Mapping[str, Any] = field(default_factory=dict)
    hidden: Sequence[str] = ()
    missing: Mapping[str, Any] = field(default_factory=dict)
    outcome: str = "Y"
    treatment: str = "A"
    covariates: Sequence[str] | None = None
    design: Any = None
    data: Any = None
    interventions: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    targets: Mapping[str, Any] = field(default_factory=dict)
    draws: int = 1_000_000

    def __post_init__(self) -> None:
        for option in ("variables", "params", "missing", "interventions", "targets"):
            _check_mapping(option, getattr(self, option))
        for name, settings in self.interventions.items():
            _check_mapping(f"interventions.{name}", settings)
        for option in ("hidden", "covariates"):
            if isinstance(names := getattr(self, option), str):
                object.__setattr__(self, option, (names,))
        check_number("draws", self.draws, MIN_DRAWS, MAX_DRAWS)
        if self.data is not None and hasattr(self.data, "columns"):
            object.__setattr__(self, "data", frozen_columns(self.data))
        _ = self._model  # mistakes show now

    @property
    def roles(self) -> Roles:
        return self._model.roles

    def sample(self, n: int, rng: Generator) -> Sample:
        model, key = self._model, rng.bytes(16)
        system, world = model.system, dict(model.system.params)
        system.fill([world], model.before, n, key)
        context: dict[str, Any] = {}
        if model.design is not None:
            seen = {c: full(world[c], n).T for c in self.roles.covariates or () if c in world}
            world[self.treatment], context = randomise(model.design, seen, n, rng)
        hidden = self._treat(world, n, key) if self.treatment in system.variables else {}
        hidden |= {name: full(world[name], n).T for name in model.hidden}
        columns = {name: _finite(name, full(world[name], n)).T for name in model.observed}
        for name in self.missing:
            hidden[name] = columns[name]
            columns[name] = _without(name, columns[name], world[lost(name)])
        return Sample(columns, self.roles, hidden=hidden, context=context)

    def truth(self) -> dict[str, Any]:
        """None where a target is undefined, such as the log ratio of means of unlike sign."""
        return {name: value for name, (value, _) in self._truths.items() if is_named(name)}

    def truth_mcse(self) -> dict[str, Any]:
        """0 where the truth is exact."""
        return {k: se for k, (_, se) in self._truths.items() if is_named(k) and se is not None}

    def treated_fraction(self) -> float:
        if TREATED not in self._truths:
            raise NotEstimable("the equations give no chance of a binary treatment")
        return float(self._truths[TREATED][0])

    def propensity(self, data: Sample) -> np.ndarray:
        if not self._is_binary or not self._has_chance:
            raise NotEstimable("the equations give no chance of a binary treatment")
        return self._regression(self.treatment, data)

    def outcome_regression(self, data: Sample) -> np.ndarray:
        return self._regression(self.outcome, data)

    @cached_property
    def _model(self) -> Model:
        return build(self)

    @cached_property
    def _truths(self) -> dict[str, tuple[Any, Any]]:
        return true_values(self, self._model, self._is_binary, self._has_chance)

    @property
    def _has_chance(self) -> bool:
        """A design that states no share may treat anyone."""
        return self._model.design is None or hasattr(self._model.design, "share")

    @cached_property
    def _is_binary(self) -> bool:
        """Judged on a pilot sample, which also shows a parameter that leaves its range."""
        system = self._model.system
        world = dict(system.params)
        system.fill([world], system.variables, _PILOT_ROWS, make_key("pilot"))
        if self.treatment not in system.variables:
            return False
        values = system.table.get(self.treatment, world[self.treatment])
        return _is_zero_or_one(np.asarray(values))

    @cached_property
    def _regressions(self) -> dict[str, Plan | None]:
        system, given = self._model.system, [*(self.roles.covariates or ())]
        return {
            name: conditional_mean(system, name, known)
            for name, known in ((self.treatment, given), (self.outcome, [*given, self.treatment]))
            if name in system.variables
        }

    def _regression(self, name: str, data: Sample) -> np.ndarray:
        plan, system = self._regressions.get(name), self._model.system
        if plan is None:
            raise NotEstimable(f"the equations give no formula for the true regression of '{name}'")
        world = dict(system.params)
        for given in plan.reads:
            world[given] = data[given] if is_text(data[given]) else data.numbers(given).T
        system.fill([world], plan.names, data.n_rows, b"", plan.averaged)
        mean = full(world[name], data.n_rows).T
        if not np.isfinite(mean).all():
            raise NotEstimable(f"'{name}' has no mean")
        return mean

    def _treat(self, world: World, n: int, key: bytes) -> dict[str, np.ndarray]:
        """Add the treatment and what it affects to `world`; return the potential outcomes."""
        system, affected = self._model.system, self._model.affected
        system.fill([world], [self.treatment], n, key)
        received = np.asarray(world[self.treatment])
        if not self._is_binary or not _is_zero_or_one(received):
            system.fill([world], affected, n, key)
            return {}
        arms = [world | {self.treatment: np.float64(arm)} for arm in (0, 1)]
        system.fill(arms, affected, n, key)
        treated = received == 1
        for name in affected:
            if is_named(name) or name in map(lost, self.missing):
                world[name] = np.where(treated, arms[1][name], arms[0][name])
        if self.outcome not in system.variables:
            return {}
        return {f"{self.outcome}{a}": full(arms[a][self.outcome], n).T for a in (0, 1)}


def _check_mapping(option: str, value: Any) -> None:
    if not isinstance(value, Mapping):
        raise UsageError(f"`{option}` must be a mapping of `name: value`, not {value!r}.")
    for name, entry in value.items():
        if not isinstance(name, str):
            raise UsageError(f"In `{option}`, YAML reads a name as {name!r}. Put it in quotes.")
        if entry is None:
            raise UsageError(
                f"In `{option}`, '{name}' has no value. Inside braces, quote text that has commas."
            )


def _is_zero_or_one(values: np.ndarray) -> bool:
    return values.ndim < 2 and not is_text(values) and bool(((values == 0) | (values == 1)).all())


def _finite(name: str, values: np.ndarray) -> np.ndarray:
    if not is_text(values) and not (finite := np.isfinite(values)).all():
        raise UsageError(f"The equation of '{name}' gives {values[~finite].flat[0]} in some rows.")
    return values


def _without(name: str, values: np.ndarray, is_lost: np.ndarray) -> np.ndarray:
    """A vector is lost whole under one chance, and element by element under a vector of them."""
    if is_lost.ndim > 1 and is_lost.shape != values.T.shape:
        raise UsageError(f"The chances that '{name}' is missing do not match its length.")
    return np.where(is_lost == 1, None if is_text(values) else np.nan, values.T).T  # type: ignore[arg-type]
