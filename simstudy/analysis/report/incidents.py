"""Failures and warnings by their cause, and the time that estimators took."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from simstudy.analysis import wording
from simstudy.analysis.analysed import Analysis
from simstudy.analysis.report.export import Table
from simstudy.analysis.report.tables import MOST_ROWS

MOST_CAUSES = 100


@dataclass(frozen=True)
class Incident:
    """The replications of an estimator whose messages differ only in their numbers."""

    estimator: str
    status: str
    stage: str
    message: str
    count: int
    first: dict[str, Any]  # the scenario's keys and the replication


def incidents(analysis: Analysis) -> list[Incident]:
    """Failures before warnings, the commonest first; at most MOST_CAUSES."""
    failed = np.ones(len(analysis.cells.cell), bool)
    failed[analysis.cells.valid] = False
    place = [*analysis.rows.scenario_keys, "replication"]
    status, message, is_failed = pl.col("status"), pl.col("message"), pl.col("#failed")
    rows = analysis.rows.frame.select(*place, "estimator", "status", "stage", "message")
    rows = rows.with_columns(pl.Series("#failed", failed)).filter(is_failed | (message != ""))
    is_ok = status.eq_missing("ok")
    unsound = pl.lit("a result is missing, not finite, or out of range")
    rows = rows.with_columns(
        status=pl.when(~is_failed)
        .then(pl.lit("warning"))
        .when(is_ok)
        .then(pl.lit("invalid"))
        .otherwise(status.fill_null("invalid")),
        message=pl.when(is_failed & is_ok)
        .then(unsound)
        .otherwise(message.fill_null("").str.head(400)),
        stage=pl.col("stage").fill_null(""),
    )
    kind = message.str.replace_all(r"[-+]?[0-9][0-9.e+-]*", "0").alias("#kind")
    causes = rows.group_by("estimator", "status", "stage", kind, maintain_order=True).agg(
        message.first(), count=pl.struct(place).n_unique(), first=pl.struct(place).first()
    )
    causes = causes.sort(status == "warning", -pl.col("count").cast(pl.Int64), maintain_order=True)
    return [Incident(**row) for row in causes.drop("#kind").head(MOST_CAUSES).collect().to_dicts()]


def timings(analysis: Analysis) -> Table | None:
    if "seconds" not in analysis.rows.given:
        return None
    by = [key for key in analysis.varying if key == "n"]
    # A call's time stands in the row of each of its targets.
    calls = analysis.cells.keys.with_columns(pl.Series("#calls", analysis.cells.attempted))
    calls = calls.group_by(*analysis.rows.scenario_keys, "estimator", maintain_order=True).agg(
        pl.col("#calls").max()
    )
    calls = calls.group_by(*by, "estimator", maintain_order=True).agg(pl.col("#calls").sum())
    time = pl.col("seconds") * 1000
    spent = analysis.rows.frame.group_by(*by, "estimator").agg(
        mean=time.mean(), sd=time.std(), most=time.max()
    )
    frame = calls.join(spent.collect(engine="streaming"), [*by, "estimator"], maintain_order="left")
    frame = frame.drop_nulls("mean").head(MOST_ROWS)
    if frame.is_empty():
        return None
    errors, totals = frame["sd"] / frame["#calls"].sqrt(), frame["mean"] * frame["#calls"] / 1000
    keys = {key: list(map(str, frame[key])) for key in by}
    keys["Estimator"] = list(map(analysis.name, frame["estimator"]))
    figures = {
        "Mean, ms": list(map(wording.rounded, frame["mean"], errors)),
        "Longest, ms": list(map(wording.rounded, frame["most"])),
        "Total, s": list(map(wording.rounded, totals)),
    }
    note = "For one call. A fit that estimators share counts for the first that asks for it."
    return Table("Timings", note, keys, figures)
