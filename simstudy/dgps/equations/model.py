"""A law's options, checked and arranged for drawing."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.columns import respellings
from simstudy.core.errors import UsageError, check_choice
from simstudy.core.expressions import CONSTANTS, syntax
from simstudy.core.roles import Roles
from simstudy.designs.assignment import check_design
from simstudy.dgps.equations.plasmode import checked, source_columns
from simstudy.dgps.equations.reading import constants
from simstudy.dgps.equations.system import System, is_named

if TYPE_CHECKING:
    from simstudy.dgps.equations.law import Equations


@dataclass(frozen=True)
class Model:
    """`equations` made `system` out of `start`. A design stands in it as a coin of its share.

    `affected` are the variables that the treatment changes, and `before` the others but itself.
    """

    start: System
    equations: Mapping[str, Any]
    system: System
    design: Any
    roles: Roles
    observed: tuple[str, ...]
    hidden: tuple[str, ...]
    before: tuple[str, ...]
    affected: tuple[str, ...]


def build(law: "Equations") -> Model:
    design, equations = _design_and_equations(law)
    table = _table(law, equations)
    defaults = {k: v for k, v in CONSTANTS.items() if k not in equations and k not in table}
    start = System.start(defaults | constants(law.params), table)
    system = start.extended(equations)
    named = [name for name in system.variables if is_named(name)]
    _check_names(law, named)

    kept = {*(law.covariates or ()), law.treatment, law.outcome, *law.variables, *law.missing}
    observed = [name for name in named if name in kept and name not in law.hidden]
    later = system.downstream([law.treatment, law.outcome])
    covariates = [name for name in observed if name not in later]
    roles = Roles(
        law.outcome, law.treatment, covariates if law.covariates is None else law.covariates
    )
    for name in (*roles.covariates_among(observed), *law.missing):
        check_choice("observed variable", name, observed)

    system = system.extended({lost(k): f"bernoulli({p})" for k, p in law.missing.items()})
    changed = system.downstream([law.treatment])
    return Model(
        start,
        equations,
        system,
        design,
        roles,
        tuple(observed),
        hidden=tuple(name for name in named if name not in observed),
        before=tuple(name for name in system.variables if name not in changed),
        affected=tuple(name for name in system.variables if name in changed - {law.treatment}),
    )


def lost(name: str) -> str:
    """The variable that says where `name` is missing."""
    return f"missing~{name}"


def names_in(equations: Iterable[Any]) -> set[str]:
    """The variables and parameters that these equations read."""
    trees = [syntax(text) for text in equations if isinstance(text, str)]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}


def _design_and_equations(law: "Equations") -> tuple[Any, dict[str, Any]]:
    if law.design is None:
        return None, dict(law.variables)
    design = check_design(law.design)
    coin = {law.treatment: f"bernoulli({float(getattr(design, 'share', 0.5))!r})"}
    if law.treatment in law.variables:
        return design, {**law.variables, **coin}
    items = list(law.variables.items())
    first_use = next(
        (
            place
            for place, (name, text) in enumerate(items)
            if name == law.outcome or law.treatment in names_in([text])
        ),
        len(items),
    )
    return design, dict(items[:first_use]) | coin | dict(items[first_use:])


def _table(law: "Equations", equations: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The data's columns that the law uses. An equation replaces the column of its name."""
    if law.data is None:
        return {}
    columns = source_columns(law.data)
    if law.covariates is None:
        raise UsageError(
            "A plasmode needs `covariates`: the columns that estimators may adjust for."
            f" The data has {', '.join(columns)}."
        )
    rules = [rule for settings in law.interventions.values() for rule in settings.values()]
    texts = [*equations.values(), *law.missing.values(), *law.targets.values(), *rules]
    used = {*law.covariates, *law.hidden, law.treatment, *names_in(texts)} - equations.keys()
    renamed = respellings(columns, {*law.covariates} - equations.keys())
    columns = {renamed.get(name, name): values for name, values in columns.items()}
    for name in law.covariates:
        check_choice("column", name, [*columns, *equations])
    for name in sorted(names_in(equations.values()) - {*law.params, *CONSTANTS, *equations}):
        check_choice("column or parameter", name, [*columns, *law.params])
    return checked({name: values for name, values in columns.items() if name in used})


def _check_names(law: "Equations", named: list[str]) -> None:
    if not law.variables:
        raise UsageError("Equations needs `variables`, such as {Y: 'normal(0, 1)'}.")
    for name in [*law.variables, *law.targets, *law.interventions]:
        if not is_named(name):
            raise UsageError(f"A name cannot hold '~', as '{name}' does.")
    for name in [*law.hidden, *law.missing]:
        check_choice("variable", name, named)
    for role, default in (("outcome", Roles.outcome), ("treatment", Roles.treatment)):
        name = getattr(law, role)
        if name != default:  # a law need not have a treatment or an outcome
            check_choice(role, name, named)
        if name in (law.covariates or ()):
            raise UsageError(f"'{name}' is the {role}, so it cannot be a covariate.")
    for settings in law.interventions.values():
        check_choice("outcome", law.outcome, named)
        for name in settings:
            check_choice("variable to intervene on", name, named)
