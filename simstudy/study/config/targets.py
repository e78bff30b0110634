"""Finding the class or function that a `_target_` names."""

import pkgutil
import sys
from importlib import import_module
from typing import Any

from simstudy.core.errors import UsageError, unknown


def locate(target: Any) -> Any:
    if not isinstance(target, str):
        return target
    first, *rest = target.split(".")
    if not rest or not all(part.isidentifier() for part in (first, *rest)):
        raise UsageError(
            f"A _target_ is a module and a name, as in my_study.Normal, not '{target}'."
        )
    found = _imported(first)
    if found is None:
        nearby = [module.name for module in pkgutil.iter_modules(sys.path[:2])]
        raise UsageError(
            f"Cannot find {target}: '{first}' is not installed, nor beside the config or in the "
            f"working folder. {unknown('module', first, [*nearby, 'simstudy', 'sklearn'])}"
        )
    for part in rest:
        inner = getattr(found, part, None)
        if inner is None and hasattr(found, "__path__"):
            inner = _imported(f"{found.__name__}.{part}")
        if inner is None:
            raise UsageError(f"Cannot find {target}. {unknown('name', part, _names(found))}")
        found = inner
    return found


def _imported(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as failure:
        if failure.name != name:
            raise
        return None


def _names(holder: Any) -> list[str]:
    modules = [module.name for module in pkgutil.iter_modules(getattr(holder, "__path__", []))]
    defined = [
        name
        for name, value in vars(holder).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == holder.__name__
    ]
    return [*getattr(holder, "__all__", defined), *modules]
