"""Generalized random forests (Athey, Tibshirani and Wager 2019), from their options to trees."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.learners.forest.features import Coding
from simstudy.learners.forest.forest import out_of_bag_error
from simstudy.learners.forest.prediction import MEAN, SLOPE
from simstudy.learners.forest.rule import PRUNE, SKIP, Rule
from simstudy.learners.forest.sampling import Sampling, units_of
from simstudy.learners.forest.trees import Plan, Trees
from simstudy.learners.forest.tuning import Budget, tuned

_MEAN_BUDGET, _SLOPE_BUDGET = Budget(draws=100, trees=50), Budget(draws=50, trees=200)


def grow_generalised(
    options: Any,
    coding: Coding,
    y: np.ndarray,
    w: np.ndarray | None,
    rng: Generator,
    threads: int | None,
) -> tuple[Any, Trees]:
    """The options after any tuning, and their trees: for the slope of `y` on `w`, or its mean."""
    data, features = coding.data, coding.features()
    equalise = options.equalize_clusters and data.clusters is not None
    if equalise and data.roles.weights is not None:
        raise UsageError("equalize_clusters sets the rows' weights, so the data may have none.")
    units, width = units_of(data), len(features.bits)
    count = int(units.max()) + 1
    labels = np.array([y, np.zeros(len(y)) if w is None else w, data.weights])
    prediction = MEAN if w is None else SLOPE
    terms = prediction.terms(*labels)

    def grow(chosen: Any, key: bytes) -> Trees:
        bag, share = chosen.bag_size, chosen.sample_fraction
        size = math.floor(share * count) if bag == 1 else math.ceil(2 * share * (count // 2))
        honesty = chosen.honesty_fraction if chosen.honesty else None
        sampling = Sampling(units, size, honesty, bag, equalise)
        rule = _rule(chosen, width, w is not None, data.roles.weights is not None)
        empty, trees = PRUNE if chosen.prune else SKIP, math.ceil(chosen.trees / bag) * bag
        plan = Plan(features, labels, prediction, terms, sampling, rule, empty, trees, key)
        return plan.grow(threads)

    key, trial_key = rng.bytes(16), rng.bytes(16)

    def error(trial: Any, trees: int) -> float:
        try:
            return out_of_bag_error(grow(replace(trial, trees=trees, bag_size=1), trial_key))
        except NotEstimable:
            return math.nan

    if options.tune:
        budget = _MEAN_BUDGET if w is None else _SLOPE_BUDGET
        options = tuned(options, error, budget, len(y), width, rng)
    return options, grow(options, key)


def _rule(options: Any, width: int, causal: bool, weighted: bool) -> Rule:
    stabilised = bool(causal and options.stabilize_splits)
    return Rule(
        gradient=causal,
        mtry=int(options.mtry or min(width, math.ceil(math.sqrt(width) + 20))),
        stop_size=int(options.min_node_size),
        min_arm=int(options.min_node_size) * stabilised,
        alpha=float(options.alpha),
        stabilised=stabilised,
        penalty=float(options.imbalance_penalty),
        weighted=weighted,
    )
