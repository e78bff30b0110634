"""Rows with their cells and summary, computed once and shared by tables, plots and verdicts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from simstudy.analysis.cells import Cells, sort_into_cells
from simstudy.analysis.groups import group_names
from simstudy.analysis.rows import Rows, as_rows
from simstudy.analysis.summary import summarize_cells
from simstudy.analysis.wording import value_text


@dataclass(frozen=True)
class Analysis:
    rows: Rows
    cells: Cells
    labels: Mapping[str, str]
    reference: str | None = None

    @cached_property
    def summary(self) -> pl.DataFrame:
        return summarize_cells(self.rows, self.cells, reference=self.reference)

    @cached_property
    def points(self) -> list[str]:
        """The targets that are members of a group."""
        keys = self.cells.keys
        return keys["target"].filter(group_names(keys).is_not_null()).unique().to_list()

    @cached_property
    def headline(self) -> pl.DataFrame:
        """The summary without the single points of groups."""
        return self.summary.filter(~pl.col("target").is_in(self.points))

    @cached_property
    def targets(self) -> list[str]:
        """Plain targets and whole groups."""
        counted = self.headline.filter(measure="n_attempted")
        return counted["target"].unique(maintain_order=True).to_list()

    @cached_property
    def estimators(self) -> list[str]:
        return self.cells.keys["estimator"].unique(maintain_order=True).to_list()

    @cached_property
    def scenarios(self) -> list[dict[str, Any]]:
        keys = self.rows.scenario_keys
        return self.cells.keys.select(keys).unique(maintain_order=True).to_dicts() if keys else [{}]

    @cached_property
    def varying(self) -> list[str]:
        """The scenario keys that take more than one value."""
        return [key for key in self.rows.scenario_keys if self.cells.keys[key].n_unique() > 1]

    def label(self, estimator: str) -> str:
        """A method `name.method` takes its estimator's label."""
        name, _, method = estimator.rpartition(".")
        if estimator not in self.labels and name in self.labels:
            return estimator if self.labels[name] == name else f"{self.labels[name]}: {method}"
        return self.labels.get(estimator, estimator)

    def name(self, estimator: str) -> str:
        """For tables, which cannot typeset a label's mathematics."""
        label = self.label(estimator)
        return value_text(estimator if "$" in label else label)

    def by_target(self, frame: pl.DataFrame) -> pl.DataFrame:
        order = {target: place for place, target in enumerate(self.targets)}
        place = pl.col("target").replace_strict(order, return_dtype=pl.Int64)
        return frame.sort(place, maintain_order=True)


def analyse(
    rows: Any,
    level: float | None = None,
    null_value: float = 0.0,
    by: Sequence[str] | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    reference: str | None = None,
) -> Analysis:
    """Prepares rows for plots and tables. `labels` are the estimators' readable names."""
    if isinstance(rows, Analysis):
        return rows
    source = as_rows(rows, by)
    given = {name: str(label) for name, label in (labels or {}).items() if label}
    uses = Counter(given.values())
    distinct = {
        name: f"{text} ({name})" if uses[text] > 1 else text for name, text in given.items()
    }
    return Analysis(source, sort_into_cells(source, level, null_value), distinct, reference)


def widen(summary: pl.DataFrame, measures: Sequence[str]) -> pl.DataFrame:
    """A row for each cell; `value NAME` and `mcse NAME` for those of `measures` that any has."""
    keys = summary.columns[: summary.columns.index("measure")]
    chosen = summary.filter(pl.col("measure").is_in([*measures, "n_attempted"]))
    wide = chosen.select(keys).unique(maintain_order=True)
    parts = chosen.partition_by("measure", as_dict=True)
    for name in dict.fromkeys(measures):
        if (name,) in parts and parts[name,]["value"].is_not_null().any():
            part = parts[name,].select(*keys, pl.col("value", "mcse").name.suffix(f" {name}"))
            wide = wide.join(part, keys, "left", nulls_equal=True, maintain_order="left")
    return wide
