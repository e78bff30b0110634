"""Running a study from Python."""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from simstudy.study.config.overrides import Override, parse_override
from simstudy.study.config.source import load_source
from simstudy.study.planning import plan_study
from simstudy.study.running import Outcome, run_study


def run(
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    overrides: Sequence[str] | str = (),
    **keys: Any,
) -> pl.DataFrame:
    """Compute what a study lacks, report it, and return its rows.

    `config` is a YAML file or a dict; `experiment="book"` names a built-in study. Any top-level
    key may be a keyword, and `dgp`, `estimators` and `metrics` take plain objects and functions.
    `overrides` are as on the command line. With `workers=1` and no `timeout`, it all runs in
    this process.
    """
    texts = [overrides] if isinstance(overrides, str) else list(overrides)
    if isinstance(config, str) and "=" in config and not Path(config).exists():
        texts.insert(0, config)
        config = None
    stated = dict(_plain(config)) if isinstance(config, Mapping) else {}
    file = None if config is None or isinstance(config, Mapping) else Path(config)
    given = [Override(key, [_plain(value)]) for key, value in (stated | keys).items()]
    source = load_source(file, [*given, *map(parse_override, texts)])
    plan = plan_study(source)
    outcome = run_study(plan, _command(file, stated | keys, texts), in_process=True)
    finish(outcome, plan.settings.report)
    for name in outcome.always_failing:
        warnings.warn(f"Estimator '{name}' failed in every replication.", stacklevel=2)
    return outcome.export.frame()


def finish(outcome: Outcome, report: bool) -> None:
    if report and outcome.is_whole:
        from simstudy.study.reporting import report_study

        report_study(outcome.folder)


def _plain(value: Any) -> Any:
    if type(value).__module__.startswith("omegaconf"):
        from omegaconf import OmegaConf

        return OmegaConf.to_container(value)
    return value


def _command(file: Path | None, keys: Mapping[str, Any], overrides: Sequence[str]) -> str:
    if not keys.keys() - {"experiment"}:
        named = [f"{key}={value}" for key, value in keys.items()]
        return shlex.join(["simstudy", "run", *([str(file)] if file else named), *overrides])
    from simstudy.core.identity import describe

    given = keys | ({"overrides": overrides} if overrides else {})  # type: ignore[operator]
    arguments = [f"{key}={describe(value)[:1000]}" for key, value in given.items()]
    return f"simstudy.run({', '.join([repr(str(file))] * bool(file) + arguments)})"
