"""Others' numbers beside ours: the book's, and a long run of an independent implementation.

They are kept as printed, since their rounding counts towards a difference.
"""

import math
from decimal import Decimal
from typing import NamedTuple

import polars as pl

from simstudy.analysis.summary import summarize

TITLES = {
    "mean_z": "mean z",
    "standardised_bias": "mean z'",
    "root_n_bias": "root-n bias",
    "mean_se": "mean SE",
    "empirical_se": "empirical SE",
    "coverage": "coverage",
}


class Source(NamedTuple):
    """`values` gives each estimator's `measures` in order, with a dash where there is none."""

    n: int
    replications: int
    measures: tuple[str, ...]
    values: dict[str, str]


BOOK = (
    Source(
        1000,
        1000,
        ("mean_z", "standardised_bias", "mean_se", "empirical_se"),
        {
            "a": "1.39 - - -",
            "b": "0.0241 - - -",
            "c": "-0.00454 - 0.0560 0.0172",
            "d": "2.04 0.234 0.00206 0.0171",
            "e": "0.626 0.107 0.00288 0.0172",
            "d_one_step": "-0.0307 -0.0142 0.0173 0.0171",
            "e_one_step": "-0.0046 0.0126 0.0166 0.0175",
            "d_targeted": "-0.0313 -0.0147 - -",
            "e_targeted": "-0.0041 0.0132 - -",
        },
    ),
)
LONG_RUN = (
    Source(
        1000,
        20_000,
        ("mean_z", "root_n_bias", "mean_se", "empirical_se", "coverage"),
        {
            "a": "1.397 0.771 0.01733 0.01727 0.716",
            "b": "0.015 -0.016 0.05565 0.05574 0.949",
            "c": "-0.006 -0.018 0.05602 0.01720 1.000",
            "d": "2.11 0.128 0.00208 0.01710 0.183",
            "e": "0.60 0.059 0.00288 0.01720 0.254",
            "d_one_step": "-0.032 -0.009 0.01734 0.01709 0.953",
            "e_one_step": "-0.008 0.004 0.01665 0.01723 0.940",
            "d_targeted": "-0.033 -0.010 0.01732 0.01709 0.953",
            "e_targeted": "-0.008 0.005 0.01664 0.01723 0.940",
        },
    ),
    # Their stated error of 0.01 is that of 3000 replications.
    Source(2500, 3000, ("root_n_bias",), {"d": "0.219", "e": "0.010"}),
    Source(5000, 3000, ("root_n_bias",), {"d": "0.336", "e": "0.034"}),
)


class Comparison(NamedTuple):
    """`gap` is ours less theirs, in standard errors of that difference."""

    estimator: str
    n: int
    measure: str
    theirs: str
    their_mcse: float
    ours: float
    mcse: float
    gap: float


def compare(rows: pl.DataFrame, sources: tuple[Source, ...]) -> list[Comparison]:
    """Each number of `sources` that the rows also give."""
    found, comparisons = _measures(rows), []
    for source in sources:
        for name, values in source.values.items():
            for measure, theirs in zip(source.measures, values.split(), strict=True):
                if theirs == "-" or (name, source.n, measure) not in found:
                    continue
                ours, mcse = found[name, source.n, measure]
                count = found[name, source.n, "n_valid"][0]
                their_mcse = mcse * math.sqrt(count / source.replications)
                rounding = 10.0 ** Decimal(theirs).as_tuple().exponent / math.sqrt(12)
                gap = (ours - float(theirs)) / math.hypot(mcse, their_mcse, rounding)
                comparisons.append(
                    Comparison(name, source.n, measure, theirs, their_mcse, ours, mcse, gap)
                )
    return comparisons


def _measures(rows: pl.DataFrame) -> dict[tuple, tuple[float, float]]:
    wanted = ["n_valid", "bias", *(name for name in TITLES if name != "standardised_bias")]
    summary = summarize(rows, measures=wanted).drop_nulls("value")
    columns = summary.select("estimator", "n", "measure", "value", pl.col("mcse").fill_null(0))
    found = {(name, n, measure): (x, mcse) for name, n, measure, x, mcse in columns.iter_rows()}
    for name, n in {key[:2] for key in found if key[2] == "empirical_se"}:
        bias, spread, count = (found[name, n, x][0] for x in ("bias", "empirical_se", "n_valid"))
        ratio = bias / spread
        found[name, n, "standardised_bias"] = ratio, math.sqrt((1 + ratio**2 / 2) / count)
    return found
