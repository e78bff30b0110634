"""How many replications each series needs to meet the Monte Carlo SEs asked for.

A series grows in rounds. Each round's size depends on the rows of the rounds before and on nothing
else, so workers, interruptions and rows stored beyond it cannot change the outcome.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

import polars as pl

from simstudy.core.errors import check_choice
from simstudy.runner.export import Export, Layout, View
from simstudy.runner.plan import Work, without
from simstudy.runner.store import Store
from simstudy.study.config.settings import Settings

_LEAST_GROWTH, _MOST_GROWTH = 1.05, 4.0
_SHARES = ("coverage", "rejection", "power", "failure_rate")


@dataclass
class Stopping:
    """Each series has its n in `sizes` and its replications in `counts`. `capped` fell short."""

    settings: Settings
    counts: dict[int, int]
    sizes: dict[int, int]
    capped: set[int] = field(default_factory=set)
    _settled: set[int] = field(default_factory=set)
    _measured: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        """Refuse a mistyped measure now, unless it may be the name of a metric or an extra."""
        if self.settings.precision:
            from simstudy.analysis.summary import MEASURES

            for measure in self.settings.precision:
                if get_close_matches(measure, MEASURES, cutoff=0.85):
                    check_choice("measure in precision", measure, MEASURES)

    def asked(self) -> Work:
        return {series: [(0, count)] for series, count in self.counts.items()}

    def advance(self, store: Store, present: Work) -> None:
        """Raise the counts, for as many rounds as the `present` rows decide."""
        while self.settings.precision:
            open_ = {s: asked for s, asked in self.asked().items() if s not in self._settled}
            ready = open_.keys() - without(open_, present).keys()
            if not ready:
                return
            factors = self._shortfalls(store, sorted(ready))
            for series in ready:
                self._grow(series, factors.get(series, 0.0))

    def _grow(self, series: int, factor: float) -> None:
        count, cap = self.counts[series], self.settings.max_replications
        if factor <= 1 or count >= cap:
            self._settled.add(series)
            self.capped |= {series} if factor > 1 else set()
        else:
            growth = min(max(factor, _LEAST_GROWTH), _MOST_GROWTH)
            self.counts[series] = min(cap, math.ceil(count * growth))

    def _shortfalls(self, store: Store, ready: Iterable[int]) -> dict[int, float]:
        """By what factor each series' replications must grow."""
        from simstudy.analysis.summary import MEASURES, summarize

        settings, factors = self.settings, dict[int, float]()
        for group in _groups(ready, self.counts):
            views = [View({"series": series}, 1, {"": series}) for series in group]
            layout = Layout(["series"], views, {series: self.counts[series] for series in group})
            rows = Export(store, layout).frame()
            sizes = pl.col("series").replace_strict(self.sizes)
            rows = rows.with_columns(n=sizes)
            summary = summarize(rows, settings.level, settings.null_value, ["series"])
            self._measured |= set(summary["measure"])
            for measure in settings.precision if (rows["status"] == "ok").any() else ():
                check_choice("measure in precision", measure, [*MEASURES, *self._measured])
            asked = summary.filter(pl.col("measure").is_in(list(settings.precision)))
            for series, measure, value, mcse in asked["series", "measure", "value", "mcse"].rows():
                error = _guarded(measure, value, mcse, self.counts[series])
                factor = (error / settings.precision[measure]) ** 2
                factors[series] = max(factors.get(series, 0.0), factor)
        return factors

    def unmeasured(self) -> list[str]:
        """The measures asked for that no estimator's rows give."""
        return [m for m in self.settings.precision if self._measured and m not in self._measured]


def _guarded(measure: str, value: float | None, mcse: float | None, count: int) -> float:
    if value is None or math.isnan(value):
        return 0.0  # nothing valid to measure; more replications are unlikely to change that
    if mcse is None or math.isnan(mcse):
        return math.inf if count < 4 else 0.0
    if any(name in measure for name in _SHARES) and not measure.endswith("p_value"):
        # An early run of successes has an MCSE of 0, so shrink the share toward a half.
        share = (value * count + 2) / (count + 4)
        return max(mcse, math.sqrt(max(share * (1 - share), 0) / count))
    return mcse


def _groups(series: Iterable[int], counts: dict[int, int]) -> Iterable[list[int]]:
    """The series in groups whose rows fit in memory together."""
    group, total = [], 0
    for member in series:
        group.append(member)
        total += counts[member]
        if total > 1_000_000:
            yield group
            group, total = [], 0
    if group:
        yield group
