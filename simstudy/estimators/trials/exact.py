"""Exact inference on a two-by-two table."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.core.compiled import kernel
from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample, as_sample
from simstudy.estimators.trials.model import check_trial_options

MAX_UNCONDITIONAL = 100_000
_EDGE = 1 - 1e-9


class Table(NamedTuple):
    treated_events: int
    treated: int
    control_events: int
    controls: int

    @property
    def difference(self) -> float:
        return self.treated_events / self.treated - self.control_events / self.controls

    @property
    def swapped(self) -> "Table":
        return Table(*self[2:], *self[:2])


@dataclass(frozen=True)
class ExactDifference:
    """The unadjusted risk difference, with Chan and Zhang's exact unconditional interval.

    Tables are ordered by their score statistic, and each tail is maximised over the control risk.
    The interval covers at least `level` for any two risks and sample sizes.
    """

    weighting: str = "sampling"
    null_value: float = 0.0
    level: float = 0.95

    def __post_init__(self) -> None:
        check_trial_options(self)
        if abs(self.null_value) >= 1:
            raise UsageError(f"A risk difference lies between -1 and 1, not at {self.null_value}.")

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        table = _table(as_sample(data, rng), self.weighting)
        if table.treated + table.controls > MAX_UNCONDITIONAL:
            raise UsageError(
                f"The exact interval takes at most {MAX_UNCONDITIONAL:,} units; beyond that use "
                "TrialRegression with formula=1 and test=score."
            )
        size, null = (1 - self.level) / 2, float(self.null_value)
        tail = min(_p_value(table, null), _p_value(table.swapped, -null))
        lower, upper = _lower_limit(table, size), -_lower_limit(table.swapped, size)
        return Estimate("ate", table.difference, lower=lower, upper=upper, p_value=min(2 * tail, 1))


@dataclass(frozen=True)
class FisherTest:
    """Fisher's two-sided test of no effect, beside the unadjusted risk difference."""

    weighting: str = "sampling"

    def __post_init__(self) -> None:
        check_trial_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Estimate:
        table = _table(as_sample(data, rng), self.weighting)
        return Estimate("ate", table.difference, p_value=_fisher(table))


def _table(data: Sample, weighting: str) -> Table:
    name = data.roles.weights
    if data.roles.cluster is not None or (name is not None and weighting == "sampling"):
        raise UsageError(
            "An exact test takes no clusters or sampling weights; for counts of rows, set "
            "weighting=frequency."
        )
    counts = None if name is None else data.numbers(name)
    if counts is not None and ((counts % 1 != 0) | (counts < 0)).any():
        raise DataError(f"Column '{name}' must hold whole counts.")
    cells = (2 * data.treatment + data.binary(data.roles.outcome)).astype(np.intp)
    control_rest, control_events, rest, events = map(int, np.bincount(cells, counts, minlength=4))
    table = Table(events, events + rest, control_events, control_events + control_rest)
    if not (table.treated and table.controls):
        raise NotEstimable("no_treatment_variation")
    return table


@lru_cache(maxsize=2**16)
def _fisher(table: Table) -> float:
    from scipy.stats import fisher_exact

    rows = [(events, size - events) for events, size in (table[:2], table[2:])]
    return float(fisher_exact(rows).pvalue)


@lru_cache(maxsize=2**16)
def _p_value(table: Table, value: float) -> float:
    """For the alternative that the difference exceeds `value`."""
    return _largest_chance(table, _tail_set(table, value, value), value)


@lru_cache(maxsize=2**16)
def _lower_limit(table: Table, size: float) -> float:
    """The least difference that is not rejected.

    The p-value is not monotone, so a root finder could skip accepted values. Scores fall and a
    tail's chance rises with the difference, which bounds the p-value over a whole step: advance
    only over steps that are rejected throughout.
    """
    limit, step = -_EDGE, (table.difference + 1) / 2
    while step > 1e-7:
        end = min(limit + step, _EDGE)
        if _largest_chance(table, _tail_set(table, limit, end), end, size) <= size:
            limit, step = end, step * 1.2
        else:
            step /= 2.5
    return -1.0 if limit == -_EDGE else limit


def _tail_set(table: Table, first: float, last: float) -> np.ndarray:
    """The tables that are as extreme as `table` at some difference from `first` to `last`.

    For each count of treated events, how many counts of control events, from 0, are in the set.
    """
    widths = np.empty(table.treated + 1, dtype=np.int64)
    _staircase(table.controls, first, _score(*table, last) - 1e-8, widths)
    return widths


def _largest_chance(
    table: Table, widths: np.ndarray, value: float, size: float | None = None
) -> float:
    """The set's greatest chance among risks that differ by `value`; or enough to compare it with
    `size`. A grid finer than the binomials' spread finds the peaks, and each is then refined."""
    low, high = max(0.0, -value), min(1.0, 1 - value)

    def chances(angles: np.ndarray) -> np.ndarray:
        risks = low + (high - low) * np.sin(angles.ravel()) ** 2
        result, work = np.empty(len(risks)), np.empty((2, max(table.treated, table.controls) + 1))
        _chances(widths, table.controls, value, risks, work, result)
        return result.reshape(angles.shape)

    count = 20 + int(8 * math.sqrt(max(table.treated, table.controls)))
    gap = math.pi / 2 / count
    angles = np.arange(count + 1) * gap
    values = chances(angles)
    best = values.max()
    if best in (0, 1) or (size is not None and not 0.9 * size < best <= size):
        return float(best)
    padded = np.concatenate([[0], values, [0]])
    peaks = angles[(values >= np.maximum(padded[:-2], padded[2:])) & (values > 0.9 * best)]
    for _ in range(4):
        gap /= 4
        near = peaks[:, None] + gap * np.arange(-3, 4)
        values = chances(near)
        peaks = near[np.arange(len(near)), values.argmax(axis=1)]
    return min(float(values.max()), 1.0)


@kernel
def _score(events: int, treated: int, control_events: int, controls: int, value: float) -> float:
    """The score statistic, by Miettinen and Nurminen's cubic for the restricted risks."""
    p1, p0, ratio = events / treated, control_events / controls, controls / treated
    gap = p1 - p0 - value
    if gap == 0:
        return 0.0
    b = -(1 + ratio + p1 + ratio * p0 + value * (ratio + 2)) / (3 * (1 + ratio))
    c = (value * value + value * (2 * p1 + ratio + 1) + p1 + ratio * p0) / (1 + ratio)
    v = b * b * b - b * c / 2 - p1 * value * (1 + value) / (2 * (1 + ratio))
    u = math.copysign(math.sqrt(max(b * b - c / 3, 1e-200)), v)
    risk = 2 * u * math.cos((math.pi + math.acos(min(v / (u * u * u), 1.0))) / 3) - b
    risk = min(max(risk, value, 0.0), 1 + value, 1.0)
    variance = risk * (1 - risk) / treated + (risk - value) * (1 - risk + value) / controls
    return gap / math.sqrt(max(variance, 1e-300))


@kernel
def _staircase(controls: int, value: float, least: float, widths: np.ndarray) -> None:
    """The score rises with treated events and falls with control events: trace the set's edge."""
    width = 0
    for events in range(len(widths)):
        while (
            width <= controls and _score(events, len(widths) - 1, width, controls, value) >= least
        ):
            width += 1
        widths[events] = width


@kernel
def _binomial(n: int, risk: float, masses: np.ndarray) -> tuple[int, int]:
    """Fill the masses that are not negligible, outwards from the mode; return their range."""
    risk = min(max(risk, 1e-300), 1 - 1e-16)
    first = last = min(int((n + 1) * risk), n)
    ways = math.lgamma(n + 1.0) - math.lgamma(first + 1.0) - math.lgamma(n - first + 1.0)
    masses[first] = math.exp(ways + first * math.log(risk) + (n - first) * math.log1p(-risk))
    odds = risk / (1 - risk)
    while last < n and masses[last] > 1e-20:
        masses[last + 1] = masses[last] * ((n - last) * odds / (last + 1))
        last += 1
    while first > 0 and masses[first] > 1e-20:
        masses[first - 1] = masses[first] * (first / ((n - first + 1) * odds))
        first -= 1
    return first, last


@kernel
def _chances(
    widths: np.ndarray,
    controls: int,
    value: float,
    risks: np.ndarray,
    work: np.ndarray,
    result: np.ndarray,
) -> None:
    for k in range(len(risks)):
        first, last = _binomial(len(widths) - 1, risks[k] + value, work[0])
        count, most = _binomial(controls, risks[k], work[1])
        below = total = 0.0
        for events in range(first, last + 1):
            while count < widths[events] and count <= most:
                below += work[1, count]
                count += 1
            total += work[0, events] * below
        result[k] = total
