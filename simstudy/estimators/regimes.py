"""Treatments given over time: the order of the columns, and rules that assign the treatments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from simstudy.core.columns import refuse
from simstudy.core.errors import UnknownColumn, UsageError
from simstudy.core.expressions import parse
from simstudy.core.sample import Sample
from simstudy.estimators.missing import fill_unseen

Rule = float | str | Callable[[dict[str, np.ndarray]], Any]


@dataclass(frozen=True)
class Visit:
    """One time point. `history` is all that precedes its treatment, its own `covariates` too."""

    covariates: tuple[str, ...]
    treatment: str
    uncensored: str | None
    history: tuple[str, ...]


def make_visits(treatments: Any, covariates: Any, censoring: Any) -> tuple[Visit, ...]:
    if isinstance(treatments, str) or not isinstance(treatments, Sequence) or not treatments:
        raise UsageError(f"treatments must list columns in time order, not {treatments!r}.")
    count = len(treatments)
    if not isinstance(covariates, list | tuple):
        raise UsageError(f"covariates must hold a list for each treatment, not {covariates!r}.")
    groups = [
        tuple(group) if isinstance(group, list | tuple) else () if group is None else (group,)
        for group in for_each_visit("covariates", covariates, count)
    ]
    visits: list[Visit] = []
    history: tuple[str, ...] = ()
    for group, treatment, uncensored in zip(
        groups, treatments, for_each_visit("censoring", censoring, count), strict=True
    ):
        visits.append(Visit(group, treatment, uncensored, history + group))
        history += (*group, treatment)
    names = [*history, *(visit.uncensored for visit in visits if visit.uncensored is not None)]
    for name in names:
        if not isinstance(name, str) or names.count(name) > 1:
            raise UsageError(
                f"Name each column once among treatments, covariates and censoring, not {name!r}. "
                "A covariate stays in the history of every later treatment."
            )
    return tuple(visits)


def for_each_visit(option: str, value: Any, count: int) -> tuple[Any, ...]:
    """An option that is one value for all time points, or a list with one for each."""
    if not isinstance(value, list | tuple):
        return (value,) * count
    if len(value) != count:
        raise UsageError(
            f"{option} needs an entry for each of the {count} treatments, but has {len(value)}."
        )
    return tuple(value)


def check_rule(rule: Any, visit: Visit) -> None:
    if isinstance(rule, str):
        check_past(f"The rule '{rule}'", [n for n in parse(rule).names if n != "pi"], visit.history)
    elif not callable(rule) and not (isinstance(rule, Real) and rule in (0, 1)):
        raise UsageError(
            f"A regime's entry is 0, 1, an expression such as 'L1 > 0' or a function, not {rule!r}."
        )


def check_past(what: str, names: Sequence[str], past: Sequence[str]) -> None:
    for name in names:
        if name not in past:
            raise UnknownColumn(
                f"{what} uses '{name}', but the columns known by then are: {', '.join(past)}. "
                "Give a list, with an entry for each treatment."
            )


def follow_up(data: Sample, visits: Sequence[Visit]) -> tuple[Sample, list[np.ndarray]]:
    """The sample with stand-ins after censoring, and who is seen at each visit and at the end."""
    seen = [np.ones(data.n_rows, dtype=bool)]
    for visit in visits:
        own = [*visit.covariates, visit.treatment, *filter(None, [visit.uncensored])]
        data = fill_unseen(data, own, seen[-1])
        stays = True if visit.uncensored is None else data.binary(visit.uncensored) == 1
        seen.append(seen[-1] & stays)
    return fill_unseen(data, [data.roles.outcome], seen[-1]), seen


def assigned(data: Sample, visits: Sequence[Visit], rules: Sequence[Rule]) -> dict[str, np.ndarray]:
    """Each treatment under the regime. A rule sees the regime's own earlier treatments."""
    given: dict[str, np.ndarray] = {}
    for visit, rule in zip(visits, rules, strict=True):
        past = {name: given[name] if name in given else data[name] for name in visit.history}
        rule = parse(rule) if isinstance(rule, str) else rule
        values = np.asarray(rule(past) if callable(rule) else rule, dtype=np.float64)
        if values.shape not in ((), (data.n_rows,)):
            raise UsageError(f"The rule for '{visit.treatment}' must give one value for each row.")
        values = np.full(data.n_rows, values)
        refuse(visit.treatment, values, (values != 0) & (values != 1), "needs a rule giving 0 or 1")
        given[visit.treatment] = values
    return given
