"""Finding the user's modules, and always running their present source."""

import sys
from collections.abc import Iterable
from importlib import invalidate_caches, machinery
from pathlib import Path
from typing import Any

from simstudy.runner.fingerprint.origins import OWN, is_library_folder

_roots: set[Path] = set()


def search_in(folders: Iterable[str]) -> None:
    """Make the modules in `folders` importable, the first folder's before the others'."""
    for folder in reversed(list(folders)):
        if folder in sys.path:
            sys.path.remove(folder)
        sys.path.insert(0, folder)
        sys.path_importer_cache.pop(folder, None)
        _roots.add(Path(folder))
    if _finder not in sys.path_hooks:
        sys.path_hooks.insert(0, _finder)


def users_folders() -> tuple[str, ...]:
    """The folders on this process's path that hold no libraries."""
    places = dict.fromkeys(Path(folder).absolute() for folder in sys.path)
    return tuple(str(place) for place in places if place.is_dir() and not is_library_folder(place))


def forget_outdated() -> None:
    """Unload the user's modules if one was edited, or is now hidden by a namesake."""
    invalidate_caches()
    loaded = {
        name: loader
        for name, module in list(sys.modules.items())
        if isinstance(loader := getattr(module, "__dict__", {}).get("__loader__"), _FromSource)
    }
    if any(loader.is_outdated() for loader in loaded.values()):
        for name in loaded:
            del sys.modules[name]


class _FromSource(machinery.SourceFileLoader):
    """Python's bytecode cache misses an edit that keeps a file's size and second."""

    source = b""

    def get_code(self, fullname: str) -> Any:
        self.source = self.get_data(self.path)
        return self.source_to_code(self.source, self.path)

    def is_outdated(self) -> bool:
        if "." not in self.name:
            found = machinery.PathFinder.find_spec(self.name)
            if found is None or found.origin != self.path:
                return True
        return not Path(self.path).is_file() or self.get_data(self.path) != self.source


def _finder(folder: str) -> machinery.FileFinder:
    place = Path(folder)
    is_users = any(map(place.is_relative_to, _roots)) and not place.is_relative_to(OWN)
    if not is_users or is_library_folder(place) or not place.is_dir():
        raise ImportError("not a folder of the user's")
    return machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_FromSource, machinery.SOURCE_SUFFIXES),
    )
