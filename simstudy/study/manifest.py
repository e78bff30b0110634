"""A study's manifest: what was asked for, and which stored rows answer it."""

import json
import platform
import subprocess
import sys
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.core.errors import UsageError
from simstudy.core.files import write_atomically
from simstudy.core.identity import describe
from simstudy.runner.export import Layout, View
from simstudy.runner.fingerprint.code import name_of
from simstudy.runner.store import FORMAT_VERSION
from simstudy.study.config import tree
from simstudy.study.planning import Known, Plan

NAME = "manifest.json"


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / NAME).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(f"{folder} is not a study's folder: it has no {NAME}.") from None
    except ValueError:
        raise UsageError(
            f"{folder / NAME} is damaged. Run the study again to rewrite it."
        ) from None
    if manifest.get("format_version", 0) > FORMAT_VERSION:
        raise UsageError(f"{folder} was written by a newer simstudy. Upgrade to read it.")
    return manifest


def layout_of(manifest: Mapping[str, Any]) -> Layout:
    views = [View(**view) for view in manifest["views"]]
    counts = {int(series): made["replications"] for series, made in manifest["series"].items()}
    return Layout(manifest["grid_keys"], views, counts)


def write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    lines = [
        f" {json.dumps(key)}: {json.dumps(v, default=describe)}" for key, v in manifest.items()
    ]
    write_atomically(folder / NAME, "{\n" + ",\n".join(lines) + "\n}\n")


def manifest_of(plan: Plan, replications: Mapping[int, int], command: str) -> dict[str, Any]:
    from importlib.metadata import version

    settings, firsts = plan.settings, _first_makers(plan)
    everyone = plan.known
    parts = plan.fingerprinter.digests
    libraries = {part.name: found for part, found in parts.items() if part.kind == "library"}
    return {
        "format_version": FORMAT_VERSION,
        "name": settings.name or plan.source.name,
        "title": settings.title,
        "aims": settings.aims,
        "command": command,
        "config": _config(plan),
        "grid_keys": plan.source.grid_keys,
        "labels": {n: k.component.label for n, k in firsts.items() if k.component.label},
        "descriptions": {
            "dgp": _summary(next(iter(plan.makers.values())).dgp),
            "estimators": {name: _summary(known) for name, known in firsts.items()},
        },
        "level": settings.level,
        "null_value": settings.null_value,
        "precision": settings.precision,
        "libraries": {"python": platform.python_version(), "simstudy": version("simstudy")}
        | {
            name: found
            for name, found in sorted(libraries.items())
            if name not in sys.stdlib_module_names
        },
        "git_commit": _git_commit(plan.source.roots[0] if plan.source.roots else Path()),
        "views": [vars(view) for view in plan.views],
        "series": {
            str(series): {
                "replications": replications[series],
                "dgp": made.dgp.id,
                "estimator": made.estimator.id,
                "metrics": {name: known.id for name, known in made.metrics.items()},
            }
            for series, made in plan.makers.items()
        },
        "components": {
            id_: [known.description[:500], known.fingerprint.own, known.fingerprint.code]
            for id_, known in everyone.items()
        },
        "code": {
            known.fingerprint.code: {
                name_of(part): found for part, found in known.fingerprint.parts.items()
            }
            for known in {known.fingerprint.code: known for known in everyone.values()}.values()
        },
    }


def _first_makers(plan: Plan) -> dict[str, Known]:
    firsts: dict[str, Known] = {}
    for view in plan.views:
        for name, series in view.series.items():
            firsts.setdefault(name, plan.makers[series].estimator)
    return firsts


def _summary(known: Known) -> str:
    """The first paragraph of a component's own docstring, and its name and options."""
    built = known.component.built
    maker = getattr(built, "func", built)
    text = (getattr(maker, "__doc__", None) or "").strip()
    is_generated = text.startswith(f"{type(maker).__name__}(")
    about = "" if is_generated else " ".join(text.split("\n\n")[0].replace("`", "").split())
    return f"{about} {textwrap.shorten(known.description.replace(',', ', '), 300)}".strip()


def _config(plan: Plan) -> dict[str, Any]:
    """The config of the first scenario, resolved, with the whole grid."""
    source = plan.source
    config = source.config(source.scenarios()[0])
    single = config | {"n": plan.views[0].n}
    resolved = {key: _resolved(single, key) for key in config if key not in ("grid", "scenarios")}
    stated = {
        key: getattr(plan.settings, key) for key in ("replications", "seed", "level", "null_value")
    }
    sizes = list(dict.fromkeys(view.n for view in plan.views))
    grid = {"n": sizes, "grid": source.axes} | (
        {"scenarios": source.listed} if source.listed else {}
    )
    return _with_text_keys(resolved | stated | grid)


def _resolved(config: dict[str, Any], key: str) -> Any:
    with suppress(UsageError):  # a value that nothing uses need not resolve
        return tree.resolve(config, key)
    return config[key]


def _with_text_keys(node: Any) -> Any:
    if isinstance(node, Mapping):
        return {str(key): _with_text_keys(member) for key, member in node.items()}
    return list(map(_with_text_keys, node)) if isinstance(node, list | tuple) else node


def _git_commit(folder: Path) -> str | None:
    with suppress(OSError):
        command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
        return (
            subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.strip()
            or None
        )
    return None
