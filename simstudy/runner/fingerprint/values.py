"""The digest of one value, and the named things that it refers to."""

import copyreg
import dataclasses
import dis
import inspect
import os
import random
import sys
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from hashlib import blake2b
from importlib.util import resolve_name
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.streams import array_key

_PLAIN = (type(None), bool, int, float, complex, bytes, type(...))
_DATA = (".csv", ".tsv", ".parquet", ".feather", ".npy", ".npz", ".pkl", ".xlsx", ".dta", ".rds")
_REFLECTION = {"globals", "eval", "exec", "modules", "import_module", "__import__"}
_METHODS = (FunctionType, staticmethod, classmethod, property)


class Part(NamedTuple):
    """A `global` (module:name), user's `module`, `library`, `simstudy` module or `file`."""

    kind: str
    name: str


class Walk:
    """Reads code as it is loaded, so comments, moved lines and neighbours play no part.

    `files` says whether any text that names a file stands for its contents, as in options; in
    code, only the names of data files do.
    """

    def __init__(self, is_users: Callable[[str], bool], files: bool = False) -> None:
        self.parts: set[Part] = set()
        self.unreadable: list[str] = []
        self.packages: set[str] = set()  # that the value's functions and classes come from
        self._is_users, self._files = is_users, files
        self._hash = blake2b(digest_size=8)
        self._open: list[int] = []

    def digest(self, value: Any) -> str:
        outer, self._hash = self._hash, blake2b(digest_size=8)
        try:
            self._feed(value)
        except RecursionError:
            self.unreadable.append("a deeply nested value")
        result, self._hash = self._hash.hexdigest(), outer
        return result

    def _write(self, text: str) -> None:
        self._hash.update(text.encode(errors="backslashreplace") + b"\0")

    def _feed(self, value: Any) -> None:
        if type(value) in _PLAIN:
            self._write(repr(value))
        elif type(value) is str or isinstance(value, PurePath):
            self._write(repr(value))
            self._file(str(value))
        elif id(value) in self._open:
            self._write(f"cycle {self._open[::-1].index(id(value))}")
        else:
            self._open.append(id(value))
            try:
                self._write(type(value).__name__)
                self._note_name(value)
                for piece in self._pieces(value):
                    self._feed(piece)
                self._write("end")
            finally:
                self._open.pop()

    def _note_name(self, value: Any) -> None:
        """A function or class travels by its name, so a worker must check what it finds there."""
        module = getattr(value, "__module__", None) if callable(value) else None
        name = getattr(value, "__qualname__", None) if isinstance(module, str) else None
        if isinstance(name, str) and module in sys.modules:
            path = name.split(".")
            found: Any = sys.modules[module]
            for step in path:
                found = getattr(found, step, None)
            if found is value and self._is_users(module.split(".")[0]):
                self.parts.add(Part("global", f"{module}:{path[0]}"))

    def _file(self, text: str) -> None:
        is_named = self._files or text.lower().endswith(_DATA)
        is_dataset = text.lower().rstrip("/").endswith(_DATA)
        if is_named and (os.path.isfile(text) or (is_dataset and os.path.isdir(text))):
            self.parts.add(Part("file", text))

    def _pieces(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return value
        if kind in (dict, MappingProxyType):
            return [piece for pair in value.items() for piece in pair]
        if kind in (set, frozenset):
            return sorted(map(self.digest, value))
        if kind is np.ndarray:
            return [value.tolist() if value.dtype.kind in "OT" else array_key(value)]
        if isinstance(value, ModuleType):
            self._module(value.__name__)
            return [value.__name__]
        if kind is CodeType:
            signature = value.co_varnames, value.co_argcount, value.co_kwonlyargcount
            code = value.co_code, value.co_exceptiontable
            return [code, value.co_names, signature, self._apart(value.co_consts)]
        if kind is FunctionType:
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        return self._object(value)

    def _apart(self, value: Any) -> str:
        """The digest of something in code, where a file's name may be that of a log."""
        files, self._files = self._files, False
        result = self.digest(value)
        self._files = files
        return result

    def _module(self, name: str) -> None:
        if self._origin(name):
            self.parts.add(Part("module", name))

    def _origin(self, module: str | None) -> bool:
        """Whether a module is the user's. If not, the part that stands for it is noted."""
        package = (module or "__main__").split(".")[0]
        self.packages.add(package)
        if package == "simstudy":
            self.parts.add(Part("simstudy", str(module)))
        elif self._is_users(package):
            return True
        else:
            self.parts.add(Part("library", package))
        return False

    def _function(self, function: FunctionType) -> list[Any]:
        space, code = function.__globals__, function.__code__
        module = space.get("__name__")
        cells = [_contents(cell) for cell in function.__closure__ or ()]
        if module and not self._origin(module):
            return [module, code.co_qualname, cells]
        # Code made by `exec` or unpickled has globals of its own, which no other process can name.
        is_named = getattr(sys.modules.get(module or ""), "__dict__", None) is space
        unnamed = []
        for name in sorted(self._globals_used(code, space)):
            if is_named:
                self.parts.add(Part("global", f"{module}:{name}"))
            else:
                unnamed.append(space[name])
        defaults = function.__defaults__, function.__kwdefaults__
        return [code, defaults, cells, vars(function), unnamed]

    def _globals_used(self, code: CodeType, space: dict[str, Any]) -> set[str]:
        names: set[str] = set()
        for inner in _nested(code):
            steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
            for position, step in enumerate(steps):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    names.add(step.argval)
                elif step.opname == "IMPORT_NAME":
                    level, members = steps[position - 2].argval, steps[position - 1].argval
                    module = resolve_name("." * level + step.argval, space.get("__package__"))
                    self._module(module)
                    if self._is_users(module.split(".")[0]):
                        for member in members or ():
                            self._module(f"{module}.{member}")
            if _REFLECTION & set(inner.co_names):
                self._reflection(inner, space, names)
        return {name for name in names & space.keys() if name != "__file__"}

    def _reflection(self, code: CodeType, space: dict[str, Any], names: set[str]) -> None:
        """Code that looks things up by name may reach anything in its module."""
        if {"import_module", "__import__"} & set(code.co_names):
            self.unreadable.append(f"the module that {code.co_name} imports by name")
        names |= {name for name in space if not name.startswith("__")}

    def _class(self, cls: type) -> list[Any]:
        if not self._origin(cls.__module__):
            return [cls.__module__, cls.__qualname__]
        members = {
            name: member
            for name, member in sorted(vars(cls).items())
            if name != "_abc_impl" and (not name.startswith("__") or isinstance(member, _METHODS))
        }
        members.pop("__annotate_func__", None)
        return [cls.__qualname__, cls.__bases__, members, _constructor_defaults(cls)]

    def _object(self, value: Any) -> list[Any]:
        kind = type(value)
        if any(value is shared for shared in ambient()):
            return [kind]
        if kind in (staticmethod, classmethod, MethodType):
            return [value.__func__, getattr(value, "__self__", None)]
        if kind is property:
            return [value.fget, value.fset]
        if kind is cached_property:
            return [value.func]
        if kind is partial:
            return [value.func, value.args, dict(sorted(value.keywords.items()))]
        state = getattr(value, "__dict__", {})
        if not self._origin(kind.__module__):
            for wrapped in ("py_func", "__wrapped__"):  # numba's and functools' decorators
                if wrapped in state:
                    return [kind, state[wrapped]]
        if dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:  # type: ignore[union-attr]
            return [kind, [getattr(value, f.name) for f in dataclasses.fields(value) if f.init]]
        return self._reduced(value)

    def _reduced(self, value: Any) -> list[Any]:
        kind = type(value)
        try:
            reducer = copyreg.dispatch_table.get(kind)
            reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            self.unreadable.append(f"a {kind.__name__}")
            return [kind]
        if isinstance(reduced, str):
            self._module(getattr(value, "__module__", None) or kind.__module__)
            return [reduced]
        pieces = [list(piece) if isinstance(piece, Iterator) else piece for piece in reduced]
        if len(pieces) > 2 and type(pieces[2]) is dict:
            pieces[2] = {
                name: member
                for name, member in pieces[2].items()
                if not isinstance(getattr(kind, str(name), None), cached_property)
            }
        return pieces


def ambient() -> tuple[Any, ...]:
    """Objects that each process has its own of: the global generators, streams and environment."""
    return np.random.mtrand._rand, vars(random)["_inst"], sys.stdout, sys.stderr, os.environ


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _constructor_defaults(cls: type) -> list[Any]:
    """For classes whose defaults live outside their methods, as pydantic's do."""
    signature = getattr(cls, "__signature__", None)
    if not isinstance(signature, inspect.Signature):
        return []
    return [parameter.default for parameter in signature.parameters.values()]
