"""What one plot shows: a target, some estimators and some scenarios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from simstudy.analysis import wording
from simstudy.analysis.analysed import Analysis, analyse
from simstudy.analysis.block import Block
from simstudy.analysis.measures import catalogue
from simstudy.analysis.measures.averages import MARGIN
from simstudy.analysis.summary import summarize_cells
from simstudy.core.errors import UsageError, check_choice, unknown

MOST_ESTIMATORS = 24


class NothingToPlot(UsageError):
    """The rows lack what this plot needs."""


@dataclass(frozen=True)
class Selection:
    analysis: Analysis
    target: str
    estimators: list[str]
    scenarios: list[dict[str, Any]]
    remarks: tuple[str, ...] = ()  # on what was left out

    @property
    def labels(self) -> list[str]:
        return [wording.value_text(self.analysis.label(name)) for name in self.estimators]

    @property
    def varying(self) -> list[str]:
        return [key for key in self.scenarios[0] if len(self.levels(key)) > 1]

    @property
    def names(self) -> list[str]:
        """Of the scenarios, by what tells them apart."""
        varying = self.varying
        return [wording.scenario_text(scenario, varying) for scenario in self.scenarios]

    def levels(self, key: str) -> list[Any]:
        values = list(dict.fromkeys(scenario[key] for scenario in self.scenarios))
        return sorted(values) if are_numbers(values) else values

    def note(self, *sentences: str) -> str:
        """Says what is shown and what is not."""
        fixed = [key for key in self.scenarios[0] if key not in self.varying]
        named = "target" in self.analysis.rows.given
        shown = [wording.value_text(self.target) if named else ""]
        subject = ", ".join(filter(None, [*shown, wording.scenario_text(self.scenarios[0], fixed)]))
        subject = subject and f"{'Target ' if named else ''}{subject}."
        return " ".join(filter(None, [subject, *self.remarks, *sentences]))

    def at_most(self, count: int) -> "Selection":
        """Of too many scenarios, keeps the first setting: its greatest n and a spread of others."""
        if len(self.scenarios) <= count:
            return self
        along = "n" if "n" in self.varying else self.varying[-1]
        first = self.scenarios[0]
        line = [
            scenario for scenario in self.scenarios if scenario | {along: first[along]} == first
        ]
        places = np.unique(np.linspace(len(line) - 1, 0, min(count, len(line))).round())
        remark = f"Shown: {len(places)} of {len(self.scenarios):,} scenarios."
        kept = [line[int(place)] for place in places]
        return replace(self, scenarios=kept, remarks=(*self.remarks, remark))

    def keeping(self, kept: Sequence[bool] | np.ndarray, needs: str) -> "Selection":
        """Only the estimators that have what the plot `needs`."""
        estimators = [name for name, keep in zip(self.estimators, kept, strict=True) if keep]
        if not estimators:
            raise NothingToPlot(f"This plot needs {needs}; target '{self.target}' has none.")
        return replace(self, estimators=estimators)

    def having(self, *measures: str) -> "Selection":
        found = [np.isfinite(self.measure(name)[0]).any(axis=1) for name in measures]
        return self.keeping(np.any(found, axis=0), " or ".join(measures))

    def measure(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Values and Monte Carlo SEs as (estimators, scenarios), with shares in per cent."""
        analysis = self.analysis
        extras = map(catalogue.name_of_extra, analysis.rows.extras)
        check_choice("measure", name, [*catalogue.MEASURES, *extras])
        is_point = self.target in analysis.points
        summary = analysis.summary if is_point else analysis.headline
        part = summary.filter(measure=name, target=self.target)
        if is_point and part.is_empty():  # a point of a large group has only the main measures
            summary = summarize_cells(analysis.rows, analysis.cells, [name], analysis.reference)
            part = summary.filter(target=self.target)
        scale = 100 if name in catalogue.SHARES else 1
        value, mcse = (self._spread(part, part[x].to_numpy() * scale) for x in ("value", "mcse"))
        return np.where(np.isfinite(value), value, np.nan), mcse

    def interval(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values and the limits of their 95% Monte Carlo intervals, exact where there are such."""
        value, mcse = self.measure(name)
        if f"{name}_lower" in catalogue.LIMITS:
            return value, self.measure(f"{name}_lower")[0], self.measure(f"{name}_upper")[0]
        return value, value - MARGIN * mcse, value + MARGIN * mcse

    def ideal(self, name: str) -> float | None:
        level = self.analysis.cells.level
        value = catalogue.ideal(name, level)
        if name == "rejection_rate" and np.isfinite(self.measure("size_p_value")[0]).any():
            value = 1 - level
        return value and value * (100 if name in catalogue.SHARES else 1)

    def blocks(self, *needs: str) -> tuple["Selection", list[dict[int, Block]]]:
        """The estimators that report `needs`, and for each its replications by scenario."""
        cells = self.analysis.cells.with_se if "se" in needs else self.analysis.cells
        index = np.flatnonzero(
            (cells.keys["target"] == self.target).to_numpy() & (cells.counts > 0)
        )
        found = []
        for row in self._spread(cells.keys[index], index):
            every = {s: Block(cells, np.array([int(i)])) for s, i in enumerate(row) if i >= 0}
            found.append({s: block for s, block in every.items() if block.has(*needs)})
        wanted = " and ".join(needs).replace("|", " or ")
        kept = self.keeping([bool(row) for row in found], f"rows of one target with {wanted}")
        return kept, [row for row in found if row]

    def _spread(self, keys: pl.DataFrame, values: np.ndarray) -> np.ndarray:
        names = list(self.scenarios[0])
        row = {name: place for place, name in enumerate(self.estimators)}
        column = {tuple(scenario.values()): place for place, scenario in enumerate(self.scenarios)}
        matrix = np.full((len(row), len(column)), np.nan)
        for cell, value in zip(keys.select("estimator", *names).iter_rows(), values, strict=True):
            if cell[0] in row and cell[1:] in column:
                matrix[row[cell[0]], column[cell[1:]]] = value
        return matrix


def select(
    rows: Any,
    target: str | None = None,
    estimators: Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    **options: Any,
) -> Selection:
    """`where` gives scenario keys a value or a list of them; `options` are those of `analyse`."""
    analysis = analyse(rows, **options)
    target = analysis.targets[0] if target is None else target
    check_choice("target", target, [*analysis.targets, *analysis.points])
    counted = analysis.summary if target in analysis.points else analysis.headline
    keys = counted.filter(measure="n_attempted", target=target)
    for name, wanted in (where or {}).items():
        check_choice("scenario key", name, analysis.rows.scenario_keys)
        values = list(wanted) if isinstance(wanted, list | tuple) else [wanted]
        present = keys[name].to_list()
        if missing := [value for value in values if value not in present]:
            raise UsageError(unknown(f"value of {name}", missing[0], dict.fromkeys(present)))
        keys = keys.filter(pl.Series([value in values for value in present]))
    known = keys["estimator"].unique(maintain_order=True).to_list()
    chosen = [estimators] if isinstance(estimators, str) else list(estimators or known)
    for name in chosen:
        check_choice("estimator", name, known)
    remarks: tuple[str, ...] = ()
    if not estimators and len(chosen) > MOST_ESTIMATORS:
        remarks = (f"Shown: the first {MOST_ESTIMATORS} of {len(chosen):,} estimators.",)
        chosen = chosen[:MOST_ESTIMATORS]
    names = analysis.rows.scenario_keys
    scenarios = keys.select(names).unique(maintain_order=True).to_dicts() if names else [{}]
    return Selection(analysis, target, chosen, scenarios, remarks)


def are_numbers(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def axis_title(measure: str) -> str:
    if measure == "root_n_bias":
        return r"$\sqrt{n}\,\times$ bias"
    return wording.value_text(wording.heading(measure)).replace("$", r"\$")
