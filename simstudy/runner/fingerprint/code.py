"""Follows a component's references to all the code and data that it depends on."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from simstudy.core.errors import UsageError
from simstudy.runner.fingerprint import origins
from simstudy.runner.fingerprint.values import Part, Walk


class CodeDiffers(UsageError):
    """A worker's code, libraries or files are not those that the study was planned with."""


@dataclass(frozen=True)
class Fingerprint:
    """Digests of a value itself, of each part that it reaches and of all those together."""

    own: str
    code: str
    parts: Mapping[Part, str]
    unreadable: tuple[str, ...]
    is_built_in: bool = False  # it holds no code but this package's


@dataclass
class Fingerprinter:
    """Reads each part once. `users` fixes which packages count as the user's own."""

    users: frozenset[str] | None = None
    digests: dict[Part, str] = field(default_factory=dict)
    _links: dict[Part, tuple[Iterable[Part], list[str]]] = field(default_factory=dict)
    _reached: dict[frozenset[Part], Fingerprint] = field(default_factory=dict)
    _found_users: set[str] = field(default_factory=set)

    def of(self, value: Any, also: Iterable[Part] = ()) -> Fingerprint:
        walk = Walk(self._is_users, files=True)
        own = walk.digest(value)
        roots = frozenset((*walk.parts, *also))
        if roots not in self._reached:
            self._reached[roots] = self._follow(roots)
        reached = self._reached[roots]
        unreadable = (*walk.unreadable, *reached.unreadable)
        is_built_in = walk.packages == {"simstudy"}
        return Fingerprint(own, reached.code, reached.parts, unreadable, is_built_in)

    def expectation(self) -> "Expectation":
        """What another process must find, to compute rows under these fingerprints."""
        importable = {
            part: digest
            for part, digest in self.digests.items()
            if part.kind not in ("global", "module") or _is_importable(part.name.split(":")[0])
        }
        return Expectation(importable, frozenset(self._found_users))

    def read(self, part: Part) -> str:
        if part not in self.digests:
            self.digests[part], self._links[part] = self._read(part)
        return self.digests[part]

    def _follow(self, roots: Iterable[Part]) -> Fingerprint:
        parts: dict[Part, str] = {}
        unreadable: list[str] = []
        queue = list(roots)
        while queue:
            if (part := queue.pop()) not in parts:
                parts[part] = self.read(part)
                queue += self._links[part][0]
                unreadable += self._links[part][1]
        parts = dict(sorted(parts.items()))
        return Fingerprint("", origins.digest(repr(parts).encode()), parts, tuple(unreadable))

    def _read(self, part: Part) -> tuple[str, tuple[Iterable[Part], list[str]]]:
        if part.kind == "library":
            return str(origins.library_version(part.name)), ((), [])
        if part.kind == "file":
            return origins.file_contents(part.name), ((), [])
        if part.kind == "simstudy":
            digest, modules, libraries = origins.own_module(part.name)
            links = [Part("simstudy", name) for name in modules]
            return digest, (links + [Part("library", name) for name in libraries], [])
        name, _, member = part.name.partition(":")
        try:
            module = import_module(name)
        except ImportError:
            return "absent", ((), [])
        if part.kind == "module":
            file = getattr(module, "__file__", None) or ".py"
            if not file.endswith(".py"):
                return origins.file_contents(file), ((), [])
            names = [key for key in vars(module) if not key.startswith("__")]
            return "", ([Part("global", f"{name}:{key}") for key in names], [])
        walk = Walk(self._is_users)
        digest = walk.digest(_member(module, member))
        return digest, (walk.parts, [f"{what} in {part.name}" for what in walk.unreadable])

    def _is_users(self, package: str) -> bool:
        if self.users is not None:
            return package in self.users
        is_users = package != "simstudy" and origins.library_version(package) is None
        if is_users:
            self._found_users.add(package)
        return is_users


@dataclass(frozen=True)
class Expectation:
    digests: Mapping[Part, str]
    users: frozenset[str]

    def verify(self) -> None:
        """Raise unless this process would run the same code on the same files."""
        here = Fingerprinter(self.users)
        for part, expected in self.digests.items():
            if part.kind == "file" and not os.path.exists(part.name):
                continue  # its contents may have travelled with the component
            try:
                found = here.read(part)
            except Exception as failure:
                raise CodeDiffers(f"{name_of(part)} cannot be loaded there: {failure}") from None
            if found != expected:
                state = "is not installed" if found == "absent" else "differs"
                raise CodeDiffers(f"{name_of(part)} {state} there")


def name_of(part: Part) -> str:
    if part.kind == "library":
        is_python = part.name in sys.stdlib_module_names
        return f"the version of {'Python' if is_python else part.name}"
    return f"the file {part.name}" if part.kind == "file" else part.name.replace(":", ".")


def _member(module: Any, name: str) -> Any:
    """A global. A package gains its submodules as globals only once someone imports them."""
    if name not in vars(module) and hasattr(module, "__path__"):
        import_module(f"{module.__name__}.{name}")
    return vars(module).get(name)


def _is_importable(module: str) -> bool:
    """Else its code travels by value, and is the same by construction."""
    loaded = sys.modules.get(module)
    return module != "__main__" and (loaded is None or loaded.__spec__ is not None)
