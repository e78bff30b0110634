"""How far a study has come, what has failed, and what Slurm is doing with it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from simstudy.core.commands import replay_command
from simstudy.runner.backends import slurm
from simstudy.runner.export import Export, Layout
from simstudy.runner.plan import Work, size, without
from simstudy.runner.store import Store
from simstudy.study.manifest import layout_of, read_manifest
from simstudy.study.progress import failure_kind

_MOST_LINES = 15


def status(folder: Path) -> Iterator[str]:
    manifest = read_manifest(folder)
    tasks = slurm.tasks(folder)
    layout, store = layout_of(manifest), Store(folder).scan()
    wanted = {series: [(0, count)] for series, count in layout.replications.items()}
    missing = without(wanted, store.present())
    total, left = size(wanted), size(missing)
    state = f"{left:,} missing" if left else "complete"
    share = 100 * (total - left) // total
    yield f"{manifest['name']}: {total - left:,} of {total:,} results ({share}%), {state}"
    yield from _by_estimator(layout, wanted, missing)
    for path in store.damaged:
        yield f"Damaged, and to be recomputed by the next run: {path}"
    yield from _failures(folder, store, layout)
    yield from _tasks(tasks, missing)
    if without(missing, slurm.queued(tasks)):
        yield f"If no run is under way, go on with: {manifest['command']}"


def _by_estimator(layout: Layout, wanted: Work, missing: Work) -> Iterator[str]:
    series: dict[str, set[int]] = {}
    for view in layout.views:
        for name, own in view.series.items():
            series.setdefault(name, set()).add(own)
    for name, own_series in series.items():
        total, left = (size({s: work.get(s, []) for s in own_series}) for work in (wanted, missing))
        yield f"  {name:<{max(map(len, series))}}  {total - left:,} of {total:,}"


def _failures(folder: Path, store: Store, layout: Layout) -> Iterator[str]:
    if not any(entry.failed for series in layout.replications for entry in store.entries(series)):
        yield "No failures."
        return
    call = ["estimator", *layout.grid_keys, "n", "replication"]
    counts: Counter[tuple] = Counter()
    examples: dict[tuple, tuple[str, dict[str, object]]] = {}
    for block in Export(store, layout).blocks():
        failed = block.filter(pl.col("status") != "ok").select(*call, "status", "stage", "message")
        for *at, status_, stage, message in failed.unique(maintain_order=True).iter_rows():
            kind = at[0], status_, stage, failure_kind(message)
            counts[kind] += 1
            examples.setdefault(kind, (message, dict(zip(call, at, strict=True))))
    yield f"{counts.total():,} failures" + (":" if counts else ".")
    for kind, count in counts.most_common(_MOST_LINES):
        message, coordinates = examples[kind]
        yield f"  {count:,} x {kind[0]}, {kind[1]} at stage {kind[2]}: {message[:300]}"
        yield f"    {replay_command(folder, coordinates)}"
    if len(counts) > _MOST_LINES:
        yield f"  and {len(counts) - _MOST_LINES:,} more kinds"


def _tasks(tasks: Sequence[slurm.Task], missing: Work) -> Iterator[str]:
    if not tasks:
        return
    unclaimed, dead = without(missing, slurm.queued(tasks)), []
    for task in tasks:
        rest = without(unclaimed, task.work)
        if left := size(unclaimed) - size(rest):
            dead.append((task, left))
        unclaimed = rest
    states = Counter(task.state for task in tasks if task.state)
    counts = [f"{count} {state}" for state, count in states.items()]
    yield "Slurm tasks: " + ", ".join([*(counts or ["none queued"]), f"{len(dead)} dead"])
    for task, left in dead[:_MOST_LINES]:
        yield f"  Task {task.job} is dead with {left:,} results to go: {_last_words(task.log)}"


def _last_words(log: Path) -> str:
    if not log.is_file():
        return "it never started"
    lines = log.read_text(errors="replace").splitlines()
    telling = [line for line in lines if "CANCELLED" in line or "CodeDiffers:" in line]
    return f"{(telling or lines or [''])[-1].split('CodeDiffers: ')[-1][:200]} (see {log})"
