"""A config as nested dicts: reading, setting and resolving keys, never in place."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from simstudy.core.errors import UsageError, unknown
from simstudy.core.identity import parameters_of, recipe
from simstudy.study.config.targets import locate

DELETE = ...  # the one marker that survives pickling
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(\w[\w.-]*)\s*\}")
_PLAIN = (str, bytes, int, float, type(None))
_DEEPEST = 50


def split(key: str) -> list[str]:
    return re.sub(r"\[(\d+)\]", r".\1", key).split(".")


def lookup(tree: Any, key: str, default: Any = None) -> Any:
    node = tree
    for part in split(key):
        node = _opened(tree, node)
        place = _place(node, part)
        if place is None:
            return default
        node = node[place]
    return node


def assign(tree: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """`tree` with `key` set. A mapping merges into the old one, unless it names a `_target_`."""

    def put(node: Any, parts: list[str], seen: str) -> Any:
        node = _opened(tree, node)
        place = _place(node, parts[0])
        if not isinstance(node, dict) and (not isinstance(node, list | tuple) or place is None):
            raise UsageError(
                f"Cannot set {key}: {seen} is {node!r:.40}, which has no '{parts[0]}'."
            )
        is_option = seen == "estimators" and parts[1:] not in ([], ["_target_"])
        if place is None and (value is DELETE or is_option):
            raise UsageError(f"In {key}: {unknown('key', parts[0], node)}")
        changed: Any = dict(node) if isinstance(node, dict) else list(node)
        old = default_option(node, parts[0]) if place is None else node[place]
        place = parts[0] if place is None else place
        if parts[1:]:
            changed[place] = put(
                {} if old is None else old, parts[1:], f"{seen}.{place}".lstrip(".")
            )
        elif value is DELETE:
            del changed[place]
        else:
            changed[place] = _merged(_followed(tree, old), value)
        return changed

    return put(tree, split(key), "")


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)) or "_target_" in new:
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def _place(node: Any, part: str) -> Any:
    if isinstance(node, Mapping):
        return part if part in node else next((key for key in node if str(key) == part), None)
    is_index = isinstance(node, list | tuple) and part.isdigit() and int(part) < len(node)
    return int(part) if is_index else None


def _followed(tree: Any, node: Any) -> Any:
    for _ in range(_DEEPEST):
        if not (isinstance(node, str) and (found := _REFERENCE.fullmatch(node))):
            break
        node = lookup(tree, found[1])
    return node


def _opened(tree: Any, node: Any) -> Any:
    """A node whose options can be reached: what a reference points to, or an object's recipe."""
    node = _followed(tree, node)
    if isinstance(node, (*_PLAIN, Mapping, list, tuple)):
        return node
    maker, options = recipe(node)
    if "*" in options:
        options["_args_"] = list(options.pop("*"))
    return {"_target_": maker, **options}


def default_option(node: Any, name: str) -> Any:
    if not isinstance(node, Mapping) or "_target_" not in node:
        return None
    maker = locate(node["_target_"])
    field = getattr(maker, "__dataclass_fields__", {}).get(name)
    if field is not None and callable(field.default_factory):
        return field.default_factory()
    parameter = parameters_of(maker).get(name)
    return None if parameter is None or parameter.default is parameter.empty else parameter.default


def texts(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list | tuple):
        for member in node.values() if isinstance(node, dict) else node:
            yield from texts(member)


def references(node: Any) -> set[str]:
    """The keys that interpolations mention. ${a.${b}} mentions a and b."""
    found = (key for text in texts(node) for key in re.findall(r"\$\{\s*\.*([\w.-]+)", text))
    return {key.rstrip(".") for key in found}


def resolve(tree: dict[str, Any], key: str) -> Any:
    """The value of `key`, with its interpolations resolved."""
    return _resolved(tree, lookup(tree, key), key, 0)


def _resolved(tree: dict[str, Any], node: Any, key: str, depth: int) -> Any:
    if depth > _DEEPEST:
        raise UsageError(f"The interpolation at {key} refers to itself.")
    if type(node) is dict:
        return {k: _resolved(tree, v, f"{key}.{k}", depth + 1) for k, v in node.items()}
    if type(node) is list:
        return [_resolved(tree, v, f"{key}.{k}", depth + 1) for k, v in enumerate(node)]
    if not isinstance(node, str):
        return node
    if node == "???":
        raise UsageError(f"{key} needs a value: add {key}=... to the command.")
    if "${" not in node:
        return node

    def target(found: re.Match[str]) -> Any:
        value = lookup(tree, found[1], DELETE)
        if value is DELETE:
            parent = found[1].rpartition(".")[0]
            known = lookup(tree, parent) if parent else tree
            names = [f"{parent}.{k}".lstrip(".") for k in known] if isinstance(known, dict) else []
            raise UsageError(f"In {key}: {unknown('key', found[1], names)}")
        return _resolved(tree, value, found[1], depth + 1)

    # Plain references are most of them, and OmegaConf takes milliseconds for each scenario.
    if found := _REFERENCE.fullmatch(node):
        return target(found)
    if "${" not in _REFERENCE.sub("", node):
        return _REFERENCE.sub(lambda found: str(target(found)), node)
    return _by_omegaconf(tree, key, node)


def _by_omegaconf(tree: dict[str, Any], key: str, text: str) -> Any:
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    def plain(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: plain(member) for name, member in node.items()}
        if isinstance(node, list | tuple):
            return list(map(plain, node))
        return node if isinstance(node, _PLAIN) else None

    try:
        value = OmegaConf.select(OmegaConf.create(plain(tree)), key, throw_on_missing=True)
    except OmegaConfBaseException as failure:
        reason = str(failure).splitlines()[0]
        raise UsageError(f"Cannot resolve {text} at {key}: {reason}") from None
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
