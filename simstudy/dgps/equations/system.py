"""Ordered variables: who depends on whom, and their values with and without intervention."""

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.core.columns import is_text
from simstudy.core.errors import UsageError, unknown
from simstudy.core.expressions import Expression
from simstudy.core.streams import generator, make_key
from simstudy.dgps.equations.reading import read_equation
from simstudy.dgps.equations.variables import Column, Computed, Drawn, Variable, World


@dataclass(frozen=True)
class System:
    """`variables` are in causal order. `table` holds the values of those that are a `Column`.

    `example` is one made-up row, which settles every variable's shape and type.
    """

    params: World
    variables: Mapping[str, Variable]
    table: Mapping[str, np.ndarray]
    example: World

    @staticmethod
    def start(params: World, table: Mapping[str, np.ndarray]) -> "System":
        """A system with no equation yet."""
        for name in table:
            _check_unused(name, params)
        example = params | {name: values[:1] for name, values in table.items()}
        return System(params, dict.fromkeys(table, Column()), table, example)

    @property
    def width(self) -> int:
        """How many numbers make a row."""
        return sum(np.size(self.example[name]) for name in self.variables)

    def extended(self, equations: Mapping[str, Any]) -> "System":
        """The system with these equations at its end."""
        variables, example = dict(self.variables), dict(self.example)
        for name, equation in equations.items():
            _check_unused(name, self.params)
            for part, variable in read_equation(name, equation, self.params).items():
                for expression in variable.expressions:
                    self._check(expression, variables, later=equations)
                with np.errstate(all="ignore"):
                    if isinstance(variable, Drawn):
                        variable = variable.sized(example)
                        example[part] = variable.example()
                    else:
                        example[part] = variable.expression.evaluate(example)
                variables[part] = variable
        return replace(self, variables=variables, example=example)

    def upstream(self, names: Iterable[str]) -> set[str]:
        """These variables and all that they depend on."""
        found = set(names)
        for name in reversed(list(self.variables)):
            if name in found:
                found.update(self.variables[name].parents)
        return found & self.variables.keys()

    def downstream(self, names: Iterable[str]) -> set[str]:
        """These variables and all that depend on them."""
        found = set(names)
        for name, variable in self.variables.items():
            if not found.isdisjoint(variable.parents):
                found.add(name)
        return found & self.variables.keys()

    def fill(
        self,
        worlds: Sequence[World],
        names: Iterable[str],
        rows: int,
        key: bytes,
        averaged: Collection[str] = (),
    ) -> None:
        """Add `names`, in causal order, to each world that lacks them.

        Each variable draws from a stream of its own, so a change to one leaves the others' luck
        alone. Those `averaged` take their mean in place of a draw.
        """
        picks = None
        with np.errstate(all="ignore"):
            for name in names:
                if name in worlds[0]:
                    continue
                variable = self.variables[name]
                if isinstance(variable, Computed):
                    values = [variable.expression.evaluate(world) for world in worlds]
                elif isinstance(variable, Column):
                    column = self.table[name]
                    if picks is None:
                        picks = generator(key).integers(len(column), size=rows)
                    values = [column[picks]] * len(worlds)
                elif name in averaged:
                    values = [variable.expected(world) for world in worlds]
                else:
                    values = variable.draw(worlds, rows, generator(make_key(key, name)))
                for world, value in zip(worlds, values, strict=True):
                    world[name] = value

    def _check(
        self, expression: Expression, earlier: Mapping[str, Variable], later: Collection[str]
    ) -> None:
        for name in expression.names:
            if name in earlier or name in self.params:
                continue
            problem = unknown("name", name, [*filter(is_named, earlier), *self.params])
            if name in later:
                problem = f"'{name}' is not defined yet. An equation reads only earlier variables."
            raise UsageError(f"In '{expression.text}': {problem}")
        for node in ast.walk(expression.tree):
            # A mistyped category would be false in every row.
            match node:
                case ast.Compare(ast.Name(name), comparators=[ast.Constant(str() as level)]):
                    levels = self._levels(name, earlier.get(name))
                    if levels is not None and level not in levels:
                        problem = unknown(f"category of '{name}'", level, sorted(set(levels)))
                        raise UsageError(f"In '{expression.text}': {problem}")

    def _levels(self, name: str, variable: Variable | None) -> np.ndarray | None:
        if isinstance(variable, Column):
            return self.table[name] if is_text(self.table[name]) else np.array([], dtype=str)
        return variable.labels if isinstance(variable, Drawn) else None


def _check_unused(name: str, params: World) -> None:
    if name in params:
        raise UsageError(f"'{name}' is both a parameter and a variable. Rename one.")


def is_named(name: str) -> bool:
    """Whether the user named this variable; the others are parts of an equation."""
    return "~" not in name


def full(value: Any, rows: int) -> np.ndarray:
    """A value with one entry for each row."""
    array = np.asarray(value)
    if array.shape[-1:] == (rows,):
        return array
    return np.broadcast_to(array, (*array.shape[:-1], rows)).copy()
