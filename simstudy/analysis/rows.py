"""What the analysis expects of rows, and which of them are valid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from simstudy.core.errors import UsageError, check_choice

RESULTS = ("estimate", "se", "lower", "upper", "p_value")
KNOWN = ("truth", "truth_mcse", "true_influence_mean", "true_influence_square", "df", "at")
COORDINATES = ("replication", "estimator", "target")
RESERVED = (*COORDINATES, *RESULTS, *KNOWN, "status", "stage", "message", "seconds")
POINT = r"^([^\[]+)\[(?s:.*)\]$"  # a target such as cate[3], a point of the group cate
USUAL_LEVEL = 0.95

# What a cell may report. A row that lacks something which its cell reports is not valid.
TRAITS = ("estimate", "se", "interval", "p_value", "truth")


@dataclass(frozen=True)
class Rows:
    """Rows with every standard column, the keys of their scenarios, and their numeric extras."""

    frame: pl.LazyFrame
    scenario_keys: tuple[str, ...]
    extras: tuple[str, ...]
    given: frozenset[str]

    @property
    def cell_keys(self) -> list[str]:
        return [*self.scenario_keys, "estimator", "target"]


def as_rows(rows: Any, by: Sequence[str] | str | None = None) -> Rows:
    """From a polars or pandas frame, lazy or not, or a dict of columns.

    Scenarios are told apart by `n` and by the columns `by`, which default to those before `n`
    (or, with no `n`, before `replication`).
    """
    if isinstance(rows, Rows):
        return rows
    frame = _lazy(rows)
    schema = frame.collect_schema()
    names = schema.names()
    if not set(RESULTS) & set(names) and "status" not in names:
        raise UsageError(
            f"Rows need a column named one of {', '.join(RESULTS)}; these have: {', '.join(names)}."
        )
    keys = _scenario_keys(names, by)
    extras = [
        name
        for name, kind in schema.items()
        if name not in (*keys, *RESERVED) and (kind.is_numeric() or kind == pl.Boolean)
    ]
    for name in (*RESULTS, "truth"):
        if schema.get(name) == pl.String:
            raise UsageError(f"Column '{name}' must hold numbers, but holds text.")
    defaults = {"estimator": "estimator", "target": "target", "status": "ok"}
    frame = frame.with_columns(
        *(_column(name, pl.Float64, None, names) for name in (*RESULTS, *KNOWN, "seconds")),
        *(_column(name, pl.String, value, names) for name, value in defaults.items()),
        *(_column(name, pl.String, None, names) for name in ("stage", "message")),
    )
    if "replication" not in names:
        position = pl.int_range(pl.len()).over(*keys, "estimator", "target")
        frame = frame.with_columns(replication=position)
    return Rows(frame, keys, tuple(extras), frozenset(names))


def traits_reported() -> pl.Expr:
    """For each row, a bit for each of the traits that it gives; none if its status is not ok."""
    present = {name: _given(name) for name in (*RESULTS, "truth")}
    present["estimate"] = pl.col("estimate").is_not_null()  # a NaN estimate is a failed one
    present["interval"] = present["lower"] | present["upper"] | present["se"] & present["estimate"]
    return _bits(present)


def traits_usable() -> pl.Expr:
    """Likewise, for the traits that it gives as sound numbers."""
    estimate, se, lower, upper, p_value = map(pl.col, RESULTS)
    usable = {"estimate": estimate.is_finite(), "se": se.is_finite() & (se >= 0)}
    own_limits = _given("lower") | _given("upper")
    sound_limits = ~(lower.is_nan().fill_null(False) | upper.is_nan().fill_null(False))
    usable["interval"] = (own_limits & sound_limits) | (~own_limits & usable["se"])
    # A likelihood interval stands where no standard error exists, as on a boundary.
    usable["se"] |= own_limits & se.is_null()
    usable["p_value"] = p_value.is_between(0, 1)
    usable["truth"] = pl.col("truth").is_finite()
    return _bits(usable)


def implied_level(rows: Rows) -> float:
    """The level at which the first rows' limits were made from their SEs; 0.95 if none shows."""
    if not {"estimate", "se", "upper"} <= rows.given:
        return USUAL_LEVEL
    multiple = (pl.col("upper") - pl.col("estimate")) / pl.col("se")
    first = rows.frame.head(10_000).select(multiple.round(9).drop_nulls().drop_nans()).collect()
    common = first.to_series().value_counts(sort=True).head(5).to_series()
    levels = [math.erf(value / math.sqrt(2)) for value in common]
    exact = [round(x, 3) for x in levels if 0.4 < x < 0.9995 and abs(x - round(x, 3)) < 1e-8]
    return exact[0] if exact and USUAL_LEVEL not in exact else USUAL_LEVEL


def _given(name: str) -> pl.Expr:
    return pl.col(name).is_not_nan().fill_null(False)


def _bits(flags: Mapping[str, pl.Expr]) -> pl.Expr:
    """The highest bit says that the status is ok."""
    total = pl.lit(1 << len(TRAITS), pl.UInt8)
    for bit, trait in enumerate(TRAITS):
        total = total + flags[trait].fill_null(False).cast(pl.UInt8) * (1 << bit)
    return (total * pl.col("status").eq_missing("ok").cast(pl.UInt8)).cast(pl.UInt8)


def _lazy(rows: Any) -> pl.LazyFrame:
    if isinstance(rows, pl.DataFrame | pl.LazyFrame):
        return rows.lazy()
    if isinstance(rows, Mapping):
        return pl.LazyFrame(dict(rows), strict=False)
    if hasattr(rows, "to_records"):
        return pl.from_pandas(rows).lazy()
    raise UsageError(
        f"Expected rows as a data frame, not {type(rows).__name__}. "
        "simstudy.load(DIR) reads a study's rows."
    )


def _scenario_keys(names: list[str], by: Sequence[str] | str | None) -> tuple[str, ...]:
    if by is None:
        boundary = next((name for name in ("n", "replication") if name in names), None)
        by = [name for name in names[: names.index(boundary or names[0])] if name not in RESERVED]
    keys = [by] if isinstance(by, str) else list(by)
    for key in keys:
        check_choice("column to group by", key, names)
        if key in ("measure", "value", "mcse", *RESERVED) and key not in ("estimator", "target"):
            raise UsageError(f"A column named '{key}' cannot define scenarios; rename it.")
    keys = [key for key in dict.fromkeys(keys) if key not in ("n", "estimator", "target")]
    return (*keys, "n") if "n" in names else tuple(keys)


def _column(name: str, kind: Any, default: Any, names: list[str]) -> pl.Expr:
    return (pl.col(name) if name in names else pl.lit(default)).cast(kind).alias(name)
