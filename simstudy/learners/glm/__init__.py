"""Generalised linear models: the one solver, formulas, and the learner."""

from simstudy.learners.glm.learner import GLM, GLMModel
from simstudy.learners.glm.solver import Solution, solve

__all__ = ["GLM", "GLMModel", "Solution", "solve"]
