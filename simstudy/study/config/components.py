"""Builds DGPs, estimators and metrics from their configs, checking each option's name."""

import inspect
import os
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError, unknown
from simstudy.core.identity import parameters_of
from simstudy.study.config.settings import Settings
from simstudy.study.config.targets import locate

_RESERVED = ("_target_", "_args_", "_partial_", "_convert_", "_recursive_")
_INFORMED = ("level", "null_value")
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Call(partial):
    """A call to make when building. A plain `partial` stands for itself."""


@dataclass(frozen=True)
class Component:
    """A `built` object, and the `recipe` that says what it is: its maker with its options."""

    built: Any
    recipe: Any
    label: str | None
    given: Mapping[str, float]  # the study's settings that it declares


def dgp(node: Any, roots: Sequence[Path] = ()) -> Component:
    if node is None:
        raise UsageError("The study has no dgp. Add one, as in dgp: {_target_: my_study.Normal}.")
    found = component(node, "dgp", (), roots)
    if hasattr(found.built, "prepare"):  # the law that it returns is the one that is drawn from
        _check_call(found.built.prepare, "A DGP's method prepare", ("n", "rng"))
    else:
        _check_call(getattr(found.built, "sample", None), "A DGP's method sample", ("n", "rng"))
        _check_call(getattr(found.built, "truth", None), "A DGP's method truth", ())
    return found


def estimator(node: Any, name: str, settings: Settings, roots: Sequence[Path] = ()) -> Component:
    found = component(node, f"estimators.{name}", ("data", "rng"), roots, settings)
    _check_call(found.built, f"Estimator '{name}'", ("data", "rng"))
    return found


def metric(node: Any, name: str, settings: Settings, roots: Sequence[Path] = ()) -> Component:
    found = component(node, f"metrics.{name}", ("result", "data", "dgp"), roots, settings)
    _check_call(found.built, f"Metric '{name}'", ("result", "data", "dgp"))
    return found


def component(
    node: Any,
    key: str,
    takes: Sequence[str],
    roots: Sequence[Path],
    settings: Settings | None = None,
) -> Component:
    """`takes` are the arguments that the runner will pass, if the component is a function."""
    label = None
    if isinstance(node, Mapping):
        if "_target_" not in node:
            raise UsageError(
                f"{key} has no _target_ to name its class or function. It has: "
                f"{', '.join(map(str, node)) or 'nothing'}."
            )
        node = dict(node)
        label = node.pop("label", None)
    elif inspect.isclass(node):
        node = {"_target_": node}
    recipe = as_recipe(node, key, takes)
    try:
        informed, given = recipe, {}
        for name in _INFORMED if settings else ():
            if (changed := _with_setting(informed, name, getattr(settings, name))) is not informed:
                informed, given[name] = changed, float(getattr(settings, name))
        built = _build(informed, roots)
    except UsageError as mistake:
        raise UsageError(f"In {key}: {mistake}") from None
    return Component(built, recipe, None if label is None else str(label), given)


def as_recipe(node: Any, key: str, takes: Sequence[str] = (), checked: bool = True) -> Any:
    """The node with each `_target_` as a `Call` or a `partial`."""
    if type(node) is list:
        return [as_recipe(member, key, (), checked) for member in node]
    if type(node) is not dict:
        return node
    options = {
        name: as_recipe(member, f"{key}.{name}", (), checked)
        for name, member in node.items()
        if name not in _RESERVED
    }
    if "_target_" not in node:
        return options
    maker, arguments = locate(node["_target_"]), as_recipe(node.get("_args_", []), key)
    if not callable(maker):
        if options:
            raise UsageError(
                f"{key}: {node['_target_']} is not a class or function, so takes no options."
            )
        return maker
    parameters = parameters_of(maker)
    named = {name: p for name, p in parameters.items() if p.kind not in _VARIADIC}
    required = [name for name, p in named.items() if p.default is p.empty][len(arguments) :]
    missing = [name for name in required if name not in options]
    is_function = node.get("_partial_") or (missing and key != "dgp" and not inspect.isclass(maker))
    if checked:
        offered = list(named)[len(takes) if is_function else 0 :]
        is_open = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        for name in options:
            if name not in named and not is_open:
                raise UsageError(f"In {key}: {unknown('option', name, offered)}")
        if missing := [name for name in missing if name in offered and (takes or not is_function)]:
            raise UsageError(f"{key} needs a value for '{missing[0]}'.")
    options = {name: _typed(value, named.get(name)) for name, value in sorted(options.items())}
    return (partial if is_function else Call)(maker, *arguments, **options)


def without_defaults(recipe: Any) -> Any:
    """A recipe as nested tuples, less the options that only repeat their defaults."""
    if type(recipe) is list:
        return list(map(without_defaults, recipe))
    if type(recipe) is dict:
        return {name: without_defaults(member) for name, member in recipe.items()}
    if not isinstance(recipe, partial):
        return recipe
    parameters = parameters_of(recipe.func)
    changed = {
        name: without_defaults(value)
        for name, value in sorted(recipe.keywords.items())
        if not (name in parameters and _is_same(value, parameters[name].default))
    }
    return recipe.func, without_defaults(list(recipe.args)), changed


def _is_same(value: Any, default: Any) -> bool:
    is_plain = isinstance(value, str | int | float | None)
    return is_plain and type(value) is type(default) and value == default


def _typed(value: Any, parameter: inspect.Parameter | None) -> Any:
    """0 as 0.0 where a float is expected, so that both spellings are one component."""
    if parameter is None or type(value) is not int or abs(value) > 2**53:
        return value
    is_float = type(parameter.default) is float or parameter.annotation in (float, "float")
    return float(value) if is_float else value


def _with_setting(recipe: Any, name: str, value: float) -> Any:
    """Gives a study's setting to a component that declares it and was not given its own."""
    if isinstance(recipe, partial):
        if name not in parameters_of(recipe.func) or name in recipe.keywords:
            return recipe
        return type(recipe)(recipe.func, *recipe.args, **recipe.keywords, **{name: value})
    if inspect.isroutine(recipe):
        return partial(recipe, **{name: value}) if name in parameters_of(recipe) else recipe
    declared = parameters_of(type(recipe)).get(name)
    if declared is None or getattr(recipe, name, None) != declared.default:
        return recipe
    twin = copy(recipe)
    object.__setattr__(twin, name, value)
    return replace(twin) if is_dataclass(twin) and not isinstance(twin, type) else twin


def _build(recipe: Any, roots: Sequence[Path]) -> Any:
    if type(recipe) is list:
        return [_build(member, roots) for member in recipe]
    if type(recipe) is dict:
        return {name: _build(member, roots) for name, member in recipe.items()}
    if not isinstance(recipe, partial):
        return found_beside(recipe, roots)
    call = partial(recipe.func, *_build(list(recipe.args), roots), **_build(recipe.keywords, roots))
    return call() if isinstance(recipe, Call) else call


def found_beside(value: Any, roots: Sequence[Path]) -> Any:
    """A file's name that is not in the working folder, as its path beside the config."""
    if isinstance(value, str) and os.path.splitext(value)[1] and not os.path.exists(value):
        return next((str(root / value) for root in roots if os.path.isfile(root / value)), value)
    return value


def _check_call(function: Any, what: str, arguments: Sequence[str]) -> None:
    wanted = f"({', '.join(arguments)})"
    if not callable(function):
        state = "is missing" if function is None else f"is {function!r:.40}"
        raise UsageError(f"{what} {state}. It must be callable with {wanted}.")
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError as failure:
        raise UsageError(f"{what} must be callable with {wanted}: {failure}.") from None
    except ValueError:
        pass  # compiled functions may have no signature
