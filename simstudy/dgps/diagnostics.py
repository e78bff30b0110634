"""The true efficient influence curve on a sample, from a law that reveals its nuisances."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from simstudy.core.errors import DataError, NotEstimable
from simstudy.core.sample import Sample

TARGETS = ("ate", "att", "atc", "ey1", "ey0", "log_rr", "log_or")


def known_columns(
    sample: Sample, truth: Mapping[str, Any], targets: Collection[str] = TARGETS
) -> dict[str, dict[str, float]]:
    """For each target that has a curve D, the sample means of D and of its square."""
    columns = {}
    for target, curve in true_influence(sample, truth, targets).items():
        square = float(curve @ curve) / len(curve)
        if math.isfinite(square):
            mean = float(curve.sum()) / len(curve)
            columns[target] = {"true_influence_mean": mean, "true_influence_square": square}
    return columns


def true_influence(
    sample: Sample, truth: Mapping[str, Any], targets: Collection[str] = TARGETS
) -> dict[str, np.ndarray]:
    """The curve of `sample.law` at each row, for those `targets` where it is known.

    It is not known under weights or clusters, or for a truth that depends on the sample. Ratios
    need the truths `ey1` and `ey0`; `att` and `atc` need the law's `treated_fraction()`.
    """
    fixed = {
        target: truth[target]
        for target in TARGETS
        if isinstance(truth.get(target), int | float) and target not in sample.truth
    }
    wanted = [target for target in fixed if target in targets]
    if not wanted or not _is_plain(sample):
        return {}
    law, treatment = sample.law, sample.roles.treatment
    try:
        a, y = sample.treatment, sample.outcome
        g = np.asarray(law.propensity(sample))
        q1 = np.asarray(law.outcome_regression(sample.assign({treatment: 1.0})))
        q0 = np.asarray(law.outcome_regression(sample.assign({treatment: 0.0})))
    except (NotEstimable, DataError):
        return {}
    # A propensity of 0 or 1 leaves NaN in the curves of the targets that it makes unidentified.
    with np.errstate(all="ignore"):
        residual1, residual0 = a * (y - q1) / g, (1 - a) * (y - q0) / (1 - g)
        mean1, mean0 = q1 + residual1, q0 + residual0

        def curve(target: str) -> np.ndarray | None:
            if target == "ate":
                return mean1 - mean0 - fixed["ate"]
            if target in ("ey1", "ey0"):
                return (mean1 if target == "ey1" else mean0) - fixed[target]
            if target in ("log_rr", "log_or"):
                return _log_ratio(target, mean1, mean0, fixed)
            treated = _treated_fraction(law)
            if treated is None:
                return None
            if target == "att":
                return (a * (y - q0 - fixed["att"]) - g * residual0) / treated
            return ((1 - a) * (q1 - y - fixed["atc"]) + (1 - g) * residual1) / (1 - treated)

        return {target: values for target in wanted if (values := curve(target)) is not None}


def _is_plain(sample: Sample) -> bool:
    """Independent, unweighted rows of one treatment and one outcome, from a revealed law."""
    roles = sample.roles
    return (
        roles.weights is None
        and roles.cluster is None
        and hasattr(sample.law, "propensity")
        and hasattr(sample.law, "outcome_regression")
        and all(
            name in sample and sample[name].ndim == 1 for name in (roles.treatment, roles.outcome)
        )
        and sample.n_rows > 0
    )


def _log_ratio(
    target: str, mean1: np.ndarray, mean0: np.ndarray, truth: Mapping[str, float]
) -> np.ndarray | None:
    if "ey1" not in truth or "ey0" not in truth:
        return None
    ey1, ey0 = truth["ey1"], truth["ey0"]
    if target == "log_rr":
        return (mean1 - ey1) / ey1 - (mean0 - ey0) / ey0
    return (mean1 - ey1) / (ey1 * (1 - ey1)) - (mean0 - ey0) / (ey0 * (1 - ey0))


def _treated_fraction(law: Any) -> float | None:
    try:
        return law.treated_fraction() if hasattr(law, "treated_fraction") else None
    except NotEstimable:
        return None
