"""The work done once for a cell: its law for this n, and that law's truths."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from simstudy.core.errors import UsageError
from simstudy.core.streams import make_key
from simstudy.runner.isolation import Guards, isolated
from simstudy.runner.plan import Cell
from simstudy.runner.results import flat_truth


@dataclass(frozen=True)
class Truth:
    """The truths as the law `stated` them, as flat `values`, and their Monte Carlo SEs."""

    stated: Mapping[str, Any]
    values: dict[str, float | None]
    mcse: dict[str, float | None]


class Preparer:
    """Prepares cells. A law that serves several sample sizes gives its truths once."""

    def __init__(self) -> None:
        self._truths: dict[int, Truth] = {}

    def __call__(self, cell: Cell) -> tuple[Cell, Truth]:
        if not hasattr(cell.dgp, "prepare"):
            if id(cell.dgp) not in self._truths:
                self._truths[id(cell.dgp)] = _truth(cell.dgp, cell.guards)
            return cell, self._truths[id(cell.dgp)]
        with isolated(cell.guards) as isolation:
            dgp = isolation.call(make_key(cell.stream, "prepare"), cell.dgp.prepare, cell.n)
        if not hasattr(dgp, "sample") or not hasattr(dgp, "truth"):
            raise UsageError(f"A DGP's prepare(n, rng) must return a DGP, not {dgp!r:.60}.")
        if dgp is cell.dgp and not _is_frozen(dgp):
            # It may have changed itself, and the next cell will change it again.
            dgp = deepcopy(dgp)
        return replace(cell, dgp=dgp), _truth(dgp, cell.guards)


def _is_frozen(dgp: Any) -> bool:
    return getattr(getattr(dgp, "__dataclass_params__", None), "frozen", False)


def _truth(dgp: Any, guards: Guards) -> Truth:
    def ask(_: Any) -> Truth:
        stated = dgp.truth()
        errors = dgp.truth_mcse() if hasattr(dgp, "truth_mcse") else {}
        return Truth(stated, flat_truth(stated), flat_truth(errors))

    with isolated(guards) as isolation:
        return isolation.call(b"truth", ask)
