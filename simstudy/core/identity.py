"""A component's name and options as canonical text, for keying random streams and shared fits."""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from functools import cache, partial
from pathlib import PurePath
from typing import Any

import numpy as np

from simstudy.core.streams import array_key


def describe(value: Any) -> str:
    """Options are sorted, 0 equals 0.0, and defaults are left out. Source plays no part."""
    if value is None or isinstance(value, bool | str | bytes):
        return repr(value)
    if isinstance(value, np.generic):
        return describe(value.item())
    if isinstance(value, int | float):
        return repr(int(value) if math.isfinite(value) and value == int(value) else value)
    if isinstance(value, PurePath):
        return repr(str(value))
    if isinstance(value, np.ndarray):
        return describe(value.tolist()) if value.dtype == object else array_key(value).hex()
    if isinstance(value, Mapping):
        return (
            "{" + ",".join(sorted(f"{describe(k)}:{describe(v)}" for k, v in value.items())) + "}"
        )
    if isinstance(value, list | tuple | range):
        return "[" + ",".join(map(describe, value)) + "]"
    if isinstance(value, set | frozenset):
        return "{" + ",".join(sorted(map(describe, value))) + "}"
    maker, options = recipe(value)
    return describe_call(maker, options)


def describe_call(maker: Any, options: Mapping[str, Any]) -> str:
    """The canonical text of a class or function with these keyword arguments."""
    defaults = _defaults(maker)
    given = {name: describe(value) for name, value in sorted(options.items())}
    changed = [f"{name}={text}" for name, text in given.items() if text != defaults.get(name)]
    return f"{getattr(maker, '__name__', type(maker).__name__)}({','.join(changed)})"


def recipe(component: Any) -> tuple[Any, dict[str, Any]]:
    """The class or function behind a component, and its options."""
    if isinstance(component, partial):
        maker, options = recipe(component.func)
        return maker, options | component.keywords | (
            {"*": component.args} if component.args else {}
        )
    if inspect.isroutine(component) or inspect.isclass(component):
        return component, {}
    if dataclasses.is_dataclass(component):
        names = [field.name for field in dataclasses.fields(component) if field.init]
    elif hasattr(component, "get_params"):
        return type(component), component.get_params(deep=False)
    else:
        names = [name for name in parameters_of(type(component)) if hasattr(component, name)]
    return type(component), {name: getattr(component, name) for name in names}


def parameters_of(maker: Any) -> Mapping[str, inspect.Parameter]:
    """A callable's parameters. One that hides them, as compiled code may, takes any."""
    find: Any = _parameters if inspect.isclass(maker) else _parameters.__wrapped__
    return find(maker)


@cache
def _parameters(maker: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(maker).parameters
    except (TypeError, ValueError):
        return {"options": inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)}


@cache
def _defaults(maker: Any) -> dict[str, str]:
    defaults = {
        name: p.default for name, p in parameters_of(maker).items() if p.default is not p.empty
    }
    if dataclasses.is_dataclass(maker):
        for field in dataclasses.fields(maker):
            if field.default_factory is not dataclasses.MISSING:
                defaults[field.name] = field.default_factory()
    return {name: describe(value) for name, value in defaults.items()}
