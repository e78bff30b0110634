"""Arithmetic on columns, as statisticians type it: `expit(1 + 2*W - abs(W)^0.5)`."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

from simstudy.core.errors import UnknownColumn, UsageError, unknown
from simstudy.core.links import expit, logit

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
    "I": lambda value: value,
}
CONSTANTS = {"pi": np.pi}

_TOKEN = re.compile(r"""`[^`]+`|"[^"]*"|'[^']*'|\^|&&?|\|\|?|!(?!=)""")
_OPERATORS = {"^": "**", "&": " and ", "|": " or ", "!": " not "}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv, ast.MatMult)
_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_SCOPE = {
    "__builtins__": {},
    **{f"f_{name}": function for name, function in FUNCTIONS.items()},
    "number": lambda value: np.asarray(value, dtype=np.float64),
    "both": np.logical_and,
    "either": np.logical_or,
    "negate": np.logical_not,
    "element": lambda value, index: np.asarray(value)[..., index],
}


@dataclass(frozen=True)
class Expression:
    """A parsed expression. `names` are the columns or parameters that it reads."""

    text: str
    names: tuple[str, ...]
    code: CodeType

    def __call__(self, values: Mapping[str, Any]) -> Any:
        scope = {}
        for position, name in enumerate(self.names):
            if name not in values and name not in CONSTANTS:
                raise UnknownColumn(f"In '{self.text}': {unknown('name', name, values)}")
            value = np.asarray(values[name] if name in values else CONSTANTS[name])
            scope[f"v{position}"] = value.astype(float) if value.dtype.kind in "biu" else value
        return eval(self.code, _SCOPE, scope)  # only what _Translator builds is evaluated

    def __reduce__(self) -> tuple:
        return parse, (self.text,)


@cache
def parse(text: str) -> Expression:
    """`^` is a power; `&`, `|` and `!` bind as in R; backticks quote a name; truth counts as 1."""
    quoted: dict[str, str] = {}

    def pythonic(token: re.Match[str]) -> str:
        if token[0][0] == "`":
            alias = f"_quoted{len(quoted)}"
            quoted[alias] = token[0][1:-1]
            return alias
        return _OPERATORS.get(token[0][0], token[0])

    try:
        tree = ast.parse(" ".join(_TOKEN.sub(pythonic, text).splitlines()).strip(), mode="eval")
    except SyntaxError as error:
        raise UsageError(f"Cannot read the expression '{text}': {error.msg}.") from None
    translator = _Translator(text, quoted)
    source = translator.source(tree.body)
    return Expression(text, tuple(translator.names), compile(source, "<expression>", "eval"))


class _Translator:
    """Rewrites the allowed syntax as numpy code, and refuses the rest."""

    def __init__(self, text: str, quoted: Mapping[str, str]) -> None:
        self.text = text
        self.quoted = quoted
        self.names: dict[str, int] = {}

    def source(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=str()):
                return repr(node.value)
            case ast.Constant(value=int() | float() as value):
                return repr(float(value))
            case ast.Name() | ast.Attribute():
                return f"v{self.names.setdefault(self._name(node), len(self.names))}"
            case ast.List(elts=items):
                return f"number([{', '.join(map(self.source, items))}])"
            case ast.BinOp(op=op) if isinstance(op, _ARITHMETIC):
                symbol = ast.unparse(ast.BinOp(ast.Name("a"), op, ast.Name("b")))[1:-1]
                return f"({self.source(node.left)}{symbol}{self.source(node.right)})"
            case ast.UnaryOp(op=ast.Not()):
                return f"number(negate({self.source(node.operand)}))"
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op):
                return f"({'-' if isinstance(op, ast.USub) else '+'}{self.source(node.operand)})"
            case ast.BoolOp(op=op, values=operands):
                join = "both" if isinstance(op, ast.And) else "either"
                return self._joined(join, [self.source(operand) for operand in operands])
            case ast.Compare(ops=ops) if all(isinstance(op, _COMPARISONS) for op in ops):
                sides = [ast.Name(self.source(side)) for side in (node.left, *node.comparators)]
                pairs = zip(sides, ops, sides[1:], strict=False)
                return self._joined(
                    "both", [ast.unparse(ast.Compare(a, [o], [b])) for a, o, b in pairs]
                )
            case ast.Subscript(slice=ast.Constant(value=int() as index)):
                return f"element({self.source(node.value)}, {index})"
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._call(name, node.args)
        raise self._refusal(node)

    def _call(self, name: str, arguments: list[ast.expr]) -> str:
        if name not in FUNCTIONS:
            raise UsageError(f"In '{self.text}': {unknown('function', name, FUNCTIONS)}")
        # numpy would take one argument too many as the array to write to.
        needed = getattr(FUNCTIONS[name], "nin", 3 if name in ("clip", "ifelse", "where") else 1)
        if len(arguments) != needed:
            raise UsageError(f"In '{self.text}': {name}() takes {needed} argument(s).")
        return f"f_{name}({', '.join(map(self.source, arguments))})"

    def _name(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name):
            return self.quoted.get(node.id, node.id)
        if isinstance(node, ast.Attribute):  # R's names hold dots
            return f"{self._name(node.value)}.{node.attr}"
        raise self._refusal(node)

    def _refusal(self, node: ast.expr) -> UsageError:
        return UsageError(f"In '{self.text}': '{ast.unparse(node)}' is not allowed here.")

    @staticmethod
    def _joined(join: str, parts: list[str]) -> str:
        result = parts[0]
        for part in parts[1:]:
            result = f"{join}({result}, {part})"
        return f"number({result})"
