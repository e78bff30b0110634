"""Inverse-probability weights and the doubly robust scores built on them.

`q` holds E[Y | A = a, W] and `g` holds P(A = a | W), each as (2, rows) with the control first.
"""

from functools import partial
from typing import Any

import numpy as np

from simstudy.core.sample import Sample
from simstudy.estimators.nuisances import ArmProbabilities, Nuisances, OutcomeRegression
from simstudy.estimators.targets import ArmMeans, arm_indicators, arm_sizes, in_population


def density_ratios(g: np.ndarray, population: str) -> np.ndarray:
    """What carries each arm's covariates to the population's, up to a constant."""
    return 1 / g if population == "all" else g[int(population == "treated")] / g


def inverse_weights(data: Sample, g: np.ndarray, population: str = "all") -> np.ndarray:
    """(2, rows): zero outside the arm, row weights included, and with mean near 1."""
    indicators = arm_indicators(data)
    if population == "all":
        weights = indicators / g
    else:
        share = arm_sizes(data)[population == "treated"] / data.n_rows
        weights = indicators * density_ratios(g, population) / share
    return weights if data.roles.weights is None else weights * data.weights


def aipw_scores(data: Sample, q: np.ndarray, g: np.ndarray, population: str = "all") -> np.ndarray:
    """(2, rows): scores whose means estimate the population's two mean potential outcomes."""
    scores = inverse_weights(data, g, population)
    scores *= data.outcome - q
    scores += in_population(data, population, q)
    return scores


def aipw_means(q: OutcomeRegression, g: ArmProbabilities, population: str = "all") -> ArmMeans:
    scores = aipw_scores(q.data, q.values, g.values, population)
    return score_means(q.data, scores, population, Nuisances(q, g))


def score_means(
    data: Sample, scores: np.ndarray, population: str = "all", details: Any = None
) -> ArmMeans:
    """The scores' means, with the influence curve that takes the nuisances as given."""
    means = np.add.reduce(scores, axis=1) / scores.shape[1]
    return ArmMeans(means, partial(score_influence, data, scores, means, population), details)


def score_influence(
    data: Sample, scores: np.ndarray, means: np.ndarray, population: str, c: np.ndarray
) -> np.ndarray:
    curve = c.dot(scores)
    curve -= in_population(data, population, c.dot(means))
    return curve


def through_propensity(
    probabilities: ArmProbabilities, population: str, terms: np.ndarray, c: np.ndarray
) -> np.ndarray | float:
    """What fitting the propensity adds to the curve of c . mean(terms), for terms ~ the weights."""
    slopes = probabilities.log_slopes()
    log_ratio_slopes = (
        -slopes if population == "all" else slopes[int(population == "treated")] - slopes
    )
    return probabilities.propensity.influence(c.dot(terms * log_ratio_slopes))
