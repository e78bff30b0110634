"""Whose code a module is: the user's, a library's or this package's."""

import re
import sys
import sysconfig
from functools import cache
from hashlib import blake2b, file_digest
from importlib.util import find_spec
from pathlib import Path

OWN = Path(__file__).parents[2]
_STANDARD = sysconfig.get_path("stdlib")  # asked now, since it imports and an import hook needs it
_DISTRIBUTIONS = {"sklearn": "scikit-learn"}  # spares a slow search for the commonest case
_NUMERICAL = ("numpy", "scipy", "numba", "sklearn")
_IMPORT = re.compile(r"^\s*(?:from|import) ([\w.]+)(?: import ([\w, ]*))?", re.MULTILINE)


@cache
def library_version(package: str) -> str | None:
    """The version of a released library; None for the user's own code, however installed."""
    from importlib import metadata

    if package == "__main__":
        return None
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        return None if package in sys.modules else "absent"
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or []), ""))
    if not {"site-packages", "dist-packages"} & set(place.parts):
        is_standard = spec.origin in ("built-in", "frozen") or is_library_folder(place)
        return "{}.{}".format(*sys.version_info) if is_standard else None
    try:
        distribution = metadata.distribution(_DISTRIBUTIONS.get(package, package))
    except metadata.PackageNotFoundError:
        names = metadata.packages_distributions().get(package)
        if not names:
            return None
        distribution = metadata.distribution(names[0])
    # What pip built from a folder or a repository can change and keep its version.
    is_unreleased = (
        distribution.read_text("direct_url.json")
        and (distribution.read_text("INSTALLER") or "").strip() != "conda"
    )
    return None if is_unreleased and package not in _NUMERICAL else distribution.version


def is_library_folder(place: Path) -> bool:
    installed = {"site-packages", "dist-packages"} & set(place.parts)
    return bool(installed) or place.is_relative_to(_STANDARD)


@cache
def own_module(name: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The digest of one of this package's modules, with the modules and libraries it imports."""
    path = OWN.joinpath(*name.split(".")[1:])
    if path.is_dir():
        # A family's package may export its modules lazily.
        inside = sorted(path.glob("*.py")) if name.count(".") > 1 else []
        files = [file for file in inside if file.stem != "__init__"]
        return "", tuple(f"{name}.{file.stem}" for file in files), ()
    if not path.with_suffix(".py").is_file():
        return "", (), ()
    source = path.with_suffix(".py").read_text(encoding="utf-8")
    modules, libraries = [], []
    for module, names in _IMPORT.findall(source):
        if module.startswith("simstudy."):
            modules.append(module)
            if module.count(".") == 1:
                modules += [f"{module}.{part.strip()}" for part in names.split(",")]
        elif module.split(".")[0] in _NUMERICAL:
            libraries.append(module.split(".")[0])
    return digest(source.encode()), tuple(modules), tuple(libraries)


def file_contents(path: str) -> str:
    """The digest of a file, or of all the files in a folder."""
    if Path(path).is_dir():
        inside = sorted(file for file in Path(path).rglob("*") if file.is_file())
        return digest(repr([(file.name, file_contents(str(file))) for file in inside]).encode())
    with open(path, "rb") as stream:
        return file_digest(stream, "sha1").hexdigest()[:16]


def digest(contents: bytes) -> str:
    return blake2b(contents, digest_size=8).hexdigest()
