"""The nodes of a system. Values are floats or text, with rows on the last axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import UsageError
from simstudy.core.expressions import Expression, parse
from simstudy.dgps.equations.distributions import DISTRIBUTIONS, Distribution

World = dict[str, Any]


@dataclass(frozen=True)
class Column:
    """A column of the file that a plasmode resamples."""

    parents: tuple[str, ...] = ()


@dataclass(frozen=True)
class Computed:
    """A function of earlier variables."""

    expression: Expression

    @property
    def parents(self) -> tuple[str, ...]:
        return self.expression.names

    @property
    def expressions(self) -> list[Expression]:
        return [self.expression]


@dataclass(frozen=True)
class Drawn:
    """One call of a distribution. `factor` is the Cholesky factor of a vector's correlation."""

    text: str
    family: str
    arguments: Mapping[str, Expression]
    size: int | None = None
    factor: np.ndarray | None = None
    labels: np.ndarray | None = None

    @property
    def distribution(self) -> Distribution:
        return DISTRIBUTIONS[self.family]

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(name for argument in self.arguments.values() for name in argument.names)

    @property
    def expressions(self) -> list[Expression]:
        return list(self.arguments.values())

    @property
    def mean(self) -> Expression | None:
        """The mean, as an expression of the distribution's parameters."""
        return parse(self.distribution.mean) if self.distribution.mean else None

    def sized(self, example: World) -> "Drawn":
        """The variable with the size that its arguments imply in an `example` row."""
        setting = [self._argument(name, example) for name in self.arguments]
        if any(value.ndim > 2 for value in setting):
            raise UsageError(f"In '{self.text}': only correlation may be a matrix.")
        sizes = {len(value) for value in setting if value.ndim == 2}
        if self.distribution.weights:
            if not sizes or (self.labels is not None and sizes != {len(self.labels)}):
                raise UsageError(
                    f"In '{self.text}': p must be a list, such as [0.2, 0.8], as long as labels."
                )
            return self
        sizes |= {self.size} if self.size else set()
        if len(sizes) > 1:
            raise UsageError(f"In '{self.text}': vectors of lengths {sorted(sizes)} do not match.")
        return replace(self, size=next(iter(sizes), None))

    def example(self) -> np.ndarray:
        """One row of the right shape and type."""
        if self.labels is not None:
            return self.labels[:1]
        return np.ones(1 if self.size is None else (self.size, 1))

    def expected(self, world: World) -> Any:
        """The mean given its parents. Only the arguments that the mean needs are read."""
        mean = self.mean
        assert mean is not None
        value = mean.evaluate({name: self._argument(name, world) for name in mean.names})
        return value if self.size is None else value * np.ones((self.size, 1))

    def draw(self, worlds: Sequence[World], rows: int, rng: Generator) -> list[np.ndarray]:
        """A value in each world. A row gets the same luck in all, as far as the family allows."""
        settings = [[self._argument(name, w, rows) for name in self.arguments] for w in worlds]
        law = self.distribution
        shape = (rows,) if self.size is None else (self.size, rows)
        try:
            if law.noise:
                noise = self._noise(shape, rng)
                values = [law.draw(noise, *setting) for setting in settings]
            else:
                # Restarting the stream would hand one row's luck to another row.
                values = [law.draw(rng, shape, *setting) for setting in settings]
                for place, setting in enumerate(settings[1:], 1):
                    pairs = zip(settings[0], setting, strict=True)
                    same = np.all(np.broadcast_arrays(*(a == b for a, b in pairs)), axis=0)
                    values[place] = np.where(same, values[0], values[place])
        except ValueError as error:
            raise UsageError(f"In '{self.text}': {error}.") from None
        if self.labels is None:
            return [value.astype(np.float64, copy=False) for value in values]
        return [self.labels[value] for value in values]

    def _argument(self, name: str, world: World, rows: int = 0) -> np.ndarray:
        """An argument's value; it is checked if `rows` are to be drawn with it."""
        value = np.asarray(self.arguments[name].evaluate(world))
        (wording, holds), _ = self.distribution.parameters[name]
        if value.dtype.kind != "f":
            raise UsageError(f"In '{self.text}': {self.family}'s {name} must be a number.")
        if rows and not (fine := holds(value)).all():
            raise UsageError(
                f"In '{self.text}': {self.family}'s {name} must be {wording},"
                f" but takes the value {value[~fine].flat[0]:.6g}."
            )
        return value

    def _noise(self, shape: tuple[int, ...], rng: Generator) -> np.ndarray:
        is_normal = self.distribution.noise == "normal"
        if self.factor is None:
            return rng.standard_normal(shape) if is_normal else rng.random(shape)
        normal = self.factor @ rng.standard_normal(shape)
        if is_normal:
            return normal
        from scipy.special import ndtr

        return ndtr(normal)


Variable = Column | Computed | Drawn
