"""Prints the three simulation tables of StatsPAI's guide to Schuler and van der Laan, beside ours.

    python -m experiments.overlap_tables [--replications 2000] [--bootstrapped 400] [--out DIR]

The guide's figures rest on 400 replications at n = 800. It gives no script, so its law and its
options (one clever covariate, a pooled outcome model beside C-TMLE) are inferred from its text
and from StatsPAI's defaults.
"""

import argparse
from pathlib import Path

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table

import simstudy
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.aipw import AIPW
from simstudy.estimators.bootstrap import Bootstrap
from simstudy.estimators.collaborative import CTMLE
from simstudy.estimators.tmle import TMLE

EFFECTS, RATIOS = ("ate", "att"), ("log_rr", "log_or")
SINGLE = TMLE(targets=EFFECTS, fluctuation="single")
COLLABORATIVE = CTMLE(by_arm=False, se="influence")
CONTINUOUS = {"single": SINGLE, "weighted": TMLE(targets=EFFECTS), "aipw": AIPW(targets=EFFECTS)}
BINARY = {"per_arm": TMLE(targets=RATIOS, fluctuation="per_arm", by_arm=False)}
POOR_ONLY = {
    "cross_fitted": TMLE(targets=EFFECTS, fluctuation="single", folds=5),
    "pooled": TMLE(fluctuation="single", by_arm=False),
    "ctmle": COLLABORATIVE,
    "ctmle_default": CTMLE(by_arm=False),
}
BOOTSTRAPPED = {"bootstrap": Bootstrap(SINGLE), "ctmle_bootstrap": Bootstrap(COLLABORATIVE, 100)}

# A row: its label, our estimator and target, and the guide's figure in each column.
BY_OVERLAP = [
    ("TMLE, ATE", "single", "ate", "0.94-0.96", "0.91-0.92"),
    ("TMLE, ATT", "single", "att", "0.93-0.95", "0.82-0.83"),
    ("TMLE, risk ratio", "per_arm", "log_rr", "0.93", "0.90-0.91"),
    ("TMLE, odds ratio", "per_arm", "log_or", "0.93", "0.90-0.91"),
    ("Weighted TMLE, ATE", "weighted", "ate", "", ""),
    ("Weighted TMLE, ATT", "weighted", "att", "", ""),
    ("AIPW, ATE", "aipw", "ate", "", ""),
    ("AIPW, ATT", "aipw", "att", "", ""),
]
INTERVALS = {"Influence": "single", "Cross-fitted": "cross_fitted", "Bootstrap": "bootstrap"}
BY_INTERVAL = [("ATE", "ate", "0.91", "0.92", "0.92"), ("ATT", "att", "0.81", "0.84", "0.90")]
MEASURES = {"Bias": "bias", "SD": "empirical_se", "Coverage": "coverage"}
BY_SELECTION = [
    ("TMLE", "pooled", "-0.01", "0.130", "0.91"),
    ("C-TMLE", "ctmle", "-0.01", "0.095", "0.89"),
    ("with bootstrap", "ctmle_bootstrap", "-0.01", "0.095", "0.94"),
    ("with sandwich", "ctmle_default", "", "", ""),
]


def simulate(replications, bootstrapped, out, workers):
    """Every figure as text, by (overlap, estimator, target, measure)."""
    studies = {
        "good": (Overlap("good"), CONTINUOUS, replications),
        "poor": (Overlap("poor"), CONTINUOUS | POOR_ONLY, replications),
        "good_binary": (Overlap("good", "binary"), BINARY, replications),
        "poor_binary": (Overlap("poor", "binary"), BINARY, replications),
        "bootstrap": (Overlap("poor"), BOOTSTRAPPED, bootstrapped),
    }
    figures, failures = {}, 0
    for name, (law, estimators, count) in studies.items():
        options = {"out": out / name, "report": False} | ({"workers": workers} if workers else {})
        rows = simstudy.run(
            dgp=law, estimators=estimators, n=[800], replications=count, seed=1, **options
        )
        failures += rows.filter(pl.col("status") != "ok").height
        summary = simstudy.summarize(rows).filter(pl.col("measure").is_in(list(MEASURES.values())))
        for *key, value, mcse in summary["estimator", "target", "measure", "value", "mcse"].rows():
            figures[law.overlap, *key] = f"{value:.3f} ({mcse:.3f})"
    return figures, failures


def table(title, columns, rows):
    """Each row is a label, the guide's figures and ours."""
    result = Table("", "", *columns, title=title, box=box.SIMPLE_HEAD, title_justify="left")
    for label, theirs, ours in rows:
        result.add_row(label, "ours", *ours)
        if any(theirs):
            result.add_row("", "guide", *theirs, style="dim")
    return result


def tables(figures):
    yield table(
        "1. Coverage of the 95% interval",
        ["Good overlap", "Poor overlap"],
        [
            (label, theirs, [figures[o, name, target, "coverage"] for o in ("good", "poor")])
            for label, name, target, *theirs in BY_OVERLAP
        ],
    )
    yield table(
        "2. TMLE's coverage under poor overlap, by interval",
        INTERVALS,
        [
            (label, theirs, [figures["poor", e, target, "coverage"] for e in INTERVALS.values()])
            for label, target, *theirs in BY_INTERVAL
        ],
    )
    yield table(
        "3. Collaborative targeting of the ATE under poor overlap",
        MEASURES,
        [
            (label, theirs, [figures["poor", name, "ate", m] for m in MEASURES.values()])
            for label, name, *theirs in BY_SELECTION
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=2000)
    parser.add_argument("--bootstrapped", type=int, default=400, help="replications to bootstrap")
    parser.add_argument("--out", type=Path, default=Path("results/overlap_tables"))
    parser.add_argument("--workers", type=int)
    figures, failures = simulate(**vars(parser.parse_args()))
    console = Console()
    for each in tables(figures):
        console.print(each)
    console.print(
        "Monte Carlo standard errors are in brackets; for the guide's coverages they are 0.01 to "
        f"0.02. Failed results, left out: {failures}.",
        highlight=False,
    )


if __name__ == "__main__":
    main()
