"""Double machine learning for the interactive model: cross-fitted AIPW over repeated splits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import UsageError, check_choice, check_count
from simstudy.core.estimate import Estimate, as_estimates
from simstudy.core.sample import as_sample
from simstudy.estimators.nuisances import fit_outcome, fit_propensity
from simstudy.estimators.options import check_folds, check_options
from simstudy.estimators.scores import aipw_means
from simstudy.estimators.targets import each_target, report
from simstudy.learners.folds import Folds, as_folds
from simstudy.learners.glm import GLM


@dataclass(frozen=True)
class DML:
    """Double machine learning: cross-fitted AIPW, and its median over `repeats` splits.

    `folds` is a count, or the columns that hold the splits. `aggregate="spread"` adds each split's
    distance from the median to its variance; `"doubleml"` is the DoubleML package's rule. A
    fitted propensity is bounded at 0.01 unless `propensity_bound` says otherwise.
    """

    outcome: Any = field(default_factory=GLM)
    propensity: Any = field(default_factory=GLM)
    targets: Sequence[str] = ("ate",)
    by_arm: bool | None = None
    folds: Any = 5
    repeats: int = 1
    aggregate: str = "spread"
    propensity_bound: float | None = None
    se: str = "influence"
    ddof: int = 0
    level: float = 0.95
    se_choices: ClassVar = ("influence", "none")

    def __post_init__(self) -> None:
        check_count("repeats", self.repeats, 1, 10_000)
        check_choice("aggregate", self.aggregate, ("spread", "doubleml"))
        check_options(self, several_folds=True)
        _folds(self.folds, self.repeats)

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data = as_sample(data, rng)
        by_split = []
        for folds in _folds(self.folds, self.repeats):
            g = fit_propensity(self.propensity, data, folds).bounded(self.propensity_bound, 0.01)
            q = fit_outcome(self.outcome, data, folds, self.by_arm)
            by_split.append(report(self, partial(aipw_means, q, g), data))
        if len(by_split) == 1:
            return by_split[0]
        by_target = dict(
            zip(self.targets, zip(*map(as_estimates, by_split), strict=True), strict=True)
        )
        return each_target(self.targets, lambda target: self._median(by_target[target]))

    def _median(self, splits: Sequence[Estimate]) -> Estimate:
        for split in splits:
            if split.failure is not None:
                raise split.failure
        estimates = np.array([split.estimate for split in splits])
        median = float(np.median(estimates))
        result = Estimate(splits[0].target, median, df=splits[0].df, details=list(splits))
        if self.se == "none":
            return result
        ses = np.array([split.se for split in splits])
        result.influence = np.array([split.influence for split in splits]).mean(axis=0)
        if self.aggregate == "doubleml":
            result.se = float(np.median(estimates + 1.96 * ses) - median) / 1.96
            result.lower = float(np.median([split.lower for split in splits]))
            result.upper = float(np.median([split.upper for split in splits]))
        else:
            result.se = float(np.sqrt(np.median(ses**2 + (estimates - median) ** 2)))
            result.lower, result.upper = result.interval(self.level)
        return result


def _folds(folds: Any, repeats: int) -> list[Folds]:
    given = list(folds) if isinstance(folds, list | tuple) and folds else [folds]
    for each in given:
        check_folds(each)
    splits: list[Any] = [as_folds(each) for each in given]
    if repeats == 1:
        return splits
    if len(splits) > 1 or splits[0].column is not None:
        raise UsageError(
            "repeats needs a number of folds; to repeat given splits, list their columns."
        )
    return [replace(splits[0], repeat=splits[0].repeat + repeat) for repeat in range(repeats)]
