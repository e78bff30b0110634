"""A scenario's grid values as they appear in the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from simstudy.core.identity import describe
from simstudy.runner.export import View
from simstudy.study.config import components, tree


def coordinates(
    config: dict[str, Any], scenario: Mapping[str, Any], keys: Sequence[str]
) -> dict[str, Any]:
    """A number or text for each grid key; where the scenario sets none, the config's own."""
    return {key: shown(scenario[key] if key in scenario else _stated(config, key)) for key in keys}


def _stated(config: dict[str, Any], key: str) -> Any:
    parent, _, name = key.rpartition(".")
    value = tree.lookup(config, key, tree.DELETE)
    if value is tree.DELETE:
        return tree.default_option(tree.lookup(config, parent) if parent else None, name)
    return value if "n" in tree.references(value) else tree.resolve(config, key)


def shown(value: Any) -> Any:
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping) and "label" in value:
        return str(value["label"])
    return describe(components.as_recipe(value, "dgp", checked=False))


def typed_columns(views: Sequence[View], keys: Sequence[str]) -> list[View]:
    """The views with one type for each key: booleans, integers, floats, or else text."""
    casts: dict[str, Any] = {}
    for key in keys:
        kinds = {type(view.at[key]) for view in views} - {type(None)}
        if len(kinds) > 1:
            casts[key] = float if kinds == {int, float} else as_text
    return [
        replace(
            view,
            at={k: casts[k](v) if k in casts and v is not None else v for k, v in view.at.items()},
        )
        for view in views
    ]


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
