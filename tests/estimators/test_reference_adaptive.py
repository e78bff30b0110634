"""Answers of statspai, glmnet and SuperLearner: adaptive methods, bounds and sensitivity."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from simstudy import Sample
from simstudy.estimators import sensitivity
from simstudy.estimators.bounds import BalkePearl, Lee, Manski
from simstudy.estimators.collaborative import CTMLE
from simstudy.estimators.ltmle import LTMLE
from simstudy.learners.fitting import fit
from simstudy.learners.glm import GLM
from simstudy.learners.hal import HAL
from simstudy.learners.super_learner import SuperLearner
from simstudy.learners.supplied import Supplied

FOLDER = Path(__file__).parents[1] / "reference" / "efficient"


def ctmle(data, given):
    outcome = given["outcome"]
    result = CTMLE(
        GLM(family=outcome) if isinstance(outcome, str) else Supplied(outcome),
        propensity_bound=given["g_bound"],
        outcome_bound=given["q_bound"],
        se="influence",
        **{k: given[k] for k in ("order", "penalty", "outcome_covariates", "by_arm", "folds")},
    )(data)
    path = result.details
    return {"estimate": result.estimate, "se": result.se, "step_estimates": path.estimates} | vars(
        path
    )


def ltmle(data, given):
    ate, treated, control = LTMLE(
        covariates=given["covariates_time"],
        targets=["ate", "ey1", "ey0"],
        propensity_bound=given["g_bound"],
        outcome_bound=given["q_bound"],
        **{k: given[k] for k in ("treatments", "censoring", "regime_treated", "regime_control")},
    )(data)
    means = {"ey_treated": treated.estimate, "ey_control": control.estimate}
    return {"estimate": ate.estimate, "se": ate.se, **means}


def super_learner(data, given):
    library = [GLM("1"), GLM(), GLM("(a + x1 + x2 + x3)^2")]
    learner = SuperLearner(library, given["meta"], given["folds"])
    trained = fit(learner, data, given["y"], given["features"])
    return vars(trained.model) | {"first_predictions": trained.predict(data)[:5]}


def hal(data, given):
    trained = fit(HAL(given["knots"], given["lambda"]), data, given["y"], given["features"])
    return {
        "n_basis_before_dedup": trained.model.basis.size - 1,
        "first_predictions": trained.predict(data)[:8],
    }


def bounds(result):
    return result.details._asdict() | {"ci": result.interval()}


def manski(data, given):
    return bounds(Manski([given["y_lower"], given["y_upper"]], given["assumption"])(data))


def iv_bounds(data, given):
    return bounds(BalkePearl(given["instrument"])(data))


def lee(data, given):
    return bounds(Lee(given["selection"])(data))


def evalue(_, given):
    result = sensitivity.e_value(
        given["estimate"],
        given.get("ci"),
        null=given.get("true"),
        **{k: given[k] for k in ("se", "measure", "rare") if k in given},
    )
    return {"point": result.point, "ci": result.limit}


def sensemakr(data, given):
    fitted = sensitivity.least_squares(data)
    result = sensitivity.robustness_value(fitted, q=given["q"], alpha=given["alpha"])
    adjusted = result.benchmark(given["benchmark"], given["kd"], given["ky"])
    return {
        "estimate": fitted.estimate,
        "se": fitted.se,
        "partial_r2": result.partial_r2,
        "rv": result.value,
        "rv_alpha": result.significance_value,
        "r2_d": adjusted.extras["r2_treatment"],
        "r2_y": adjusted.extras["r2_outcome"],
        "adjusted_estimate": adjusted.estimate,
        "adjusted_se": adjusted.se,
    }


def tipping_point(_, given):
    ours = {
        "confounder_outcome_effect": "outcome_effect",
        "exposure_confounder_effect": "mean_difference",
        "exposed_prev": "treated_prevalence",
        "unexposed_prev": "control_prevalence",
        "n_unmeasured_confounders": "confounders",
    }
    result = sensitivity.tipping_point(
        given["effect"],
        measure=given["measure"].replace("coef", "difference"),
        **{ours[name]: given[name] for name in ours if name in given},
    )
    return {theirs: getattr(result, name) for theirs, name in ours.items()}


def rosenbaum(data, given):
    return vars(
        sensitivity.rosenbaum_bounds(
            data["treated"] - data["control"],
            given["gamma_grid"],
            test=given["method"],
            alternative=given["alternative"],
        )
    )


def causal_gap(_, given):
    gaps = [
        sensitivity.causal_gap(given["estimate"], given["ci"], null=null, scale=given.get("scale"))
        for null in given["null"]
    ]
    return {name: [getattr(gap, name) for gap in gaps] for name in vars(gaps[0])}


METHODS = {
    method.__name__: method
    for method in (
        *(ctmle, ltmle, super_learner, hal, manski, iv_bounds, lee),
        *(evalue, sensemakr, tipping_point, rosenbaum, causal_gap),
    )
}
CASES = json.loads((FOLDER / "expected.json").read_text())["cases"]


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["method"] in METHODS], ids=lambda c: c["id"]
)
def test_agrees_with_the_peer(case):
    given, data = case["options"], None
    if case["data"]:
        roles = {"outcome": given.get("y"), "treatment": given.get("treat", "a")}
        data = Sample(
            pl.read_csv(FOLDER / case["data"]), roles | {"covariates": ["x1", "x2", "x3"]}
        )
    got = METHODS[case["method"]](data, given)
    for name, expected in case["expected"].items():
        wanted = expected if name == "entry_order" else pytest.approx(expected, *[case["tol"]] * 2)
        assert np.asarray(got[name]).tolist() == wanted, name
