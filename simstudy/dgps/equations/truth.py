"""True values from intervening on the equations, with their Monte Carlo errors.

Each quantity is an array: its value from all the draws, then its value without each batch in
turn. Arithmetic on such arrays carries the jackknife along.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.errors import UsageError
from simstudy.core.links import logit
from simstudy.core.streams import make_key
from simstudy.dgps.equations.means import least_random
from simstudy.dgps.equations.system import System
from simstudy.dgps.equations.variables import Column, Computed, Drawn, World

TREATED = "~treated"
MIN_BATCHES = 100
_BATCH_ROWS = 10_000
_BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class Simulation:
    """Large-sample means over at least `draws` rows, each of about `width` numbers."""

    draws: int
    width: int

    def mean(self, system: System, name: str) -> np.ndarray:
        """The mean of one variable, or of each element of a vector."""
        plan = least_random(system, [name])

        def terms(world: World, rows: int, key: bytes) -> list[Any]:
            system.fill([world], plan.names, rows, key, plan.averaged)
            return [world[name]]

        return self._means(system, set(plan.names) - plan.averaged, terms)[0]

    def effects(self, system: System, treatment: str, outcome: str) -> dict[str, np.ndarray]:
        """The means under each level of a binary treatment, their contrasts, and `treated`."""
        # The treatment's causes are drawn, since they decide who counts among the treated.
        variable = system.variables[treatment]
        is_coin = isinstance(variable, Drawn) and variable.family == "bernoulli"
        causes = system.upstream([treatment])
        plan = least_random(system, [outcome], fixed=[treatment], keep=causes)
        averaged = plan.averaged | {treatment} if is_coin else plan.averaged
        affected = system.downstream([treatment]) - {treatment}
        wanted = causes.union(plan.names)
        before = [name for name in system.variables if name in wanted - affected]
        after = [name for name in plan.names if name in affected]

        def terms(world: World, rows: int, key: bytes) -> list[Any]:
            system.fill([world], before, rows, key, averaged)
            arms = [world | {treatment: np.float64(arm)} for arm in (0, 1)]
            system.fill(arms, after, rows, key, averaged)
            y0, y1 = (arm[outcome] for arm in arms)
            chance, effect = world[treatment], y1 - y0
            return [y1, y0, effect, chance, chance * effect, (1 - chance) * effect]

        ey1, ey0, ate, treated, gain, forgone = self._means(system, wanted - averaged, terms)
        is_risk = min(ey1[0], ey0[0]) > 0 and max(ey1[0], ey0[0]) < 1
        return {
            "ate": ate,
            "att": gain / treated,
            "atc": forgone / (1 - treated),
            "ey1": ey1,
            "ey0": ey0,
            "log_rr": np.log(ey1) - np.log(ey0),
            "log_or": logit(ey1) - logit(ey0) if is_risk else ate * np.nan,
            TREATED: treated,
        }

    def _means(
        self, system: System, names: Collection[str], terms: Callable[..., Sequence[Any]]
    ) -> list[np.ndarray]:
        def batch(world: World, rows: int, number: int) -> list[np.ndarray]:
            values = terms(world, rows, make_key("truth", number))
            if any(np.asarray(value).dtype.kind != "f" for value in values):
                raise UsageError("Text has no mean: a target or an outcome must be a number.")
            return [np.mean(v, axis=-1) if np.ndim(v) else np.asarray(v) for v in values]

        drawn = [name for name in names if not isinstance(system.variables[name], Computed)]
        if all(isinstance(system.variables[name], Column) for name in drawn):
            # Nothing is random but the choice of a row, so one pass over the rows is exact.
            rows = len(next(iter(system.table.values()))) if drawn else 1
            exact = batch(system.params | {name: system.table[name] for name in drawn}, rows, 0)
            return [value[..., None] for value in exact]
        rows = min(-(-self.draws // MIN_BATCHES), _BATCH_ROWS, 1 + _BATCH_CELLS // self.width)
        count = max(MIN_BATCHES, -(-self.draws // rows))
        batches = [batch(dict(system.params), rows, number) for number in range(count)]
        return [_left_out(np.stack(term, axis=-1)) for term in zip(*batches, strict=True)]


def value_and_error(quantity: Any) -> tuple[Any, Any]:
    """A quantity's value and jackknife SE: floats, arrays for a vector, or None if undefined."""
    quantity = np.atleast_1d(quantity)
    value, others = quantity[..., 0], quantity[..., 1:]
    if not np.isfinite(value).all():
        return None, None
    error = np.zeros_like(value)
    if others.size:
        error = np.sqrt((others.shape[-1] - 1) * others.var(axis=-1))
        error = np.where(error > 1e-13 * np.abs(value), error, 0.0)
    # An exact value sheds the rounding of its sums, so that it equals the parameter behind it.
    rounded = np.reshape([float(f"{v:.14g}") for v in value.flat], value.shape)
    value = np.where(error == 0, rounded, value)
    return (value, error) if value.ndim else (float(value), float(error))


def _left_out(batches: np.ndarray) -> np.ndarray:
    mean = batches.mean(axis=-1, keepdims=True)
    return np.concatenate([mean, mean + (mean - batches) / (batches.shape[-1] - 1)], axis=-1)
