"""Another program's results as rows."""

from collections.abc import Mapping, Sequence

import polars as pl

from simstudy.analysis.rows import RESULTS
from simstudy.core.errors import DataError, UsageError, check_choice

ROLES = (*RESULTS, "estimator", "replication", "target", "truth", "n", "status", "seconds")
_NUMERIC = (*RESULTS, "truth", "truth_mcse", "seconds", "df")
_CARRIED = (
    "stage",
    "message",
    "df",
    "at",
    "truth_mcse",
    "true_influence_mean",
    "true_influence_square",
)


def adopt(
    table: pl.DataFrame,
    columns: Mapping[str, str | None],
    by: Sequence[str] | None,
    truth: float | str | None,
    metrics: Sequence[str] = (),
) -> tuple[pl.DataFrame, list[str]]:
    """The rows under their standard names, and the keys of their scenarios.

    `columns` gives the file's name for each role; a column that is named like a role has it unless
    `columns` says otherwise. Columns with no role are left out, but for `by` and `metrics`.
    """
    if isinstance(truth, str) and truth not in table.columns:
        truth = _as_number(truth)
    names = _roles(table, {**columns, **({"truth": truth} if isinstance(truth, str) else {})})
    for name in (*(by or ()), *metrics):
        check_choice("column", name, table.columns)
    if not names.keys() & {"estimate", "lower", "upper", "p_value"}:
        raise UsageError(
            "Say which column holds the estimates, with columns.estimate=NAME. "
            f"The file has: {', '.join(table.columns)}."
        )
    for name in (*(names[role] for role in _NUMERIC if role in names), *metrics):
        _check_numbers(table[name])
    if "estimator" in names and (nameless := table[names["estimator"]].is_null()).any():
        raise DataError(
            f"Column '{names['estimator']}' is empty in row {nameless.arg_true()[0] + 1}."
        )
    role_of = {name: role for role, name in names.items() if role in ("n", "estimator", "target")}
    # A key may well be the truth too, and so be named like a role.
    keys = {
        (f"{name}_" if name in (*ROLES, *_CARRIED, "measure", "value", "mcse") else name): name
        for name in by or ()
        if name not in role_of
    }
    chosen = keys | names | {name: name for name in metrics if name not in names}
    rows = table.select(table[name].alias(role) for role, name in chosen.items())
    if truth is not None and not isinstance(truth, str):
        if isinstance(truth, bool) or not isinstance(truth, int | float) or not abs(truth) < 1e308:
            raise UsageError(f"truth must be a number or the name of a column, not {truth!r}.")
        rows = rows.with_columns(truth=pl.lit(float(truth)))
    return _with_status(rows, names), list(keys)


def _roles(table: pl.DataFrame, columns: Mapping[str, str | None]) -> dict[str, str]:
    for role, name in columns.items():
        check_choice("key of columns", role, ROLES)
        if name is not None:
            check_choice("column", str(name), table.columns)
    unclaimed = [name for name in table.columns if name not in columns.values()]
    found = {name: name for name in unclaimed if name in (*ROLES, *_CARRIED)}
    return {role: str(name) for role, name in (found | dict(columns)).items() if name is not None}


def _as_number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _check_numbers(column: pl.Series) -> None:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return
    text = column.cast(pl.String)
    bad = text.is_not_null() & text.str.replace(",", ".").cast(pl.Float64, strict=False).is_null()
    row = (bad if bad.any() else text.is_not_null()).arg_max() or 0
    raise DataError(
        f"Column '{column.name}' must hold numbers, but row {row + 1} holds '{text[row]}'."
    )


def _with_status(rows: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
    """A row with no result is a failure, even if its method has nothing but such rows."""
    if "status" in rows:
        if "ok" not in rows["status"].cast(pl.String):
            raise DataError(
                f"Column '{names['status']}' never says 'ok', so every row would count as failed. "
                "To leave it out, give columns.status=null."
            )
        return rows
    given = [pl.col(name).cast(pl.Float64).is_not_nan() for name in RESULTS if name in rows]
    has_result = pl.any_horizontal(given).fill_null(False)
    return rows.with_columns(
        status=pl.when(has_result).then(pl.lit("ok")).otherwise(pl.lit("missing"))
    )
