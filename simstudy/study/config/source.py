"""A study as the user stated it: a file or experiment, with overrides and a grid."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError, check_choice, unknown
from simstudy.runner.imports import forget_outdated, search_in
from simstudy.study.config import files, tree
from simstudy.study.config.overrides import MOST_SCENARIOS, Override
from simstudy.study.config.settings import CONTROLS

VARIABLE = ("dgp", "estimators", "metrics", "params")  # what a grid may vary, with `n`
_LISTS = ("n", "only", "common_random", "by", "columns.covariates")
_LIST_OPTIONS = ("targets", "covariates", "hidden", "features")
_REPLACED = ("estimators", "metrics", "precision")
_GROUP_OF_OPTION = {"outcome": "learner", "propensity": "learner", "learner": "learner"}
_GROUP_OF_OPTION |= {"estimator": "estimator", "design": "design"}


@dataclass
class Source:
    """`fixed` holds single overrides, in order. `axes` are crossed with the `listed` scenarios.

    `roots` are the user's folders, searched for config groups and modules.
    """

    name: str
    file: Path | None = None
    roots: tuple[Path, ...] = ()
    fixed: list[tuple[str, Any]] = field(default_factory=list)
    axes: dict[str, list[Any]] = field(default_factory=dict)
    listed: list[dict[str, Any]] = field(default_factory=list)
    groups: set[str] = field(default_factory=set)  # keys that choose among the user's own groups
    bases: dict[tuple[str, ...], dict[str, Any]] = field(default_factory=dict)
    chosen: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)

    @property
    def grid_keys(self) -> list[str]:
        keys = dict.fromkeys([*(key for listed in self.listed for key in listed), *self.axes])
        return [key for key in keys if key != "n"]

    def scenarios(self) -> list[dict[str, Any]]:
        count = max(1, len(self.listed)) * math.prod(map(len, self.axes.values()))
        if count > MOST_SCENARIOS:
            raise UsageError(f"The grid has {count:,} scenarios; the limit is {MOST_SCENARIOS:,}.")
        return [
            listed | dict(zip(self.axes, values, strict=True))
            for listed in self.listed or [{}]
            for values in product(*self.axes.values())
        ]

    def config(self, scenario: Mapping[str, Any]) -> dict[str, Any]:
        """The config of one scenario, its interpolations unresolved."""
        settings = [*self.fixed, *scenario.items()]
        config = self.base(tuple(f"{k}={v}" for k, v in settings if k in self.groups))
        # A whole component is chosen before its options are set, whatever the order given.
        for key, value in sorted(settings, key=lambda setting: _depth(setting[0])):
            if key not in self.groups:
                group, _, key = key.rpartition("@")
                node = self._option(group, value) if group else self._named(config, key, value)
                config = tree.assign(config, key, node)
        return config

    def base(self, choices: tuple[str, ...] = ()) -> dict[str, Any]:
        if choices not in self.bases:
            stated = files.read(self.file, self.roots, choices) if self.file else {}
            self.bases[choices] = self._named({}, "", {"backend": "local"} | stated)
        return self.bases[choices]

    def _named(self, config: Any, key: str, value: Any, target: Any = None) -> Any:
        """`value`, with each name of a group's option (`dgp: book`) replaced by that option."""
        if type(value) is dict and key != "grid":
            inner = value.get("_target_")
            return {
                name: self._named(config, f"{key}.{name}".lstrip("."), member, inner)
                for name, member in value.items()
            }
        if not isinstance(value, str) or "${" in value:
            return value
        parent, _, name = key.rpartition(".")
        if key in ("dgp", "backend") or parent == "estimators":
            return self._option("estimator" if parent else key, value)
        target = target or tree.lookup(config, f"{parent}._target_")
        home = target if isinstance(target, str) else getattr(target, "__module__", "")
        group = _GROUP_OF_OPTION.get(name) if str(home).startswith("simstudy.") else None
        if group is not None and value in files.options(group, self.roots):
            return self._option(group, value)
        return value

    def _option(self, group: str, name: Any) -> dict[str, Any]:
        if (group, str(name)) not in self.chosen:
            stated = files.read(files.option_file(group, name, self.roots), self.roots)
            self.chosen[group, str(name)] = self._named({}, "option", stated)
        return self.chosen[group, str(name)]

    def apply(self, override: Override) -> None:
        key, value = override.key, override.value
        if override.prefix == "~":
            self._delete(key)
        elif key == "grid" or key.startswith("grid."):
            if key == "grid" and not override.prefix:
                self.axes = {}
            self._add_axes(value if key == "grid" else {key[5:]: value})
        elif key == "scenarios":
            self.listed = _listed(value)
        elif self._holds_list(key) and not any(isinstance(v, list) for v in override.values[1:]):
            self._delete_axis(key)
            self.fixed.append((key, value))
        elif override.is_sweep or key in self.grid_keys:
            self._add_axes({key: override.values})
        else:
            if key in _REPLACED and not override.prefix:
                self.fixed.append((key, None))
            self.fixed.append((key, value))

    def _holds_list(self, key: str) -> bool:
        if key in _LISTS:
            return True
        if key in self.grid_keys or "." not in key:
            return False
        stated = tree.lookup(self.base(), key)
        return isinstance(stated, list) or (stated is None and key.split(".")[-1] in _LIST_OPTIONS)

    def _add_axes(self, grid: Any) -> None:
        if not isinstance(grid, Mapping | None):
            raise UsageError(
                f"grid must map keys to lists, as in {{dgp.mean: [0, 1]}}: {grid!r:.60}"
            )
        for key, values in _flat(grid or {}):
            is_many = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
            if isinstance(values, str) and "${" in values:
                values = tree.resolve(self.base() | {"grid": values}, "grid")
            elif not is_many:
                values = [values]
            values = values.tolist() if hasattr(values, "tolist") else list(values)
            if not values:
                raise UsageError(f"The grid has no values for {key}.")
            self._unlist(key)
            self.fixed = [setting for setting in self.fixed if setting[0] != key]
            self.axes[key] = values

    def _delete_axis(self, key: str) -> None:
        self.axes.pop(key, None)
        self._unlist(key)

    def _unlist(self, key: str) -> None:
        self.listed = [{k: v for k, v in listed.items() if k != key} for listed in self.listed]

    def _delete(self, key: str) -> None:
        if key == "grid":
            self.axes = {}
        elif key == "scenarios":
            self.listed = []
        elif key.startswith("grid."):
            check_choice("grid key", key[5:], self.grid_keys)
            self._delete_axis(key[5:])
        else:
            for axis in self.grid_keys:
                if f"{axis}.".startswith(f"{key}."):
                    self._delete_axis(axis)
            self.fixed.append((key, tree.DELETE))

    def check_keys(self, also: Sequence[str] = ()) -> None:
        """Refuse a key that nothing reads. `also` are those of the calling command."""
        varied = [(key, self.axes.get(key)) for key in self.grid_keys]
        mentioned = tree.references([self.base(), self.fixed, varied, self.listed])
        free = {key.split(".")[0] for key in mentioned} | self.groups
        known = [*VARIABLE, *CONTROLS, "grid", "scenarios", *also]
        given = [key.rpartition("@")[2] for key, _ in (*self.fixed, *varied)]
        for key in (*map(str, self.base()), *given):
            if key.split(".")[0] not in (*known, *free):
                raise UsageError(unknown("key", key.split(".")[0], known))
        for key in given:
            is_read = any(
                f"{a}.".startswith(f"{b}.") for m in mentioned for a, b in ((m, key), (key, m))
            )
            if key.startswith("params.") and not is_read:
                used = sorted(name for name in mentioned if name.startswith("params."))
                raise UsageError(f"Nothing refers to ${{{key}}}. {unknown('key', key, used)}")
        for key in self.grid_keys:
            if key.split(".")[0] in CONTROLS:
                raise UsageError(
                    f"{key} controls the run and takes one value. A sweep may vary n, or keys "
                    f"under {', '.join(VARIABLE)}."
                )


def load_source(file: Path | str | None, overrides: Sequence[Override]) -> Source:
    """The study of a YAML file, or of the `experiment` among the overrides."""
    named = [override for override in overrides if override.key == "experiment"]
    if named and (file is not None or named[-1].is_sweep):
        raise UsageError("Give one study: a YAML file, or experiment=NAME.")
    roots: tuple[Path, ...] = ()
    if named:
        roots = tuple(root for root in [Path("configs").absolute()] if root.is_dir())
        file = files.option_file("experiment", named[-1].value, roots)
    elif file is not None:
        file = Path(file).expanduser().absolute()
        if not file.is_file():
            nearby = [path.name for path in file.parent.glob("*.y*ml")]
            is_built_in = file.name in files.options("experiment")
            hint = (
                f"Try experiment={file.name}."
                if is_built_in
                else unknown("file", file.name, nearby)
            )
            raise UsageError(f"There is no config file {file}. {hint}")
        roots = (file.parent, *([file.parents[1]] if file.parent.name == "experiment" else []))
    source = Source(file.stem if file else "study", file, roots)
    find_modules(source)
    for key in ("scenarios", "grid"):
        source.apply(Override(key, [source.base().get(key)]))
    own_groups = set(files.default_groups(file) if file else ()) - {"dgp", "backend"}
    for override in overrides:
        if override.key != "experiment":
            if override.key in own_groups:
                source.groups.add(override.key)
            source.apply(override)
    return source


def find_modules(source: Source) -> None:
    """Let the config's `_target_`s be imported from beside it, and from the working folder."""
    beside = [root for root in source.roots if root != files.BUILT_IN]
    search_in(dict.fromkeys(map(str, [*beside, Path.cwd()])))
    if source.file is not None:
        forget_outdated()


def _depth(key: str) -> int:
    return key.removesuffix("._target_").count(".")


def _flat(grid: Mapping[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    for key, value in grid.items():
        if type(value) is dict and "_target_" not in value:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _listed(scenarios: Any) -> list[dict[str, Any]]:
    is_list = isinstance(scenarios, list | tuple | None)
    if not is_list or not all(isinstance(scenario, Mapping) for scenario in scenarios or ()):
        raise UsageError("scenarios must be a list such as [{dgp.mean: 0, dgp.sd: 1}, ...].")
    return [dict(_flat(scenario)) for scenario in scenarios or ()]
