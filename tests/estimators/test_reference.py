"""Answers of statspai, DoubleML, R tmle and R sandwich on fixed data."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from simstudy import Sample
from simstudy.estimators.aipw import AIPW
from simstudy.estimators.bootstrap import Bootstrap
from simstudy.estimators.dml import DML
from simstudy.estimators.gcomp import GComputation
from simstudy.estimators.ipw import IPW
from simstudy.estimators.lin import Lin
from simstudy.estimators.tmle import TMLE
from simstudy.learners.glm import GLM
from simstudy.learners.supplied import KnownPropensity, Supplied

FOLDER = Path(__file__).parents[1] / "reference" / "efficient"
ESTIMATORS = {
    "gcomp": GComputation,
    "ipw": IPW,
    "aipw": AIPW,
    "dml_irm": DML,
    "tmle": TMLE,
    "tmle_bootstrap": TMLE,
    "lin": Lin,
}
CASES = [
    pytest.param(case, id=case["id"])
    for case in json.loads((FOLDER / "expected.json").read_text())["cases"]
    if case["method"] in ESTIMATORS
]
RATIOS = {"RR": "log_rr", "OR": "log_or"}
OUR_NAMES = {
    "g_bound": "propensity_bound",
    "g_rule": "bound_rule",
    "q_bound": "outcome_bound",
    "vce": "se",
}
SAME_NAMES = ("by_arm", "se", "folds", "aggregate", "fluctuation", "superpopulation")


@cache
def table(name):
    return pl.read_csv(FOLDER / name)


def sample_of(case):
    given = case["options"]
    roles = {
        "outcome": given["y"],
        "treatment": "a",
        "covariates": given.get("covariates", ["x1", "x2", "x3"]),
        "weights": given.get("weights"),
        "cluster": given.get("cluster"),
    }
    return Sample(table(case["data"]), roles)


def estimator_of(case, estimands):
    given = case["options"]
    options = {name: given[name] for name in SAME_NAMES if name in given}
    options |= {ours: given[theirs] for theirs, ours in OUR_NAMES.items() if theirs in given}
    if "estimand" in given:
        options["targets"] = [RATIOS.get(name, name.lower()) for name in estimands]
    if "outcome" in given:
        outcome = given["outcome"]
        options["outcome"] = GLM(family=outcome) if isinstance(outcome, str) else Supplied(outcome)
    if "g" in given:
        options["propensity"] = GLM() if given["g"] == "logit" else KnownPropensity(given["g"])
    if given.get("form") == "ht":
        options["form"] = "horvitz_thompson"
    if "variance" in given:
        options["ddof"] = int(given["variance"] == "V1")
    estimator = ESTIMATORS[case["method"]](**options)
    if "n_boot" in given:
        return Bootstrap(estimator, given["n_boot"], quantiles="linear")
    return estimator


def as_reported(result):
    """A result in the peers' terms, in which a ratio is not a logarithm."""
    natural = np.exp if result.target in RATIOS.values() else np.asarray
    splits = result.details if isinstance(result.details, list) else [result]
    return {
        "estimate": natural(result.estimate),
        "se": result.se,
        "se_log": result.se,
        "ci": natural([result.lower, result.upper]),
        "rep_estimates": [split.estimate for split in splits],
        "rep_ses": [split.se for split in splits],
    }


@pytest.mark.filterwarnings("ignore:Poor overlap")
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_the_peer(case):
    estimand = case["options"].get("estimand", "ATE")
    expected = case["expected"] if estimand == "all" else {estimand: case["expected"]}
    rng = np.random.default_rng(case["options"].get("rng_state", 0))
    results = estimator_of(case, expected)(sample_of(case), rng)
    results = results if isinstance(results, list) else [results]
    for result, figures in zip(results, expected.values(), strict=True):
        if "tol_in_se" in case:
            assert abs(result.estimate - figures["estimate"]) <= case["tol_in_se"] * figures["se"]
            continue
        ours = as_reported(result)
        for name, value in figures.items():
            assert ours[name] == pytest.approx(value, rel=case["tol"], abs=case["tol"]), name
