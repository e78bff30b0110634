"""From a study's config to the runner's cells, each keyed for its streams and its stored rows."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os import urandom
from typing import Any

from simstudy.core.errors import UsageError, check_choice
from simstudy.core.identity import describe
from simstudy.core.streams import make_key
from simstudy.dgps.diagnostics import known_columns
from simstudy.runner.export import View
from simstudy.runner.fingerprint.code import Fingerprint, Fingerprinter
from simstudy.runner.fingerprint.values import Part
from simstudy.runner.isolation import Guards
from simstudy.runner.plan import Arm, Cell
from simstudy.study.config import components, tree
from simstudy.study.config.components import Component
from simstudy.study.config.settings import CONTROLS, Settings, sizes
from simstudy.study.config.source import Source
from simstudy.study.grid import coordinates, typed_columns

MOST_CALLS = 10**10
_COMMON = "<common>"
_ALWAYS = (
    Part("simstudy", "simstudy.runner.replicate"),
    Part("simstudy", "simstudy.dgps.diagnostics"),
    Part("library", "sys"),
)


@dataclass(frozen=True)
class Known:
    """A component, with the text that keys its stream and the id that keys its rows."""

    component: Component
    description: str
    fingerprint: Fingerprint
    id: str


@dataclass(frozen=True)
class Makers:
    """What one series' rows are made by."""

    dgp: Known
    estimator: Known
    metrics: Mapping[str, Known]


@dataclass
class Plan:
    source: Source
    settings: Settings
    cells: list[Cell] = field(default_factory=list)
    views: list[View] = field(default_factory=list)
    makers: dict[int, Makers] = field(default_factory=dict)
    fingerprinter: Fingerprinter = field(default_factory=Fingerprinter)

    @property
    def estimators(self) -> list[str]:
        return list(dict.fromkeys(name for view in self.views for name in view.series))

    @property
    def known(self) -> dict[str, Known]:
        """Every component, by its id."""
        everyone = ((m.dgp, m.estimator, *m.metrics.values()) for m in self.makers.values())
        return {known.id: known for together in everyone for known in together}

    @property
    def unreadable(self) -> list[str]:
        """What the components refer to that cannot be fingerprinted."""
        found = (what for known in self.known.values() for what in known.fingerprint.unreadable)
        return list(dict.fromkeys(found))


def read_settings(source: Source, also: tuple[str, ...] = ()) -> Settings:
    """The run controls. `also` names the keys that only the calling command reads."""
    source.check_keys(also)
    config = source.config(source.scenarios()[0])
    stated = {key: tree.resolve(config, key) for key in CONTROLS if key in config}
    return Settings(**{key: value for key, value in stated.items() if value is not None})


def plan_study(source: Source, scenarios: list[dict[str, Any]] | None = None) -> Plan:
    """Build and check every component, of `scenarios` or of the whole grid. Nothing is drawn."""
    plan = Plan(source, read_settings(source))
    planner = _Planner(plan)
    for scenario in scenarios or source.scenarios():
        try:
            planner.add(scenario)
        except UsageError as mistake:
            axes = [k for k in scenario if f"Unknown option '{k.split('.')[-1]}'" in str(mistake)]
            hint = "".join(f" {key} is an axis; '~grid.{key}' removes it." for key in axes)
            raise UsageError(f"{mistake}{hint}") from None
    plan.cells = [replace(cell, arms=tuple(arms.values())) for cell, arms in planner.cells.values()]
    plan.views = typed_columns(list(planner.views.values()), source.grid_keys)
    for name in plan.settings.only:
        check_choice("estimator", name, plan.estimators)
    if (calls := len(plan.makers) * plan.settings.replications) > MOST_CALLS:
        raise UsageError(f"The study has {calls:,} estimator calls; the limit is {MOST_CALLS:,}.")
    return plan


class _Planner:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.source, self.settings = plan, plan.source, plan.settings
        self.cells: dict[Hashable, tuple[Cell, dict[int, Arm]]] = {}
        self.views: dict[Hashable, View] = {}
        self._known: dict[Hashable, tuple[Any, Known]] = {}
        self._nonce = urandom(8)
        self._reserved = tuple(self.source.grid_keys)
        stated = [self.source.base(), self.source.fixed, self.source.axes, self.source.listed]
        self._reads_n = "n" in tree.references(stated)
        first = self.source.config(self.source.scenarios()[0])
        for key in self.settings.common_random:
            # A key that has left the grid stays valid, so that its one value keeps its rows.
            if key != "n" and tree.lookup(first, key, tree.DELETE) is tree.DELETE:
                check_choice("common_random key", key, [*self.source.grid_keys, "n"])

    def add(self, scenario: dict[str, Any]) -> None:
        config = self.source.config(scenario)
        at = coordinates(config, scenario, self.source.grid_keys)
        built = None
        for n in sizes(tree.resolve(config, "n")):
            if built is None or self._reads_n:
                built = self._components(config | {"n": n})
            series = self._add_cell(n, *built)
            view = self.views.setdefault((describe(list(at.values())), n), View(at, n, series))
            if view.series != series:
                raise UsageError(f"Two scenarios differ, but both would be labelled {at}.")

    def _components(self, config: dict[str, Any]) -> tuple[Any, ...]:
        settings, roots = self.settings, self.source.roots
        dgp = self._know(tree.resolve(config, "dgp"), "dgp", partial(components.dgp, roots=roots))
        estimators, metrics = (
            {
                name: self._know(
                    node, (key, name), partial(build, name=name, settings=settings, roots=roots)
                )
                for name, node in named_nodes(config, key).items()
            }
            for key, build in (("estimators", components.estimator), ("metrics", components.metric))
        )
        if not estimators:
            raise UsageError("The study has no estimators.")
        streams: dict[str | None, str] = {name: e.description for name, e in estimators.items()}
        streams[None] = dgp.description
        if self.settings.common_random:
            streams = self._common_streams(config)
        return dgp, estimators, metrics, streams

    def _common_streams(self, config: dict[str, Any]) -> dict[str | None, str]:
        """The descriptions that key the streams, less the options whose values share draws."""
        for key in self.settings.common_random:
            config = tree.assign(config, key, _COMMON)
        nodes = [(None, tree.resolve(config, "dgp")), *named_nodes(config, "estimators").items()]
        return {
            name: describe(components.as_recipe(_pruned(node), "dgp", checked=False))
            for name, node in nodes
        }

    def _add_cell(
        self,
        n: int,
        dgp: Known,
        estimators: dict[str, Known],
        metrics: dict[str, Known],
        streams: dict[str | None, str],
    ) -> dict[str, int]:
        level, law = self.settings.level, dgp.component.built
        keyed_n = None if "n" in self.settings.common_random else n
        stream = make_key(self.settings.seed, streams[None], keyed_n)
        everyone = (dgp, *estimators.values(), *metrics.values())
        guards = max(_guards(known.fingerprint) for known in everyone)
        reveals = all(callable(getattr(law, m, None)) for m in ("propensity", "outcome_regression"))
        observe = known_columns if reveals or hasattr(law, "prepare") else None
        new = Cell(law, n, stream, (), level, observe, guards, self._reserved)
        _, arms = self.cells.setdefault((stream, dgp.id, n, guards), (new, {}))
        scoring = tuple(sorted((name, metric.id) for name, metric in metrics.items()))
        found = {}
        for name, estimator in estimators.items():
            own = make_key(name, streams[name])
            key = make_key(stream, dgp.id, n, own, estimator.id, scoring, level)
            found[name] = series = int.from_bytes(key[:8], "little") >> 1
            if series not in self.plan.makers:
                self.plan.makers[series] = Makers(dgp, estimator, metrics)
                scorers = {name: metric.component.built for name, metric in metrics.items()}
                arms[series] = Arm(name, estimator.component.built, own, series, scorers)
        return found

    def _know(self, node: Any, role: Hashable, build: Callable[[Any], Component]) -> Known:
        key = role, _frozen(node)
        if key not in self._known:
            component = build(node)
            recipe = _located(components.without_defaults(component.recipe), self.source)
            found = self.plan.fingerprinter.of(recipe, _ALWAYS if role == "dgp" else ())
            nonce = self._nonce if found.unreadable else b""
            id_ = make_key(found.own, found.code, component.given, nonce).hex()
            # The node is kept, since its key holds the ids of the objects in it.
            self._known[key] = node, Known(component, describe(component.recipe), found, id_)
        return self._known[key][1]


def named_nodes(config: dict[str, Any], key: str) -> dict[str, Any]:
    """The resolved estimators or metrics, by name. One set to null is left out."""
    nodes = tree.resolve(config, key) or {}
    if isinstance(nodes, list | tuple) and all(map(callable, nodes)):
        names = [getattr(node, "__name__", type(node).__name__) for node in nodes]
        nodes = dict(zip(names, nodes, strict=True)) if len(set(names)) == len(names) else nodes
    if not isinstance(nodes, Mapping) or "_target_" in nodes:
        raise UsageError(f"{key} must give each a name, as in {key}: {{mine: {{_target_: ...}}}}.")
    return {str(name): node for name, node in nodes.items() if node is not None}


def _guards(fingerprint: Fingerprint) -> Guards:
    if fingerprint.is_built_in:
        return Guards.NONE
    return Guards.PYTHON if Part("library", "random") in fingerprint.parts else Guards.NUMPY


def _frozen(node: Any) -> Hashable:
    if type(node) is dict:
        return tuple([(name, _frozen(member)) for name, member in node.items()])
    if type(node) is list:
        return ("list", *map(_frozen, node))
    return repr(node) if isinstance(node, str | int | float | None) else id(node)


def _pruned(node: Any) -> Any:
    if type(node) is list:
        return list(map(_pruned, node))
    if type(node) is not dict:
        return node
    is_top_label = "_target_" in node
    return {
        name: _pruned(member)
        for name, member in node.items()
        if not (isinstance(member, str) and member == _COMMON)
        and not (is_top_label and name == "label")
    }


def _located(recipe: Any, source: Source) -> Any:
    """The recipe with the files that lie beside the config named by their paths."""
    if type(recipe) in (list, tuple):
        return [_located(member, source) for member in recipe]
    if type(recipe) is dict:
        return {name: _located(member, source) for name, member in recipe.items()}
    return components.found_beside(recipe, source.roots)
