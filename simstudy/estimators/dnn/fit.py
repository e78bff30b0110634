"""A moment localised by DNN weights: results at any points, diagnostics, the tuning grid."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample
from simstudy.estimators.dnn.diagnostics import weight_diagnostics
from simstudy.estimators.dnn.distances import Distance, fit_distance
from simstudy.estimators.dnn.neighbourhood import Localiser, Neighbourhood, localise
from simstudy.estimators.dnn.space import Space, as_names, space_of
from simstudy.estimators.dnn.weighting import MULTIPLIER_GRID, Weighting, as_weighting
from simstudy.estimators.options import check_options
from simstudy.estimators.points import chosen_points, varying_coordinate

if TYPE_CHECKING:
    import polars as pl


class Moment(Protocol):
    """The estimating equation that the weights localise."""

    @property
    def is_vector(self) -> bool:
        """Whether the estimator returns a list of results."""

    def estimates(self, neighbourhoods: Iterable[Neighbourhood]) -> list[Estimate]:
        """Groups of targets, each with a value for every neighbourhood."""

    def solve(self, near: Neighbourhood) -> Any:
        """Everything that is computed at one point."""

    def diagnose(self, near: Neighbourhood) -> dict[str, float]:
        """What to report besides the diagnostics of the weights."""


@dataclass(slots=True)
class LocalFit:
    """The `details` of a DNN result. It holds the signal, but no point's weights."""

    space: Space
    localiser: Localiser
    points: list[list[float]]
    moment: Moment
    level: float

    @property
    def s(self) -> int:
        return self.localiser.s

    def at(self, points: Any) -> "LocalFit":
        """The same signal, s, k and scaling at other points."""
        return replace(self, points=self.space.coordinates(points))

    def predict(self, points: Any) -> Any:
        """What the estimator would have returned at other points, with nothing refitted."""
        results = self.at(points).results()
        return results if self.moment.is_vector else results[0]

    def results(self, diagnostics: bool = False) -> list[Estimate]:
        """A group of targets for each coordinate of the moment."""
        results = self.moment.estimates(self._neighbourhoods())
        shared: dict[str, Any] = {"s": self.localiser.s}
        if (along := varying_coordinate(self.points)) is not None:
            shared["at"] = np.array([point[along] for point in self.points])
        if diagnostics:
            shared |= self._diagnostics()
        for result in results:
            result.extras = {**(result.extras or {}), **shared}
            result.lower, result.upper = result.interval(self.level)
            result.details = self
        return results

    def neighbourhood(self, point: int = 0) -> Neighbourhood:
        if not -len(self.points) <= point < len(self.points):
            raise UsageError(
                f"There is no point {point}: they run from 0 to {len(self.points) - 1}."
            )
        return self.localiser.around(self.points[point])

    def weights(self, point: int = 0) -> np.ndarray:
        """Each row's weight at one of the points."""
        return self.neighbourhood(point).all_weights()

    def solution(self, point: int = 0) -> Any:
        """The moment's full solution at one of the points."""
        return self.moment.solve(self.neighbourhood(point))

    def summary(self) -> "pl.DataFrame":
        """A row for each target and point; `p_value` tests that the target is 0."""
        return _frame([row for result in self.results() for row in self._rows(result)])

    def diagnostics(self) -> "pl.DataFrame":
        """A row for each point."""
        return _frame({"point": np.arange(len(self.points)), **self._diagnostics()})

    def sensitivity(self, multipliers: Sequence[float] = MULTIPLIER_GRID) -> "pl.DataFrame":
        """The results under each multiplier of the rule for s. It is a display, and selects none.

        `headline` marks the fit's own weighting, which is always among the rows.
        """
        own, distance = self.localiser, self.localiser.distance
        rules = [replace(own.weighting, s=None, s1=None, multiplier=m) for m in multipliers]
        candidates = [(rule, self._feasible(rule)) for rule in rules]
        if not any(found and found.scales == own.scales for _, found in candidates):
            candidates.append((own.weighting, own))
        reach = max(found.reach for _, found in candidates if found)
        rows = []
        for index, point in enumerate(self.points):
            ranked = distance.nearest(point, reach)
            headline = self.moment.estimates([own.around(point, ranked)])
            for rule, found in candidates:
                is_own = found is not None and found.scales == own.scales
                results = headline if found else [Estimate(r.target) for r in headline]
                if found and not is_own:
                    results = self.moment.estimates([found.around(point, ranked)])
                tuning = {"multiplier": rule.rule_multiplier, "s": rule.size(own.n, len(point))}
                tuning |= {"feasible": found is not None, "headline": is_own}
                rows += [tuning | self._rows(result, [index])[0] for result in results]
        return _frame(rows)

    def _feasible(self, weighting: Weighting) -> Localiser | None:
        try:
            return localise(weighting, self.localiser.distance)
        except NotEstimable:
            return None

    def _neighbourhoods(self) -> Iterator[Neighbourhood]:
        """One at a time, so that memory does not grow with the number of points."""
        warned = False
        for point in self.points:
            near = self.localiser.around(point)
            if near.tied and not warned:
                warned = True
                warnings.warn(
                    "rows at equal distances share their weights; the theory assumes no ties",
                    stacklevel=2,
                )
            yield near

    def _diagnostics(self) -> dict[str, np.ndarray]:
        nears = map(self.localiser.around, self.points)
        rows = [weight_diagnostics(near) | self.moment.diagnose(near) for near in nears]
        return {name: np.array([row[name] for row in rows], dtype=np.float64) for name in rows[0]}

    def _rows(self, result: Estimate, points: Sequence[int] | None = None) -> list[dict[str, Any]]:
        """A group's rows, its values being those at `points` (by default, all)."""
        lower, upper = result.interval(self.level)
        columns = {"estimate": result.estimate, "se": result.se, "lower": lower, "upper": upper}
        extras, rows = result.extras or {}, []
        for position, point in enumerate(points or range(len(self.points))):
            row = {name: None if v is None else float(v[position]) for name, v in columns.items()}
            estimate, se = row["estimate"], row["se"]
            row["p_value"] = math.erfc(abs(estimate / se) / 2**0.5) if se else None  # type: ignore[operator]
            place = {"point": point, "coordinates": self.points[point]}
            for name in ("theta", "theta_se"):  # a supplied coefficient, beside its moment
                if name in extras:
                    row[name] = float(np.broadcast_to(extras[name], len(result.estimate))[position])
            rows.append({"target": result.target} | place | row)
        return rows


def check_local_options(estimator: Any) -> None:
    """Validate the options that every DNN estimator has, and make them canonical."""
    check_options(estimator)
    options = vars(estimator)
    options["weighting"] = as_weighting(estimator.weighting)
    options["covariates"] = as_names("covariates", estimator.covariates)
    check_choice("diagnostics", estimator.diagnostics, (True, False))


def prepare(
    data: Sample, covariates: Sequence[str] | None, points: Any, weighting: Weighting
) -> tuple[Space, Localiser, list[list[float]]]:
    """The part of a `LocalFit` that needs no nuisance, so that mistakes in it show first."""

    def measured() -> tuple[Space, Distance, list[list[float]] | None]:
        space = space_of(data, covariates)
        offered = chosen_points(data, None, space.coordinates) if points is None else None
        return space, fit_distance(weighting.distance, space.columns), offered

    key = ("dnn space", covariates, weighting.distance, points is None)
    space, distance, offered = data.shared(key, measured)
    chosen = offered or chosen_points(data, points, space.coordinates)
    return space, localise(weighting, distance), chosen


def _frame(table: Any) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(table, infer_schema_length=None)
