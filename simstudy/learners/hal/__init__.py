"""The highly adaptive lasso: a step-function basis, a lasso path on it, and the learner."""

from simstudy.learners.hal.learner import HAL, HALModel

__all__ = ["HAL", "HALModel"]
