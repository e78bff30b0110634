"""The text of equations as variables, with every mistake named."""

import ast
from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.core.errors import UsageError, unknown
from simstudy.core.expressions import FUNCTIONS, Expression, compiled, syntax
from simstudy.dgps.equations.distributions import DISTRIBUTIONS
from simstudy.dgps.equations.variables import Computed, Drawn, World

MAX_SIZE = 100_000
MAX_CORRELATED = 5_000
_SHAPING = ("size", "correlation", "ar1")


def constants(params: Mapping[str, Any]) -> World:
    """Named parameters as values: numbers, text, and vectors with an axis for the rows."""
    values: World = {}
    for name, value in params.items():
        array = np.asarray(value, dtype=object)
        if isinstance(value, str):
            values[name] = value
        elif array.ndim == 1 and array.size and all(isinstance(v, str) for v in array):
            values[name] = array.astype(str)[:, None]
        elif array.size and all(isinstance(v, int | float | np.number) for v in array.flat):
            values[name] = array.astype(float)[..., None] if array.ndim else np.float64(value)
        else:
            raise UsageError(
                f"The parameter '{name}' must be a number, text or a list of either, not {value!r}."
            )
    return values


def read_equation(name: str, equation: Any, params: World) -> dict[str, Computed | Drawn]:
    """The variable `name`, after one named `name~i` for each distribution called inside it."""
    if not isinstance(equation, str | int | float):
        raise UsageError(
            f"The equation of '{name}' must be text such as normal(0, 1), not {equation!r}."
            " Quote it if it starts with a bracket or stands inside braces."
        )
    text = f"{name}: {equation}"
    tree = syntax(str(equation))
    reader = _Reader(name, text, params)
    drawn = reader.drawn(tree)
    last = drawn or Computed(reader.expression(tree))
    return reader.inner | {name: last}


class _Reader:
    def __init__(self, name: str, text: str, params: World) -> None:
        self.name = name
        self.text = text
        self.params = params
        self.inner: dict[str, Computed | Drawn] = {}

    def expression(self, tree: ast.expr) -> Expression:
        """The expression, with each distribution in it moved to a variable of its own."""
        calls = [tree]
        while calls:  # no recursion: a long sum is a deep tree
            node = calls.pop()
            if drawn := self.drawn(node):
                name = f"{self.name}~{len(self.inner)}"
                self.inner[name] = drawn
                assert isinstance(node, ast.Call)
                node.func, node.args, node.keywords = ast.Name("I"), [ast.Name(name)], []
            else:
                calls += [c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr)][::-1]
        return compiled(tree, self.text)

    def drawn(self, node: ast.expr) -> Drawn | None:
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            return None
        family = node.func.id
        if family in FUNCTIONS:
            return None
        if family not in DISTRIBUTIONS:
            raise self._error(
                unknown("distribution or function", family, [*DISTRIBUTIONS, *FUNCTIONS])
            )
        given = self._arguments(family, node)
        arguments = {}
        for name, (_, default) in DISTRIBUTIONS[family].parameters.items():
            if name not in given and default is None:
                raise self._error(f"{family}() needs its argument '{name}'.")
            arguments[name] = self.expression(given.get(name, ast.Constant(default)))
        fixed = {k: self._constant(k, given[k]) for k in (*_SHAPING, "labels") if k in given}
        size = self._size(fixed)
        labels = np.ravel(fixed["labels"]) if "labels" in fixed else None
        return Drawn(self.text, family, arguments, size, self._factor(fixed, size), labels)

    def _arguments(self, family: str, call: ast.Call) -> dict[str, ast.expr]:
        law = DISTRIBUTIONS[family]
        if len(call.args) > len(law.parameters):
            raise self._error(f"{family}() takes ({', '.join(law.parameters)}), and no more.")
        given = dict(zip(law.parameters, call.args, strict=False))
        options = ["labels"] if law.weights else _SHAPING if law.noise else ["size"]
        for keyword in call.keywords:
            if keyword.arg not in (valid := [*law.parameters, *options]):
                raise self._error(unknown(f"argument of {family}()", keyword.arg, valid))
            if keyword.arg in given:
                raise self._error(f"{family}() is given '{keyword.arg}' twice.")
            given[str(keyword.arg)] = keyword.value
        return given

    def _constant(self, option: str, tree: ast.expr) -> np.ndarray:
        expression = compiled(tree, self.text)
        for name in expression.names:
            if name not in self.params:
                raise self._error(f"{option} is fixed. {unknown('parameter', name, self.params)}")
        value = np.asarray(expression.evaluate(self.params))
        if option != "labels" and value.dtype.kind != "f":
            raise self._error(f"{option} must be a number.")
        return value[..., 0] if value.ndim else value

    def _size(self, fixed: Mapping[str, np.ndarray]) -> int | None:
        if "size" not in fixed:
            return len(fixed["correlation"]) if np.ndim(fixed.get("correlation", 0)) else None
        size = fixed["size"]
        if size.ndim or not 1 <= size <= MAX_SIZE or size % 1:
            raise self._error(f"size must be a whole number from 1 to {MAX_SIZE}, not {size}.")
        return int(size)

    def _factor(self, fixed: Mapping[str, np.ndarray], size: int | None) -> np.ndarray | None:
        asked = [option for option in ("correlation", "ar1") if option in fixed]
        if not asked:
            return None
        if len(asked) > 1:
            raise self._error("give correlation or ar1, not both.")
        if size is None or size > MAX_CORRELATED:
            raise self._error(f"{asked[0]} needs a size, of at most {MAX_CORRELATED}.")
        matrix = fixed[asked[0]]
        if matrix.ndim == 0:
            lags = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
            matrix = matrix ** (lags if "ar1" in fixed else lags > 0)
        elif "ar1" in fixed:
            raise self._error("ar1 must be one number.")
        if not (
            matrix.shape == (size, size)
            and np.allclose(matrix, matrix.T)
            and np.allclose(np.diag(matrix), 1)
        ):
            raise self._error(
                f"correlation must be a number, or a symmetric {size} by {size} matrix with 1 on"
                " its diagonal. Scale the elements with sd."
            )
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise self._error("the correlation matrix is not positive definite.") from None

    def _error(self, problem: str) -> UsageError:
        return UsageError(f"In '{self.text}': {problem}")
