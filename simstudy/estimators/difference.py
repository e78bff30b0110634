"""The unadjusted comparison of the arms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.random import Generator

from simstudy.core.sample import as_sample
from simstudy.estimators.options import check_options
from simstudy.estimators.targets import ArmMeans, report, within_arm_weights


@dataclass(frozen=True)
class DifferenceInMeans:
    """The difference of the arms' mean outcomes, with no adjustment for covariates."""

    targets: Sequence[str] = ("ate",)
    se: str = "influence"
    ddof: int = 1
    level: float = 0.95
    se_choices: ClassVar = ("influence", "none")

    def __post_init__(self) -> None:
        check_options(self)

    def __call__(self, data: Any, rng: Generator | None = None) -> Any:
        data = as_sample(data, rng)
        y, weights = data.outcome, within_arm_weights(data)
        means = weights.dot(y) / len(y)
        result = ArmMeans(means, lambda c: c.dot(weights) * y - (c * means).dot(weights))
        return report(self, lambda _: result, data)
