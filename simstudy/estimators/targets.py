"""Every target is a contrast of the two arms' mean potential outcomes in some population.

Arrays with one entry or one row for each arm hold the control first, so that `values[a]` is arm a.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample
from simstudy.estimators.inference import cluster_sums, from_influence

POPULATIONS = {
    "ate": "all",
    "att": "treated",
    "atc": "controls",
    "ey1": "all",
    "ey0": "all",
    "log_rr": "all",
    "log_or": "all",
}
_DIFFERENCE = np.array([-1.0, 1.0])
LINEAR = {
    "ate": _DIFFERENCE,
    "att": _DIFFERENCE,
    "atc": _DIFFERENCE,
    "ey1": np.array([0.0, 1.0]),
    "ey0": np.array([1.0, 0.0]),
}


class ArmMeans(NamedTuple):
    """The two means. `influence(c)` is the influence curve of c . values; None if not known."""

    values: np.ndarray
    influence: Callable[[np.ndarray], np.ndarray] | None
    details: Any = None


def report(estimator: Any, means_in: Callable[[str], ArmMeans], data: Sample) -> Any:
    """The results that an estimator's `targets`, `se`, `ddof` and `level` ask for."""
    found: dict[str, ArmMeans] = {}

    def result(target: str) -> Estimate:
        population = POPULATIONS[target]
        if population not in found:
            found[population] = means_in(population)
        means = found[population]
        estimate, gradient = contrast(target, means.values, data)
        if estimator.se == "none" or means.influence is None:
            return Estimate(target, estimate, details=means.details)
        check_units(data)
        curve = means.influence(gradient)
        level, centred = estimator.level, estimator.ddof == 1
        return from_influence(
            target, estimate, curve, data, level=level, centred=centred, details=means.details
        )

    return each_target(estimator.targets, result)


def each_target(targets: Sequence[str], result: Callable[[str], Estimate]) -> Any:
    """A single target's result, or a list in which a target that is not estimable fails alone."""
    if len(targets) == 1:
        return result(targets[0])
    results = []
    for target in targets:
        try:
            results.append(result(target))
        except NotEstimable as failure:
            results.append(Estimate(target, failure=failure))
    return results


def contrast(target: str, means: np.ndarray, data: Sample) -> tuple[float, np.ndarray]:
    """A target's value and its gradient in the two means."""
    control, treated = means.tolist()
    if not math.isfinite(control + treated):
        raise NotEstimable("an arm's estimated mean is not finite")
    if target in LINEAR:
        return {"ey1": treated, "ey0": control}.get(target, treated - control), LINEAR[target]
    low, high = outcome_range(data)
    top = 1 if target == "log_or" else math.inf
    if low < 0 or high > top:
        raise NotEstimable(f"{target} needs an outcome in [0, {top}], not [{low:.3g}, {high:.3g}]")
    if not (0 < control < top and 0 < treated < top):
        raise NotEstimable(f"{target} is undefined at arm means {treated:.3g} and {control:.3g}")
    if target == "log_rr":
        return math.log(treated / control), _DIFFERENCE / means
    odds_ratio = treated * (1 - control) / (control * (1 - treated))
    return math.log(odds_ratio), _DIFFERENCE / (means * (1 - means))


def arm_indicators(data: Sample) -> np.ndarray:
    """(2, rows): 1 - A and A. Fails if the sample cannot compare the arms."""
    return _arms(data)[0]


def arm_sizes(data: Sample) -> list[float]:
    """Each arm's total weight, which without weights is its number of rows."""
    return _arms(data)[1]


def _arms(data: Sample) -> tuple[np.ndarray, list[float]]:
    def checked() -> tuple[np.ndarray, list[float]]:
        for name in (data.roles.treatment, data.roles.outcome):
            if data[name].ndim != 1:
                raise UsageError(f"Column '{name}' must hold one number for each row.")
        indicators = with_complement(data.treatment)
        indicators.setflags(write=False)
        control, treated = sizes = indicators.dot(data.weights).tolist()
        low, high = outcome_range(data)
        if not (control and treated):
            raise NotEstimable(f"the {'treated' if control else 'control'} arm is empty", "data")
        if low == high:
            raise NotEstimable("the outcome is constant", stage="data")
        return indicators, sizes

    return data.shared("arms", checked)


def with_complement(treated: np.ndarray) -> np.ndarray:
    """(2, rows): one minus the values, and the values."""
    both = np.empty((2, len(treated)))
    np.subtract(1.0, treated, out=both[0])
    both[1] = treated
    return both


def outcome_range(data: Sample) -> tuple[float, float]:
    """The least and greatest outcome among the rows that have weight."""

    def extremes() -> tuple[float, float]:
        y = data.outcome if data.roles.weights is None else data.outcome[data.weights > 0]
        if not len(y):
            raise NotEstimable("the sample has no rows", stage="data")
        return y.item(y.argmin()), y.item(y.argmax())

    return data.shared("outcome range", extremes)


def population_weights(data: Sample, population: str) -> np.ndarray:
    """Each row's weight in the population that a target averages over, with mean 1."""
    if population == "all":
        return data.weights
    return within_arm_weights(data)[int(population == "treated")]


def in_population(data: Sample, population: str, values: Any) -> Any:
    """`values` times the population's weights, at no cost where those are all 1."""
    if population == "all" and data.roles.weights is None:
        return values
    return values * population_weights(data, population)


def within_arm_weights(data: Sample) -> np.ndarray:
    """(2, rows): the weights of each arm's rows, with mean 1 over all rows."""

    def rescaled() -> np.ndarray:
        arms, sizes = _arms(data)
        return in_population(data, "all", arms * [[data.n_rows / size] for size in sizes])

    return data.shared("within-arm weights", rescaled)


def check_units(data: Sample) -> None:
    """An arm's only unit has no residual, so its noise would be left out of the variance."""
    counts: Any = arm_sizes(data)
    if data.roles.weights is not None or data.roles.cluster is not None:
        members = arm_indicators(data) * data.weights
        counts = [np.count_nonzero(cluster_sums(member, data.clusters)) for member in members]
    if min(counts) < 2:
        name = "control" if counts[0] < 2 else "treated"
        raise NotEstimable(f"the {name} arm has only one independent unit", stage="se")
