"""An estimator's error as the four terms of its von Mises expansion. A metric, for simulations."""

from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable, check_count
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample
from simstudy.estimators.bootstrap import own_details
from simstudy.estimators.nuisances import (
    ArmProbabilities,
    Nuisances,
    arm_probabilities,
    fit_outcome,
    fit_propensity,
)
from simstudy.estimators.scores import aipw_scores, density_ratios
from simstudy.estimators.targets import LINEAR, POPULATIONS, contrast
from simstudy.learners.oracle import Oracle

_ORACLE = Oracle()


def error_split(
    result: Estimate, data: Sample, dgp: Any, points: int = 5000, propensity: Any = None
) -> dict[str, float] | None:
    """Four terms that sum to estimate - truth; None where the law or the estimator hides them.

    With D the efficient influence curve and D' the estimator's own, they are the mean of D, the
    plug-in bias -mean(D'), the empirical-process term (P_n - P)(D' - D), and the second-order
    remainder. P is integrated on `points` fresh rows. G-computation fits no propensity, so its D'
    takes the law's, which makes the remainder zero, or else the learner `propensity`.
    """
    check_count("points", points, 100, 10_000_000)
    used = own_details(result)
    reveals = hasattr(data.law, "propensity") and hasattr(data.law, "outcome_regression")
    if not (reveals and isinstance(used, Nuisances) and result.target in POPULATIONS):
        return None
    truth = data.shared("truth", dgp.truth)
    needed = [result.target] if result.target in LINEAR else [result.target, "ey0", "ey1"]
    if data.roles.weights is not None or any(
        truth.get(target) is None or target in data.truth for target in needed
    ):
        return None
    try:
        g = used.probabilities or fit_propensity(propensity or _ORACLE, data).bounded(0)
        return _terms(result, data, truth, used._replace(probabilities=g), _fresh(data, points))
    except NotEstimable:
        return None


def _terms(
    result: Estimate, data: Sample, truth: dict[str, float], used: Any, fresh: Sample
) -> dict[str, float]:
    target, population = result.target, POPULATIONS[result.target]
    g = used.probabilities.values
    q = _updated(used, None if used.outcome is None else used.outcome.values, g)
    at_fit = aipw_scores(data, q, g, population).mean(axis=1)
    at_law = aipw_scores(data, *_law(data), population).mean(axis=1)
    if target in LINEAR:
        gradient = LINEAR[target]
        efficient = gradient @ at_law - truth[target]
    else:
        means = np.array([truth["ey0"], truth["ey1"]])
        gradient = contrast(target, means, data)[1]
        efficient = gradient @ (at_law - means)
    one_step = contrast(target, at_fit, data)[0]
    process = gradient @ (at_fit - at_law - _drift(used, data, fresh, population))
    return {
        "error_efficient": float(efficient),
        "error_plug_in": result.estimate - one_step,
        "error_empirical_process": float(process),
        "error_remainder": float(one_step - truth[target] - efficient - process),
    }


def _drift(used: Any, data: Sample, fresh: Sample, population: str) -> np.ndarray:
    """For each arm, the law's mean of (fitted score - true score): a product of the two errors."""
    true_q, true_g = _law(fresh)
    true_ratios = density_ratios(true_g, population)
    bounded: ArmProbabilities = used.probabilities
    folds = bounded.propensity.folds or (used.outcome and used.outcome.folds)
    total = np.zeros(2)
    for held in [None] if folds is None else folds.held_out(data):
        train = None if held is None else ~held
        fit = bounded.propensity.trained(train if bounded.propensity.folds else None)
        g = arm_probabilities(fit.predict(fresh), bounded.bound, bounded.rule)
        q = _updated(used, used.outcome and used.outcome.predict(fresh, train), g)
        product = (density_ratios(g, population) - true_ratios) * true_g * (true_q - q)
        total += product.mean(axis=1) * (1 if held is None else held.mean())
    if population == "all":
        return total
    return total / np.mean(data.treatment == (population == "treated"))


def _updated(used: Nuisances, q: Any, g: np.ndarray) -> np.ndarray:
    return q if used.update is None else used.update(q, g)


def _law(data: Sample) -> tuple[np.ndarray, np.ndarray]:
    q = fit_outcome(_ORACLE, data, by_arm=False).values
    return q, arm_probabilities(fit_propensity(_ORACLE, data).values)


def _fresh(data: Sample, points: int) -> Sample:
    """New rows for each replication, so that the error of integration averages out."""

    def draw() -> Sample:
        rng = data.stream("error split")
        drawn = data.law.sample(points, rng)
        return Sample(drawn, data.roles, hidden=getattr(drawn, "hidden", None)).bound(
            rng.bytes(16), data.law
        )

    return data.shared(("fresh rows", points), draw)
