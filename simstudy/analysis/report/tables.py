"""The report's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from simstudy.analysis import wording
from simstudy.analysis.analysed import Analysis, analyse, widen
from simstudy.analysis.cells import valid_for_all
from simstudy.analysis.measures.catalogue import MEASURES, name_of_extra
from simstudy.analysis.pairs import compare_cells
from simstudy.analysis.report.export import Table
from simstudy.analysis.summary import summarize_cells
from simstudy.core.errors import UsageError, check_choice

MOST_ROWS = 5000
MOST_METRICS = 20
MAIN = ("bias", "empirical_se", "rmse", "se_ratio", "coverage", "n_valid", "n_failed")

# name: title, the measures of which one must exist, all its measures, note
_TABLES = {
    "performance": (
        "Performance",
        "n_valid",
        " ".join(MAIN),
        "Bias is the mean of estimate less truth, and the empirical SE its standard deviation. "
        "The SE ratio is the root mean square of the reported SEs over the empirical SE.",
    ),
    "bias": (
        "Bias",
        "mean_estimate",
        "mean_truth mean_estimate bias_sharpened root_n_bias median_error iqr",
        "Root-n bias tends to 0 where bias is negligible beside the SE. Sharpened bias, where the "
        "law is known, takes the true influence curve as a control variate. The median error and "
        "interquartile range hold for heavy tails too.",
    ),
    "efficiency": (
        "Efficiency",
        "efficiency_bound relative_precision_pct",
        "mse relative_precision_pct efficiency_bound relative_variance",
        "The gain in precision is over the reference estimator, on the same samples. Where the "
        "law is known, n times the variance is set against the efficiency bound.",
    ),
    "standard_errors": (
        "Standard errors",
        "model_se",
        "model_se min_se q1_se median_se q3_se max_se n_without_se",
        "The model SE is the root mean square of the reported SEs. A replication that gives an "
        "interval but no SE is left out of the measures that need one.",
    ),
    "coverage": (
        "Intervals",
        "width",
        "coverage coverage_lower coverage_upper coverage_p_value coverage_p_holm "
        "bias_eliminated_coverage simultaneous_coverage mean_z width",
        "Limits (95%) and p-values are exact binomial ones; Holm's adjustment is over the whole "
        "study. z is estimate less truth, over the SE.",
    ),
    "tests": (
        "Size and power",
        "rejection_rate",
        "rejection_rate rejection_rate_lower rejection_rate_upper size_p_value size_p_holm",
        "A method rejects by its p-value or, if it has none, when its interval excludes the null "
        "value. The exact test of size is left out where the null is known to be false.",
    ),
}
_FAILURES = "n_attempted n_failed failure_rate coverage coverage_worst_case coverage_best_case"


def table(
    rows: Any, measures: Sequence[str] = MAIN, title: str = "Performance", **options: Any
) -> Table:
    """Measures rounded to what their errors support. `options` are those of `analyse`."""
    analysis = analyse(rows, **options)
    measures = [measures] if isinstance(measures, str) else measures
    for name in measures:
        check_choice("measure", name, [*MEASURES, *map(name_of_extra, analysis.rows.extras)])
    result = _from_summary(analysis, analysis.headline, measures, title, "", len(analysis.headline))
    if not result.figures:
        raise UsageError(f"The rows support none of these measures: {', '.join(measures)}.")
    return result


def report_tables(analysis: Analysis) -> dict[str, Table]:
    return {name: found for name, found in _tables(analysis) if found.figures and len(found)}


def key_columns(analysis: Analysis, frame: pl.DataFrame) -> dict[str, list[str]]:
    """The columns that tell a table's rows apart."""
    names = wording.short_keys(analysis.rows.scenario_keys)
    titles = {key: wording.value_text(names[key]) for key in analysis.varying if key in frame}
    if len(analysis.targets) > 1 and "target" in frame:
        titles = {"target": "Target", **titles}
    columns = {title: list(map(wording.value_text, frame[key])) for key, title in titles.items()}
    return columns | {"Estimator": [analysis.name(estimator) for estimator in frame["estimator"]]}


def _tables(analysis: Analysis) -> Iterator[tuple[str, Table]]:
    summary = analysis.headline
    present = set(summary.filter(pl.col("value").is_not_null())["measure"].unique())
    if len(analysis.estimators) == 1:
        present.discard("relative_precision_pct")
    for name, (title, needs, measures, note) in _TABLES.items():
        if present & set(needs.split()):
            chosen = [measure for measure in measures.split() if measure in present]
            yield name, _from_summary(analysis, summary, chosen, title, note)
    if metrics := [name_of_extra(name) for name in analysis.rows.extras[:MOST_METRICS]]:
        note = "Means over the valid replications that have them."
        yield "metrics", _from_summary(analysis, summary, metrics, "Metrics and extras", note)
    if len(analysis.estimators) > 1:
        yield "comparisons", _comparisons(analysis)
    if len(analysis.cells.valid) < len(analysis.cells.cell):
        yield from _allowing_for_failures(analysis)


def _allowing_for_failures(analysis: Analysis) -> Iterator[tuple[str, Table]]:
    note = "Coverage among all replications lies between the last two columns."
    yield (
        "failures",
        _from_summary(analysis, analysis.headline, _FAILURES.split(), "Failures", note),
    )
    if len(analysis.estimators) > 1:
        common = summarize_cells(
            analysis.rows, valid_for_all(analysis.cells), ["n_attempted", *MAIN]
        )
        common = common.filter(~pl.col("target").is_in(analysis.points))
        title = "On the replications valid for every estimator"
        note = "If these figures differ from the main ones, the failures are not at random."
        yield "common", _from_summary(analysis, common, MAIN[:-1], title, note)


def _from_summary(
    analysis: Analysis,
    summary: pl.DataFrame,
    measures: Sequence[str],
    title: str,
    note: str,
    most: int = MOST_ROWS,
) -> Table:
    wide = widen(summary, measures)
    if found := [f"value {name}" for name in measures if f"value {name}" in wide]:
        wide = wide.filter(pl.any_horizontal(pl.col(name).is_not_null() for name in found))
    shown = analysis.by_target(wide).head(most)
    figures = {
        wording.value_text(wording.heading(name)): [
            wording.measured(name, *pair)
            for pair in zip(shown[f"value {name}"], shown[f"mcse {name}"], strict=True)
        ]
        for name in measures
        if f"value {name}" in wide
    }
    return Table(title, note, key_columns(analysis, shown), figures, len(wide) - len(shown))


def _comparisons(analysis: Analysis) -> Table:
    differences = compare_cells(analysis.rows, analysis.cells, analysis.reference, points=False)
    note = "Each estimator less the reference, on the replications valid for both."
    measures = ["bias", "mse", "coverage", "width", "rejection_rate"]
    references = differences["reference"].unique(maintain_order=True)
    names = ", ".join(map(analysis.name, references))
    note += (
        f" The reference is {names}."
        if len(references) == 1
        else f" The reference is the first of {names} that reports the target."
    )
    plain = _from_summary(
        analysis, differences.drop("reference"), measures, "Paired differences", note
    )
    return replace(
        plain, figures={f"Difference in {_lower(k)}": v for k, v in plain.figures.items()}
    )


def _lower(title: str) -> str:
    return title if title.isupper() else title.lower()
