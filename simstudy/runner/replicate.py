"""The inner loop: draw a sample, call each estimator on it, and keep the rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from simstudy.core.errors import DataError, UsageError, unknown
from simstudy.core.estimate import Estimate, as_estimates
from simstudy.core.sample import Sample
from simstudy.runner import results
from simstudy.runner.batch import COLUMNS, Batch, Note
from simstudy.runner.isolation import Isolation, isolated
from simstudy.runner.plan import Arm, Cell, Slice
from simstudy.runner.prepare import Truth

DRAW = -1  # stands for the DGP where an arm's position is expected
HAND_BACK_SECONDS = 1.5
HAND_BACK_ROWS = 100_000


@dataclass(frozen=True)
class Rules:
    """How failures are treated.

    With `strict` a mistake is raised; with `debug`, every failure is. `verdicts` holds
    the calls, by replication and arm, that are known to end their process and so are not made.
    """

    strict: bool = False
    debug: bool = False
    verdicts: Mapping[tuple[int, int], tuple[Note, float]] = field(default_factory=dict)


def replicate(
    cell: Cell,
    truth: Truth,
    piece: Slice,
    rules: Rules,
    announce: Callable[[int, int], None] = lambda replication, arm: None,
) -> Batch:
    """The rows of a prepared cell, for as much of `piece` as fits in a second or two."""
    batch = Batch(tuple(cell.arms[arm].series for arm in piece.arms), piece.start, piece.start)
    # Freeing one large block makes glibc keep smaller ones, so arrays stop page-faulting.
    np.empty(4_000_000)
    began = perf_counter()
    with isolated(cell.guards) as isolation:
        current = _Replication(cell, truth, rules, batch, isolation, announce)
        for replication in range(piece.start, piece.stop):
            current.run(replication, piece.arms)
            batch.stop += 1
            if perf_counter() - began > HAND_BACK_SECONDS or len(batch.rows) > HAND_BACK_ROWS:
                break
    batch.pack()
    batch.seconds = perf_counter() - began
    return batch


class _Replication:
    def __init__(
        self,
        cell: Cell,
        truth: Truth,
        rules: Rules,
        batch: Batch,
        isolation: Isolation,
        announce: Callable[[int, int], None],
    ) -> None:
        self.cell, self.truth, self.rules, self.batch = cell, truth, rules, batch
        self.isolation, self.announce = isolation, announce
        self.roles = getattr(cell.dgp, "roles", None)
        self.reserved = frozenset((*COLUMNS, *cell.reserved))

    def run(self, replication: int, arms: Sequence[int]) -> None:
        self.replication, self.truths = replication, self.truth.values
        self.known: dict[str, Mapping[str, Any]] = {}
        key = self.cell.stream + replication.to_bytes(8, "little")
        failure = self._attempt(DRAW, "sample", self._draw, key)
        for position in arms:
            arm = self.cell.arms[position]
            failed = failure or self._attempt(position, "estimate", self._call, arm, key)
            if failed:
                self._fail(arm, *failed)
        if not failure:
            self.sample.release()

    def _attempt(
        self, position: int, stage: str, step: Callable[..., None], *arguments: Any
    ) -> tuple[Note, float] | None:
        if self.rules.verdicts and (self.replication, position) in self.rules.verdicts:
            return self.rules.verdicts[self.replication, position]
        self.announce(self.replication, position)
        self.stage, self.began = stage, perf_counter()
        try:
            step(*arguments)
        except (Exception, SystemExit) as failure:
            if self.rules.debug:
                raise
            if self.rules.strict and _is_mistake(failure):
                who = "DGP" if position == DRAW else f"Estimator '{self.cell.arms[position].name}'"
                raise UsageError(f"{who}: {failure}") from None
            return results.note_of(failure, self.stage), perf_counter() - self.began
        return None

    def _draw(self, key: bytes) -> None:
        drawn = self.isolation.call(key, self.cell.dgp.sample, self.cell.n)
        sample = drawn if isinstance(drawn, Sample) else Sample(drawn, self.roles)
        self.sample = sample.bound(key, self.cell.dgp)
        self.draw_warned = self.isolation.warned.copy()
        if sample.truth:
            self.truths = self.truths | results.flat_truth(sample.truth)

    def _call(self, arm: Arm, key: bytes) -> None:
        rows = self.isolation.call(key + arm.stream, self._estimate, arm)
        warned = self.draw_warned + self.isolation.warned
        warning = Note("ok", None, "; ".join(warned)) if warned else None
        for method, target, numbers, note, extras in rows:
            row = (self.replication, self.truths.get(target), *numbers, self.seconds)
            self.batch.add((arm.series, method, target), row, note or warning, extras)

    def _estimate(self, arm: Arm, rng: Any) -> list[tuple]:
        found = as_estimates(arm.estimator(self.sample, rng))
        self.seconds = perf_counter() - self.began
        rows = []
        for result in found:
            extras = self._scores(arm, result) if arm.metrics else result.extras
            labels = results.group_labels(result)
            if labels is None:
                rows.append(self._row(result, result, extras))
            else:
                group = results.members(result, labels, extras or {}, self.cell.level)
                rows += [self._row(result, member, own) for member, own in group]
        if len(rows) > 1 and len({row[:2] for row in rows}) < len(rows):
            raise UsageError("It returned one target twice. Give each Estimate its own `method`.")
        return rows

    def _scores(self, arm: Arm, result: Estimate) -> dict[str, Any]:
        scores = dict(result.extras or {})
        self.stage = "metric"
        for name, metric in arm.metrics.items() if result.failure is None else ():
            score = metric(result, self.sample, self.cell.dgp)
            scores |= score if isinstance(score, Mapping) else {name: score}
        self.stage = "estimate"
        return scores

    def _row(self, parent: Estimate, result: Estimate, extras: Any) -> tuple:
        target = result.target
        if not isinstance(parent.target, str):
            raise UsageError("An Estimate's first argument is its target's name, such as 'ate'.")
        numbers, note = results.checked(result, self.cell.level)
        is_test = result.estimate is None and result.lower is None and result.upper is None
        if target not in self.truths and parent.target not in self.truths and not is_test:
            raise UsageError(f"The DGP has no such truth. {unknown('target', target, self.truths)}")
        stored = results.stored_extras(extras, self.reserved) if extras else {}
        if result.df is not None:
            stored["df"] = float(result.df)
        if self.truth.mcse or self.cell.observe:
            stored |= self._known(target)
        method = None if parent.method is None else str(parent.method)
        return method, target, numbers, note, stored

    def _known(self, target: str) -> Mapping[str, Any]:
        """What the law knows of this sample and target, the same whoever asks first."""
        if target not in self.known:
            known = {}
            if self.truth.mcse.get(target) and target not in self.sample.truth:
                known["truth_mcse"] = self.truth.mcse[target]
            if self.cell.observe and not target.endswith("]"):
                warned = len(self.isolation.warned)
                observed = self.cell.observe(self.sample, self.truth.stated, (target,))
                known |= observed.get(target, {})
                del self.isolation.warned[warned:]
            self.known[target] = known
        return self.known[target]

    def _fail(self, arm: Arm, note: Note, seconds: float) -> None:
        """A row for each target that the estimator may report; the export keeps those it does."""
        declared = getattr(arm.estimator, "targets", None)
        declared = [declared] if isinstance(declared, str) else declared
        if not isinstance(declared, list | tuple):
            declared = []
        targets = [target for target in self.truths if target.split("[")[0] in declared]
        for target in targets or self.truths or ["none"]:
            row = (self.replication, self.truths.get(target), *results.NO_NUMBERS, seconds)
            self.batch.add((arm.series, None, target), row, note, None)


def _is_mistake(failure: BaseException) -> bool:
    return isinstance(failure, UsageError) and not isinstance(failure, DataError)
