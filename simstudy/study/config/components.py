"""Builds DGPs, estimators and metrics from their configs, checking each option's name."""

import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError, unknown
from simstudy.core.identity import parameters_of
from simstudy.study.config.targets import locate

_RESERVED = ("_target_", "_args_", "_partial_", "_convert_", "_recursive_")
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Call(partial):
    """A call to make when building. A plain `partial` stands for itself."""


@dataclass(frozen=True)
class Component:
    """A `built` object, and the `recipe` that says what it is: its maker with its options."""

    built: Any
    recipe: Any
    label: str | None = None


def dgp(node: Any, roots: Sequence[Path] = ()) -> Component:
    if node is None:
        raise UsageError("The study has no dgp. Add one, as in dgp: {_target_: my_study.Normal}.")
    found = component(node, "dgp", (), roots)
    _check_call(getattr(found.built, "sample", None), "A DGP's method sample", ("n", "rng"))
    _check_call(getattr(found.built, "truth", None), "A DGP's method truth", ())
    return found


def estimator(node: Any, name: str, level: float, roots: Sequence[Path] = ()) -> Component:
    found = component(node, f"estimators.{name}", ("data", "rng"), roots, level)
    _check_call(found.built, f"Estimator '{name}'", ("data", "rng"))
    return found


def metric(node: Any, name: str, level: float, roots: Sequence[Path] = ()) -> Component:
    found = component(node, f"metrics.{name}", ("result", "data", "dgp"), roots, level)
    _check_call(found.built, f"Metric '{name}'", ("result", "data", "dgp"))
    return found


def component(
    node: Any, key: str, takes: Sequence[str], roots: Sequence[Path], level: float | None = None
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
        built = _build(_with_level(recipe, level), roots)
    except UsageError as mistake:
        raise UsageError(f"In {key}: {mistake}") from None
    return Component(built, recipe, None if label is None else str(label))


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


def _with_level(recipe: Any, level: float | None) -> Any:
    """Gives the study's level to a component that declares one and was not given its own."""
    is_partial = isinstance(recipe, partial)
    maker = recipe.func if is_partial else recipe
    if level is None or not callable(maker):
        return recipe
    if is_partial or inspect.isroutine(maker):
        if "level" not in parameters_of(maker) or (is_partial and "level" in recipe.keywords):
            return recipe
        if not is_partial:
            return partial(maker, level=level)
        return type(recipe)(maker, *recipe.args, **recipe.keywords, level=level)
    declared = parameters_of(type(maker)).get("level")
    if declared is not None and is_dataclass(maker) and maker.level == declared.default != level:  # type: ignore[union-attr]
        return replace(maker, level=level)  # type: ignore[type-var]
    return recipe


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
