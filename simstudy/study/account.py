"""What a run says before it starts and after it ends."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError
from simstudy.core.phrases import counted, few
from simstudy.runner.plan import Work, size, without
from simstudy.study.changes import changes
from simstudy.study.manifest import read_manifest
from simstudy.study.planning import Plan
from simstudy.study.precision import Stopping


def opening(plan: Plan, folder: Path, wanted: Work, missing: Work) -> Iterator[str]:
    scenarios = len({tuple(view.at.values()) for view in plan.views})
    sizes = few([str(n) for n in sorted({view.n for view in plan.views})])
    least = "at least " if plan.settings.precision else ""
    yield (
        f"{folder}: {counted(scenarios, 'scenario')}, {counted(len(plan.estimators), 'estimator')}"
        f", n = {sizes}, {least}{counted(plan.settings.replications, 'replication')}"
    )
    reused = counted(size(wanted) - size(missing), "stored result")
    yield f"Reusing {reused}; computing {size(missing):,}{whose(plan, missing)}."
    for what in plan.unreadable[:3]:
        yield f"Rows that depend on {what} are always recomputed: it cannot be fingerprinted."


def causes(folder: Path, manifest: Mapping[str, Any], missing: Work) -> Iterator[str]:
    with suppress(UsageError):  # with no earlier manifest there is no cause to name
        for cause, names in changes(read_manifest(folder), manifest, missing).items():
            yield f"Recomputing {few(names)}: {cause} changed."


def shortfalls(plan: Plan, stopping: Stopping, present: Work) -> Iterator[str]:
    if capped := stopping.capped:
        yield (
            f"{counted(len(capped), 'cell')}{whose(plan, capped)} reached max_replications "
            f"({plan.settings.max_replications:,}) short of the precision asked."
        )
    for measure in stopping.unmeasured():
        yield f"No estimator gives {measure}, so its precision played no part."
    if left_out := without(stopping.asked(), present):
        yield f"only= left {counted(size(left_out), 'result')}{whose(plan, left_out)} uncomputed."


def whose(plan: Plan, series: Collection[int]) -> str:
    """The estimators of these series, in brackets, unless they are all of the study's."""
    names = {name: 0 for view in plan.views for name, own in view.series.items() if own in series}
    return f" ({few(list(names))})" if 0 < len(names) < len(plan.estimators) else ""
