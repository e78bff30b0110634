"""A study's estimators, applied to one real data set."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import polars as pl

from simstudy.core.errors import DataError, UsageError, check_choice
from simstudy.core.estimate import as_estimates
from simstudy.core.identity import describe
from simstudy.core.sample import Sample
from simstudy.core.streams import make_key
from simstudy.core.threads import one_thread
from simstudy.runner import results
from simstudy.runner.batch import COLUMNS, RESULTS, TEXT, Note
from simstudy.runner.isolation import Guards, Isolation, isolated
from simstudy.study.config import components, tree
from simstudy.study.config.components import Component
from simstudy.study.config.settings import Settings, sizes
from simstudy.study.config.source import Source
from simstudy.study.data_file import RealData, real_data
from simstudy.study.grid import as_text, coordinates
from simstudy.study.planning import named_nodes, read_settings

Row = dict[str, Any]
_NUMBERS = RESULTS[1:]
_TYPES: dict[str, Any] = {
    "n": pl.Int64,
    **dict.fromkeys(("estimator", "target"), pl.String),
    **dict.fromkeys(_NUMBERS, pl.Float64),
    **dict.fromkeys(("status", "stage", "message"), pl.String),
    "seconds": pl.Float64,
}
_EXAMPLE_ROWS = 200


@dataclass(frozen=True)
class Analysis:
    """`variants` pair the grid values that change an estimator with the estimators there."""

    data: RealData
    settings: Settings
    variants: list[tuple[dict[str, Any], dict[str, Component]]]

    @property
    def grid_keys(self) -> list[str]:
        return list(self.variants[0][0])

    def rows(self) -> pl.DataFrame:
        """One row for each estimator, method and target; a failure is a row too."""
        key = make_key(self.settings.seed, "real data")
        samples = [self.data.sample().bound(key)]
        if self.data.aliases:
            samples.append(self.data.sample(aliased=True).bound(key))
        done: dict[bytes, list[Row]] = {}
        rows = []
        with one_thread(), isolated(Guards.PYTHON) as isolation:
            for at, estimators in self.variants:
                for name, estimator in estimators.items():
                    stream = make_key(key, name, describe(estimator.recipe))
                    if stream not in done:
                        done[stream] = self._call(isolation, stream, name, estimator.built, samples)
                    rows += [at | row for row in done[stream]]
        return _frame(rows, self.grid_keys)

    def _call(
        self, isolation: Isolation, stream: bytes, name: str, estimator: Any, samples: list[Sample]
    ) -> list[Row]:
        began = perf_counter()
        try:
            rows = _first_fitting(
                samples, partial(isolation.call, stream, self._estimate, name, estimator)
            )
        except (Exception, SystemExit) as failure:
            rows = [{"estimator": name, **_noted(results.note_of(failure, "estimate"))}]
        common = {"n": samples[0].n_rows, "seconds": perf_counter() - began}
        warning = _noted(Note("ok", None, "; ".join(isolation.warned)))
        return [common | warning | row for row in rows]

    def _estimate(self, name: str, estimator: Any, sample: Sample, rng: Any) -> list[Row]:
        level, reserved, rows = self.settings.level, (*COLUMNS, *self.grid_keys), []
        for result in as_estimates(estimator(sample, rng)):
            labels = results.group_labels(result)
            extras = dict(result.extras or {})
            group = (
                [(result, extras)]
                if labels is None
                else results.members(result, labels, extras, level)
            )
            for member, own in group:
                numbers, note = results.checked(member, level)
                row = {
                    "estimator": name if result.method is None else f"{name}.{result.method}",
                    "target": str(member.target),
                    **dict(zip(_NUMBERS, numbers, strict=True)),
                    **results.stored_extras(own, reserved),
                    **({} if member.df is None else {"df": float(member.df)}),
                }
                rows.append(row | _noted(note) if note else row)
        return rows


def plan_analysis(table: pl.DataFrame, source: Source) -> Analysis:
    """Build the estimators and check the data. Nothing is fitted."""
    settings = read_settings(source)
    if not isinstance(settings.columns, Mapping):
        raise UsageError("Name columns one by one, as in columns.outcome=y columns.treatment=a.")
    variants = list(_variants(source, settings, len(table)))
    return Analysis(real_data(table, settings.columns, _example(source)), settings, variants)


def _variants(
    source: Source, settings: Settings, n: int
) -> Iterator[tuple[dict[str, Any], dict[str, Component]]]:
    found = []
    for scenario in source.scenarios():
        config = source.config(scenario)
        nodes = named_nodes(config | {"n": n}, "estimators")
        if not nodes:
            raise UsageError("The study has no estimators.")
        for name in settings.only:
            check_choice("estimator", name, nodes)
        nodes = {name: node for name, node in nodes.items() if name in (settings.only or nodes)}
        found.append((coordinates(config, scenario, source.grid_keys), describe(nodes), nodes))
    keys = source.grid_keys
    for key in sorted(keys, key=lambda key: key.startswith("estimators")):
        others = [other for other in keys if other != key]
        pairs = {(describe([at[k] for k in others]), text) for at, text, _ in found}
        if len(pairs) == len(dict(pairs)):  # the other keys tell the estimators apart
            keys = others
    distinct = {describe([at[key] for key in keys]): (at, nodes) for at, _, nodes in found}
    for at, nodes in distinct.values():
        built = {
            name: components.estimator(node, name, settings, source.roots)
            for name, node in nodes.items()
        }
        yield {key: at[key] for key in keys}, built


def _example(source: Source) -> Sample | None:
    """A sample of the study's DGP, which shows the columns and their roles."""
    config = source.config(source.scenarios()[0])
    if tree.lookup(config, "dgp") is None:
        return None
    n = min(sizes(tree.resolve(config, "n") or _EXAMPLE_ROWS))
    dgp = components.dgp(tree.resolve(config | {"n": n}, "dgp"), source.roots).built
    with isolated(Guards.PYTHON) as isolation:
        if hasattr(dgp, "prepare"):
            dgp = isolation.call(b"prepare", dgp.prepare, n)
        drawn = isolation.call(b"example", dgp.sample, n)
    return drawn if isinstance(drawn, Sample) else Sample(drawn, getattr(dgp, "roles", None))


def _first_fitting(samples: list[Sample], estimate: Callable[[Sample], list[Row]]) -> list[Row]:
    """Tries the file's column names, then the DGP's.

    No column has both at once, since setting the treatment under one would leave the other.
    """
    mistakes = []
    for sample in samples:
        try:
            return estimate(sample)
        except DataError:
            raise
        except (UsageError, KeyError) as mistake:
            mistakes.append(mistake)
    raise mistakes[-1]


def _noted(note: Note) -> Row:
    return {"status": note.status, "stage": note.stage, "message": note.message or None}


def _frame(rows: list[Row], grid_keys: list[str]) -> pl.DataFrame:
    rows = [{name.removesuffix(TEXT): value for name, value in row.items()} for row in rows]
    columns = []
    for name in dict.fromkeys([*grid_keys, *_TYPES, *(name for row in rows for name in row)]):
        values = [row.get(name) for row in rows]
        if any(isinstance(value, str) for value in values):
            values = [None if value is None else as_text(value) for value in values]
        columns.append(pl.Series(name, values, _TYPES.get(name), strict=False))
    return pl.DataFrame(columns)
