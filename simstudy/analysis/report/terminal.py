"""The summary as plain text that fits a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import polars as pl

from simstudy.analysis import wording
from simstudy.analysis.analysed import Analysis, widen
from simstudy.analysis.measures.catalogue import name_of_extra
from simstudy.core.phrases import counted

MOST_ROWS = 60  # past this, each estimator gets its range over the scenarios
MOST_METRICS = 8
_ACCURACY = {
    "bias": "bias",
    "bias_sharpened": "sharpened",
    "root_n_bias": "root-n bias",
    "empirical_se": "emp. SE",
    "rmse": "RMSE",
}
_INFERENCE = {
    "mean_z": "mean z",
    "model_se": "model SE",
    "se_ratio": "SE ratio",
    "coverage": "cover %",
}
_RANGES = {"bias": "bias", "rmse": "RMSE", "se_ratio": "SE ratio", "coverage": "cover %"}
_SUPPORT = (
    *("n_attempted", "n_failed", "coverage_lower", "coverage_upper", "coverage_p_holm"),
    *("mean_estimate", "rejection_rate", "size_p_holm", "width", "n_without_se"),
)

Row = dict[str, Any]
Columns = dict[str, list[str]]


def terminal_text(analysis: Analysis, width: int = 80) -> str:
    metrics = [name_of_extra(name) for name in analysis.rows.extras][:MOST_METRICS]
    wide = widen(analysis.headline, [*_ACCURACY, *_INFERENCE, *_SUPPORT, *metrics])
    if len(wide) > MOST_ROWS and len(analysis.scenarios) > 1:
        tables, note = _ranges(analysis, wide, width)
    else:
        tables, note = _in_full(analysis, wide, metrics, width)
    return "\n\n".join([*tables, textwrap.fill(note, width)])


def concise(value: str, mcse: str) -> str:
    """0.0123 and 0.0004 become 0.0123(4)."""
    if not mcse:
        return value or "-"
    (digits, mark, power), error = value.partition("e"), mcse.partition("e")[0]
    if float(error) < 1:
        error = error.replace(".", "").lstrip("0") or "0"
    return f"{digits}({error}){mark}{power}"


def _in_full(
    analysis: Analysis, wide: pl.DataFrame, metrics: list[str], width: int
) -> tuple[list[str], str]:
    rows = analysis.by_target(wide).head(MOST_ROWS).to_dicts()
    any_failed = any(row["value n_failed"] for row in rows)
    places = [_place(analysis, row, "" if any_failed else ", none failed") for row in rows]

    def columns(titles: dict[str, str]) -> Columns:
        return {
            title: [_entry(row, name) for row in rows]
            for name, title in titles.items()
            if f"value {name}" in wide.columns
        }

    def lacking(name: str, where: str) -> bool:
        """Whether some row has no `name`, but has `where`."""
        return any(
            r.get(f"value {name}") is None and r.get(f"value {where}") is not None for r in rows
        )

    accuracy = columns({"mean_estimate": "mean"} if lacking("bias", "mean_estimate") else {})
    accuracy |= columns(_ACCURACY)
    inference = columns(_INFERENCE)
    if "cover %" in inference:
        inference["95% limits"] = [_limits(row) for row in rows]
    if lacking("model_se", "width"):
        inference |= columns({"width": "width"})
    if "value size_p_holm" in wide.columns or lacking("coverage", "rejection_rate"):
        inference |= columns({"rejection_rate": "reject %"})
    if any_failed or not (accuracy or inference):
        inference["failed"] = [f"{row['value n_failed']:.0f}" for row in rows]
    inference |= columns({"n_without_se": "no SE"})
    tables = [table for part in (accuracy, inference) for table in _tables(places, part, width)]
    averaged = columns({name: wording.value_text(name) for name in metrics})
    tables += islice(_tables(places, averaged, width), 1)
    note = "In brackets, the Monte Carlo SE of the last digits: 0.123(4) is 0.123 +- 0.004."
    if any(entry.endswith("*") for column in inference.values() for entry in column):
        note += " * differs from the nominal rate (exact test at 5%, Holm-adjusted)."
    if any_failed:
        note += " Measures leave failed replications out."
    if "no SE" in inference:
        note += " Mean z and the SE measures leave out those that have no SE."
    return tables, note + _left_out(len(wide))


def _ranges(analysis: Analysis, wide: pl.DataFrame, width: int) -> tuple[list[str], str]:
    titles = (
        _RANGES if "value coverage" in wide.columns else _RANGES | {"rejection_rate": "reject %"}
    )
    titles = {name: title for name, title in titles.items() if f"value {name}" in wide.columns}
    places: list[tuple[str, str]] = []
    columns: Columns = {title: [] for title in (*titles.values(), "failed")}
    total = wide.n_unique(["target", "estimator"])
    for (target,), of_target in wide.group_by("target", maintain_order=True):
        for (estimator,), part in of_target.group_by("estimator", maintain_order=True):
            if len(places) < MOST_ROWS:
                size = counted(len(analysis.scenarios), "scenario")
                places.append((f"{target}: least to greatest of {size}", str(estimator)))
                for name, title in titles.items():
                    columns[title].append(_range(part, name))
                columns["failed"].append(f"{part['value n_failed'].sum():.0f}")
    note = "summary.csv and the report have every scenario, with Monte Carlo SEs."
    return list(_tables(places, columns, width)), note + _left_out(total)


def _range(part: pl.DataFrame, name: str) -> str:
    values = part[f"value {name}"]
    if values.null_count() == len(values):
        return "-"
    ends = (part.row(place or 0, named=True) for place in (values.arg_min(), values.arg_max()))
    return " to ".join(
        wording.measured(name, row[f"value {name}"], row[f"mcse {name}"])[0] for row in ends
    )


def _left_out(total: int) -> str:
    return f" {total - MOST_ROWS:,} more rows are in summary.csv." if total > MOST_ROWS else ""


def _place(analysis: Analysis, row: Row, remark: str) -> tuple[str, str]:
    """The heading that a row stands under, and its name."""
    scenario = {key: row[key] for key in analysis.rows.scenario_keys}
    count = counted(int(row["value n_attempted"]), "replication") + remark
    if len(analysis.estimators) == 1 and analysis.varying:
        name = wording.scenario_text(scenario, analysis.varying)
        if len(name) <= 30:
            return f"{row['target']}: {row['estimator']}, {count}", name
    where = ", ".join(filter(None, [wording.scenario_text(scenario), count]))
    return f"{row['target']}: {where}", row["estimator"]


def _entry(row: Row, name: str) -> str:
    text = concise(*wording.measured(name, row[f"value {name}"], row[f"mcse {name}"]))
    test = {"coverage": "coverage_p_holm", "rejection_rate": "size_p_holm"}.get(name)
    if test is None:
        return text
    p_value = row.get(f"value {test}")
    return text + ("*" if p_value is not None and p_value <= 0.05 else " ")


def _limits(row: Row) -> str:
    limits = (row.get(f"value coverage_{side}") for side in ("lower", "upper"))
    return "-".join("" if limit is None else f"{100 * limit:.1f}" for limit in limits)


def _tables(places: Sequence[tuple[str, str]], columns: Columns, width: int) -> Iterator[str]:
    """As many tables as it takes to fit the columns."""
    names = [_shortened(wording.value_text(name), width // 2 - 4) for _, name in places]
    margin = max(map(len, names)) + 1
    sets: list[list[list[str]]] = []
    used = width
    for title, entries in columns.items():
        texts = [_shortened(title, width // 2), *entries]
        size = max(map(len, texts)) + 2
        if used + size > width:
            sets.append([])
            used = margin
        sets[-1].append([text.rjust(size) for text in texts])
        used += size
    for chosen in sets:
        header, *lines = map("".join, zip(*chosen, strict=True))
        out = [" " * margin + header, "-" * (margin + len(header))]
        filled = [i for i, line in enumerate(lines) if line.strip(" -")]
        for heading, members in groupby(filled, lambda i: places[i][0]):
            out += textwrap.wrap(wording.value_text(heading), width)
            out += [f" {names[i]:<{margin - 1}}{lines[i]}".rstrip() for i in members]
        yield "\n".join(out)


def _shortened(text: str, most: int) -> str:
    keep = (most - 2) // 2
    return text if len(text) <= most else f"{text[:keep]}..{text[-keep:]}"
