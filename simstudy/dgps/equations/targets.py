"""Which truths a law has."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.errors import UsageError, check_choice
from simstudy.core.expressions import parse
from simstudy.dgps.equations.model import Model, names_in
from simstudy.dgps.equations.system import System
from simstudy.dgps.equations.truth import TREATED, Simulation, value_and_error

if TYPE_CHECKING:
    from simstudy.dgps.equations.law import Equations


def true_values(
    law: "Equations", model: Model, is_binary: bool, has_chance: bool
) -> dict[str, tuple[Any, Any]]:
    """Each target's value and Monte Carlo SE. Without `has_chance`, who is treated is unknown."""
    system, simulation = model.system, Simulation(int(law.draws), model.system.width)
    found: dict[str, np.ndarray] = {}

    def mean(changed: System, name: str, is_set: bool = False) -> np.ndarray:
        if not has_chance and not is_set and law.treatment in changed.upstream([name]):
            raise UsageError(f"The mean of '{name}' needs a design that states its `share`.")
        return simulation.mean(changed, name)

    with np.errstate(all="ignore"):
        has_outcome = law.outcome in system.variables and np.ndim(system.example[law.outcome]) < 2
        if is_binary and has_outcome:
            found = simulation.effects(system, law.treatment, law.outcome)
            if not has_chance:
                found = {k: v for k, v in found.items() if k not in ("att", "atc", TREATED)}
        for name, settings in law.interventions.items():
            found[name] = mean(_intervened(model, settings), law.outcome, law.treatment in settings)
        for name, text in law.targets.items():
            if names_in([text]) & (found.keys() - system.example.keys()):
                found[name] = _of_truths(text, found | system.params)
            else:
                found[name] = mean(system.extended({f"target {name}": text}), f"target {name}")
    return {name: value_and_error(quantity) for name, quantity in found.items()}


def _intervened(model: Model, settings: Mapping[str, Any]) -> System:
    table = model.start.table
    start = System.start(model.start.params, {k: v for k, v in table.items() if k not in settings})
    columns = {name: rule for name, rule in settings.items() if name in table}
    return start.extended({**columns, **model.equations, **settings})


def _of_truths(text: str, values: Mapping[str, Any]) -> np.ndarray:
    expression = parse(text)
    for name in expression.names:
        check_choice(f"truth or parameter in '{text}'", name, values)
    return expression.evaluate(values)
