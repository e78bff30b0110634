"""What the figures say of each estimator, in plain words that respect Monte Carlo error.

Each kind of test is adjusted over the whole study by Holm's method, so that a sound estimator is
seldom blamed in a large one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtr

from simstudy.analysis import wording
from simstudy.analysis.analysed import Analysis, widen
from simstudy.analysis.measures.averages import CONFIDENCE, MARGIN
from simstudy.analysis.measures.exact import holm
from simstudy.core.phrases import counted

MOST_VERDICTS = 150
MOST_SCENARIOS = 3  # past this, a verdict counts scenarios and quotes the worst
_ALPHA = 1 - CONFIDENCE
_MEASURES = (
    *("n_attempted", "n_valid", "n_failed", "bias", "bias_sharpened", "empirical_se", "se_ratio"),
    *("coverage", "coverage_lower", "coverage_upper", "coverage_p_holm", "kurtosis", "mean_truth"),
    *("rejection_rate", "rejection_rate_lower", "rejection_rate_upper", "size_p_holm"),
    "n_without_se",
)
_GRADES = ("good", "note", "minor", "bad")

Row = dict[str, Any]


@dataclass(frozen=True)
class Finding:
    grade: str
    text: str
    size: float = 0.0  # orders the findings of one kind and grade


@dataclass(frozen=True)
class Verdict:
    estimator: str
    target: str
    scenario: str  # empty if it speaks for all
    findings: list[Finding]


def verdicts(analysis: Analysis) -> Iterator[Verdict]:
    """At most MOST_VERDICTS."""
    wide = _with_tests(analysis.by_target(widen(analysis.headline, _MEASURES)))
    left = MOST_VERDICTS
    for (target, estimator), part in wide.group_by("target", "estimator", maintain_order=True):
        rows = part.to_dicts()
        places = [{key: row[key] for key in analysis.rows.scenario_keys} for row in rows]
        names = [wording.scenario_text(place, analysis.varying) for place in places]
        found = [[judge(row, analysis.cells.level) for row in rows] for judge in _JUDGES.values()]
        if len(rows) <= MOST_SCENARIOS:
            each = [(name, [kind[i] for kind in found]) for i, name in enumerate(names)]
        else:
            each = [("", [_overall(*x, names) for x in zip(_JUDGES, found, strict=True)])]
        for name, findings in each:
            yield Verdict(str(estimator), str(target), name, [x for x in findings if x])
        if (left := left - len(each)) <= 0:
            return


def _with_tests(wide: pl.DataFrame) -> pl.DataFrame:
    def column(name: str) -> np.ndarray:
        return wide[name].to_numpy() if name in wide else np.full(len(wide), np.nan)

    sharp = np.isfinite(column("mcse bias_sharpened"))
    bias, error = (
        np.where(sharp, column(f"{x} bias_sharpened"), column(f"{x} bias"))
        for x in ("value", "mcse")
    )
    ratio, df = column("value se_ratio"), column("value n_valid") - 1
    with np.errstate(all="ignore"):
        statistics = {
            "bias": np.where(
                np.abs(bias) <= 1e-12 * np.abs(column("value mean_truth")), 0, bias / error
            ),
            "se": np.where(ratio == 0, np.inf, np.log(ratio) * ratio / column("mcse se_ratio")),
        }
    numbers = {f"{name} test": holm(2 * stdtr(df, -np.abs(t))) for name, t in statistics.items()}
    numbers |= {"best bias": bias, "best bias mcse": error, "is sharp": sharp}
    return wide.with_columns(pl.Series(k, v, nan_to_null=True) for k, v in numbers.items())


def _overall(kind: str, findings: list[Finding | None], names: list[str]) -> Finding | None:
    given = [(x, name) for x, name in zip(findings, names, strict=True) if x]
    if not given:
        return None
    worst, where = max(given, key=lambda pair: (_GRADES.index(pair[0].grade), pair[0].size))
    if worst.grade == "good":
        return replace(
            worst,
            text=f"{kind}: no departure beyond chance in {counted(len(given), 'scenario')}",
        )
    if worst.grade == "note":
        return replace(worst, text=f"at {where}: {worst.text}")
    flagged = sum(x.grade in ("minor", "bad") for x, _ in given)
    count = f"{flagged:,} of {len(findings):,} scenarios"
    return replace(worst, text=f"{kind}: a problem in {count}; worst at {where}: {worst.text}")


def _range(value: float, mcse: float) -> str:
    middle, low, high = (
        wording.rounded(value + side * MARGIN * mcse, mcse)[0] for side in (0, -1, 1)
    )
    return f"{middle} ({low} to {high})"


def _bias(row: Row, level: float) -> Finding | None:
    bias, mcse, test = row["best bias"], row["best bias mcse"], row["bias test"]
    if test is None:
        return None
    text = f"{'sharpened ' * row['is sharp']}bias {_range(bias, mcse)}"
    if test > _ALPHA:
        return Finding("good", f"{text}: {_chance('0', abs(bias) <= MARGIN * mcse)}")
    if not (spread := row.get("value empirical_se")):
        return Finding("bad", text, np.inf)
    size = abs(bias) / spread
    times = f"{size:.2g}" if size < 100 else f"{size:,.0f}"
    return Finding(
        "minor" if size < 0.2 else "bad", f"{text}: {times} times the empirical SE", size
    )


def _standard_error(row: Row, level: float) -> Finding | None:
    if row["se test"] is None:
        return None
    ratio, mcse = row["value se_ratio"], row["mcse se_ratio"]
    if ratio == 0:
        return Finding("bad", "standard error always zero", np.inf)
    text = f"SE ratio {_range(ratio, mcse)}"
    if lacking := row.get("value n_without_se"):
        text += f" leaving out {lacking:,.0f} with no SE"
    if row["se test"] > _ALPHA:
        return Finding("good", f"{text}: {_chance('1', abs(ratio - 1) <= MARGIN * mcse)}")
    factor = max(ratio, 1 / ratio)
    amount = f"{factor:.1f} times" if factor >= 1.5 else f"{100 * abs(ratio - 1):.0f}%"
    grade = "bad" if ratio < 0.9 or ratio > 1.5 else "minor"
    return Finding(
        grade, f"standard error {amount} too {'small' if ratio < 1 else 'large'}: {text}", factor
    )


def _rate(row: Row, name: str, verb: str, nominal: float, test: float | None) -> Finding:
    value, low, high = (row[f"value {name}{end}"] for end in ("", "_lower", "_upper"))
    text = f"{verb} {100 * value:.1f}% ({100 * low:.1f} to {100 * high:.1f})"
    goal, gap = wording.nominal(nominal), abs(value - nominal)
    if test is None:
        return Finding("note", text)
    if test > _ALPHA and high - low > 0.25:
        return Finding("note", f"{text}: too few replications to tell")
    if test > _ALPHA:
        return Finding("good", f"{text}: {_chance(goal, low <= nominal <= high)}")
    errs_more = (value < nominal) == (name == "coverage")
    text += (
        f": {'below' if value < nominal else 'above'} {goal}{'' if errs_more else ', conservative'}"
    )
    is_far = gap > min(nominal, 1 - nominal) / 2
    return Finding("bad" if errs_more and is_far else "minor", text, gap + errs_more)


def _coverage(row: Row, level: float) -> Finding | None:
    if row.get("value coverage") is None:
        return None
    return _rate(row, "coverage", "covers", level, row.get("value coverage_p_holm"))


def _size(row: Row, level: float) -> Finding | None:
    """Says nothing where it would only mirror the coverage."""
    rate, coverage, test = (
        row.get(f"value {x}") for x in ("rejection_rate", "coverage", "size_p_holm")
    )
    if rate is None or (coverage is not None and (test is None or abs(rate + coverage - 1) < 1e-9)):
        return None
    if row.get("value mean_truth") is None:  # this may be power
        test = None
    return _rate(row, "rejection_rate", "rejects", 1 - level, test)


def _failures(row: Row, level: float) -> Finding | None:
    failed, attempted = int(row["value n_failed"]), int(row["value n_attempted"])
    if not failed:
        return None
    text = f"failed in {failed:,} of {counted(attempted, 'replication')}"
    if row["value n_valid"]:
        text += ", which the measures leave out"
    return Finding("minor" if failed < 0.01 * attempted else "bad", text, failed / attempted)


def _tails(row: Row, level: float) -> Finding | None:
    if (kurtosis := row.get("value kurtosis") or 0) < 15:
        return None
    text = f"heavy tails (kurtosis {kurtosis:.0f}): trust the median error and interquartile range"
    return Finding("note", text, kurtosis)


def _chance(goal: str, is_inside: bool) -> str:
    return f"consistent with {goal}" + ("" if is_inside else ", allowing for the number of tests")


_JUDGES: dict[str, Callable[[Row, float], Finding | None]] = {
    "bias": _bias,
    "standard error": _standard_error,
    "coverage": _coverage,
    "size": _size,
    "failures": _failures,
    "tails": _tails,
}
