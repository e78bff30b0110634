"""Doubly robust averages of out-of-bag effects, and regressions on them (Athey and Wager 2019)."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError, check_choice
from simstudy.core.estimate import Estimate
from simstudy.core.sample import Roles, Sample
from simstudy.estimators.forest.projection import robust_regression
from simstudy.estimators.inference import from_influence, standard_error
from simstudy.estimators.nuisances import Propensity
from simstudy.estimators.scores import aipw_scores, density_ratios
from simstudy.estimators.targets import POPULATIONS, arm_indicators, within_arm_weights

AVERAGES = ("ate", "att", "atc", "overlap")
_THIN = 0.05


@dataclass(frozen=True, eq=False)
class Effects:
    """Rows with their out-of-sample E[Y | X], propensity and effect: the columns m, e and tau."""

    rows: Sample
    propensity_bound: float | None = None

    @classmethod
    def of(
        cls,
        data: Sample,
        m: np.ndarray,
        e: np.ndarray,
        tau: np.ndarray,
        equalize_clusters: bool = False,
        propensity_bound: float | None = None,
    ) -> "Effects":
        if np.isnan(tau).any():
            raise NotEstimable("some rows have no out-of-bag effect; grow more trees")
        columns = {"Y": data.outcome, "A": data.treatment, "m": m, "e": e, "tau": tau}
        columns["weight"] = data.weights
        if data.clusters is not None:
            columns["cluster"] = data.clusters
            if equalize_clusters:
                columns["weight"] = 1 / np.bincount(data.clusters)[data.clusters]
        roles = Roles(weights="weight", cluster="cluster" if "cluster" in columns else None)
        return cls(Sample(columns, roles), propensity_bound)

    def within(self, subset: Any) -> "Effects":
        """The rows that a mask or row numbers select, with the weights that they have in all."""
        return self if subset is None else replace(self, rows=self.rows.take(self.mask(subset)))

    def mask(self, subset: Any) -> np.ndarray:
        size, index = self.rows.n_rows, np.asarray(subset)
        if index.dtype == bool and index.shape == (size,):
            mask = index
        elif index.dtype.kind in "iu" and ((index >= 0) & (index < size)).all():
            mask = np.bincount(index.ravel(), minlength=size) > 0
            if mask.sum() < index.size:
                raise UsageError("The subset names a row twice. Give a mask as true and false.")
        else:
            raise UsageError(f"A subset is a mask of the {size} rows, or row numbers from 0.")
        if not mask.any():
            raise NotEstimable("the subset is empty")
        return mask

    def scores(self) -> np.ndarray:
        """Each row's doubly robust score, whose mean given X is the effect there."""
        m, e, tau = self.rows["m"], self.rows["e"], self.rows["tau"]
        outcomes = np.array([m - e * tau, m + (1 - e) * tau])
        unweighted = self.rows.with_roles(weights=None)
        control, treated = aipw_scores(unweighted, outcomes, self._probabilities("all"))
        return treated - control

    def average(self, target: str = "ate", level: float = 0.95, se: str = "auto") -> Estimate:
        """`se="grf"` leaves the clusters out of a part of the ATT's and ATC's variance."""
        check_choice("target", target, AVERAGES)
        check_choice("standard error", se, ("auto", "grf"))
        arm_indicators(self.rows)
        if target == "overlap":
            return self._overlap(level)
        if target != "ate":
            return self._in_arm(target, level, se)
        scores, weights = self.scores(), self.rows.weights
        estimate = float(np.average(scores, weights=weights))
        return from_influence(
            "ate", estimate, weights * (scores - estimate), self.rows, level=level
        )

    def calibration(self, se: str = "hc3", level: float = 0.95) -> Estimate:
        """How the outcome follows the mean effect and the effects' differences from it.

        Both coefficients are near 1 if the forest is calibrated. The p-values are one-sided: a
        small second one is evidence that the effect varies.
        """
        y, w = self._centred()
        tau = self.rows["tau"]
        mean = np.average(tau, weights=self.rows.weights)
        if np.ptp(tau) <= 1e-12 * abs(mean):
            raise NotEstimable("the forest's effects do not vary")
        design = {"mean": w * mean, "differential": w * (tau - mean)}
        return robust_regression("calibration", design, y, self.rows, se, level, one_sided=True)

    def projection(
        self, covariates: dict[str, np.ndarray], se: str = "hc3", level: float = 0.95
    ) -> Estimate:
        """The best linear approximation of the effect by an intercept and `covariates`."""
        design = {"(intercept)": np.ones(self.rows.n_rows), **covariates}
        return robust_regression("projection", design, self.scores(), self.rows, se, level)

    def _overlap(self, level: float) -> Estimate:
        y, w = self._centred()
        se = "hc3" if self.rows.clusters is None else "hc1"
        design = {"(intercept)": np.ones(len(y)), "treatment": w}
        fit = robust_regression("overlap", design, y, self.rows, se, level)
        return _normal("overlap", fit.estimate[1], fit.se[1], level)

    def _in_arm(self, target: str, level: float, se: str) -> Estimate:
        """The arm's mean effect, corrected by residuals weighted to look like that arm."""
        rows, population = self.rows, POPULATIONS[target]
        y, w = self._centred()
        tau, shares = rows["tau"], within_arm_weights(rows)[int(target == "att")]
        weights = density_ratios(self._probabilities(population), population)
        weights *= arm_indicators(rows) * rows.weights
        if not weights.any(axis=1).all():
            raise NotEstimable("the arms do not overlap")
        weights /= weights.mean(axis=1, keepdims=True)
        correction = (weights[1] - weights[0]) * (y - tau * w)
        plug_in = np.mean(shares * tau)
        estimate = plug_in + correction.mean()
        if rows.clusters is not None and se == "auto":
            influence = shares * (tau - estimate) + correction
            return from_influence(target, estimate, influence, rows, level=level)
        units = rows.n_rows if rows.clusters is None else int(rows.clusters.max()) + 1
        variance = standard_error(correction, rows.clusters, centred=False) ** 2
        variance *= units / (units - 1)
        variance += standard_error(shares * (tau - plug_in), centred=False) ** 2
        return _normal(target, estimate, math.sqrt(variance), level)

    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        return self.rows.outcome - self.rows["m"], self.rows.treatment - self.rows["e"]

    def _probabilities(self, population: str) -> np.ndarray:
        e = self.rows["e"]
        rare_treated = population != "treated" and e.min() <= _THIN
        rare_controls = population != "controls" and e.max() >= 1 - _THIN
        if not self.propensity_bound and (rare_treated or rare_controls):
            warnings.warn(
                f"Poor overlap: some propensities lie outside [{_THIN}, {1 - _THIN}]. Consider "
                "the target 'overlap', or a propensity_bound.",
                stacklevel=2,
            )
        return Propensity(None, self.rows, None, e).bounded(self.propensity_bound or 0.0).values


def _normal(target: str, estimate: float, se: float, level: float) -> Estimate:
    result = Estimate(target, float(estimate), float(se))
    result.lower, result.upper = result.interval(level)
    return result
