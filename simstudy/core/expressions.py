"""Arithmetic on columns, as statisticians type it: `expit(1 + 2*W - abs(W)^0.5)`."""

import ast
import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from simstudy.core.errors import UnknownColumn, UsageError, unknown
from simstudy.core.links import expit, logit


def _vector(value: Any) -> np.ndarray:
    if np.ndim(value) != 2:
        raise ValueError("indexing, sum() and @ need a vector, not one number for each row")
    return value


def _dot(left: Any, right: Any) -> np.ndarray:
    if len(_vector(left)) != len(_vector(right)):
        raise ValueError(f"@ needs vectors of one length, not {len(left)} and {len(right)}")
    if right.shape[1] == 1:
        return right[:, 0] @ left
    return left[:, 0] @ right if left.shape[1] == 1 else np.einsum("ij,ij->j", left, right)


def _element(value: Any, index: int | slice) -> np.ndarray:
    size = len(_vector(value))
    last = index if isinstance(index, int) else (index.stop or 1) - 1
    if not -size <= last < size:
        raise ValueError(f"a vector of {size} has the elements 0 to {size - 1}")
    return value[index]


_NUMPY = "abs sqrt exp log log2 log10 log1p expm1 sin cos tan tanh sign floor ceil minimum maximum"
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in _NUMPY.split()},
    "clip": np.clip,
    "expit": expit,
    "plogis": expit,
    "logit": logit,
    "qlogis": logit,
    "min": np.minimum,
    "max": np.maximum,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "ifelse": np.where,
    "where": np.where,
    "sum": lambda value: _vector(value).sum(axis=0),
    "I": lambda value: value,
}
CONSTANTS = {"pi": np.pi}

_KEYWORDS = "|".join(sorted(set(keyword.kwlist) - {"and", "or", "not", "if", "True", "False"}))
_NAME = rf"`[^`]+`|(?<![\w.])(?:[^\W\d]\w*\.[\w.]*|(?:{_KEYWORDS})\b)"  # R's names hold dots
_TOKEN = re.compile(rf"""{_NAME}|"[^"]*"|'[^']*'|\^|&&?|\|\|?|!(?!=)""")
_OPERATORS = {"^": "**", "&": " and ", "|": " or ", "!": " not "}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv)
_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_SCOPE = {
    "__builtins__": {"__import__": __import__},  # numpy's C code imports through its caller's
    **{f"f_{name}": function for name, function in FUNCTIONS.items()},
    "number": lambda value: np.asarray(value, dtype=np.float64),
    "both": np.logical_and,
    "either": np.logical_or,
    "negate": np.logical_not,
    "stack": lambda *items: np.stack(np.broadcast_arrays(*map(np.atleast_1d, items))),
    "dot": _dot,
    "element": _element,
    "slice": slice,
}


@dataclass(frozen=True)
class Expression:
    """A parsed expression. `names` are the columns or parameters that it reads."""

    text: str
    tree: ast.expr
    names: tuple[str, ...]
    code: CodeType

    def __call__(self, columns: Mapping[str, Any]) -> Any:
        """The value at each row. A matrix column is a vector in each row."""
        values = {}
        for name in self.names:
            if name not in columns and name not in CONSTANTS:
                raise UnknownColumn(f"In '{self.text}': {unknown('name', name, columns)}")
            value = np.asarray(columns[name] if name in columns else CONSTANTS[name]).T
            values[name] = value.astype(float) if value.dtype.kind in "biu" else value
        return np.asarray(self.evaluate(values)).T

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The same on floats with rows on the last axis, where vectors broadcast as they should."""
        scope = {f"v{place}": values[name] for place, name in enumerate(self.names)}
        try:
            return eval(self.code, _SCOPE, scope)  # only what _Translator builds is evaluated
        except TypeError:
            raise UsageError(
                f"In '{self.text}': text can only be compared, with == or !=."
            ) from None
        except (ArithmeticError, ValueError) as error:
            raise UsageError(f"In '{self.text}': {error}.") from None

    def __reduce__(self) -> tuple:
        return compiled, (self.tree, self.text)


@cache
def parse(text: str) -> Expression:
    """`^` is a power; `&`, `|` and `!` bind as in R; backticks quote a name; truth counts as 1."""
    return compiled(syntax(text), text)


def syntax(text: str) -> ast.expr:
    """The text as a Python tree, in which a name may hold any character."""
    quoted: dict[str, str] = {}

    def pythonic(token: re.Match[str]) -> str:
        if token[0][0] in "\"'":
            return token[0]
        if token[0][0] in _OPERATORS:
            return _OPERATORS[token[0][0]]
        alias = f"_quoted{len(quoted)}"
        quoted[alias] = token[0].strip("`")
        return alias

    try:
        tree = ast.parse(" ".join(_TOKEN.sub(pythonic, text).splitlines()).strip(), mode="eval")
    except SyntaxError as error:
        raise UsageError(f"Cannot read the expression '{text}': {error.msg}.") from None
    except (RecursionError, MemoryError):
        raise _too_long(text) from None
    for node in ast.walk(tree):
        for field in ("id", "arg"):
            if getattr(node, field, None) in quoted:
                setattr(node, field, quoted[getattr(node, field)])
    return tree.body


def compiled(tree: ast.expr, text: str) -> Expression:
    """An expression from a tree that `syntax` gave, or a part of one. Errors quote `text`."""
    translator = _Translator(text)
    try:
        body = ast.fix_missing_locations(ast.Expression(translator.code(tree)))
        code = compile(body, "<expression>", "eval")
    except RecursionError:
        raise _too_long(text) from None
    return Expression(text, tree, tuple(translator.names), code)


def _too_long(text: str) -> UsageError:
    return UsageError(f"The expression '{text[:40]}...' has too many terms: split it, or use @.")


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


class _Translator:
    """Rewrites the allowed syntax as numpy code, and refuses the rest."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: dict[str, int] = {}

    def code(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant(value=str() as value):
                return ast.Constant(value)
            case ast.Constant(value=int() | float() as value):
                return ast.Constant(float(value))
            case ast.Name(id=name):
                return ast.Name(f"v{self.names.setdefault(name, len(self.names))}", ast.Load())
            case ast.List(elts=[_, *_] as items):
                return _call("stack", *map(self.code, items))
            case ast.BinOp(op=ast.MatMult()):
                return _call("dot", self.code(node.left), self.code(node.right))
            case ast.BinOp(op=op) if isinstance(op, _ARITHMETIC):
                return ast.BinOp(self.code(node.left), op, self.code(node.right))
            case ast.UnaryOp(op=ast.Not()):
                return _call("number", _call("negate", self.code(node.operand)))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op):
                return ast.UnaryOp(op, self.code(node.operand))
            case ast.BoolOp(op=op, values=operands):
                join = "both" if isinstance(op, ast.And) else "either"
                return self._joined(join, [self.code(operand) for operand in operands])
            case ast.Compare(ops=ops) if all(isinstance(op, _COMPARISONS) for op in ops):
                sides = [self.code(side) for side in (node.left, *node.comparators)]
                pairs = zip(sides, ops, sides[1:], strict=False)
                return self._joined("both", [ast.Compare(a, [o], [b]) for a, o, b in pairs])
            case ast.Subscript(slice=ast.Slice(lower=lower, upper=upper, step=None)):
                ends = [self._whole(end) if end else ast.Constant(None) for end in (lower, upper)]
                return _call("element", self.code(node.value), _call("slice", *ends))
            case ast.Subscript():
                return _call("element", self.code(node.value), self._whole(node.slice))
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._function(name, node.args)
        raise self._refusal(node)

    def _function(self, name: str, arguments: list[ast.expr]) -> ast.expr:
        if name not in FUNCTIONS:
            raise UsageError(f"In '{self.text}': {unknown('function', name, FUNCTIONS)}")
        # numpy would take one argument too many as the array to write to.
        needed = getattr(FUNCTIONS[name], "nin", 3 if name in ("clip", "ifelse", "where") else 1)
        if len(arguments) != needed:
            raise UsageError(f"In '{self.text}': {name}() takes {needed} argument(s).")
        return _call(f"f_{name}", *map(self.code, arguments))

    def _whole(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return ast.Constant(node.value)
        raise UsageError(f"In '{self.text}': an index is a whole number, counted from 0.")

    def _refusal(self, node: ast.expr) -> UsageError:
        return UsageError(f"In '{self.text}': '{ast.unparse(node)}' is not allowed here.")

    @staticmethod
    def _joined(join: str, parts: list[ast.expr]) -> ast.expr:
        result = parts[0]
        for part in parts[1:]:
            result = _call(join, result, part)
        return _call("number", result)
