"""Every case that R and full enumeration worked out."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.special import gammaln

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.designs.assignment import baseline
from simstudy.designs.blocks import Blocks, Stratified
from simstudy.designs.matching import Pairs, Rerandomisation
from simstudy.designs.sequential import Efron, Minimisation
from simstudy.designs.simple import Bernoulli, Complete
from simstudy.estimators.trials import (
    FisherTest,
    RandomisationTest,
    Standardisation,
    TrialRegression,
)

FOLDER = Path(__file__).parents[2] / "reference" / "trials"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
CASES, TOLERANCE = EXPECTED["cases"], EXPECTED["about"]["tolerance"]
FITTED = [name for name, case in CASES.items() if case["stage"] != "estimate"]
DESIGNS = {
    "bernoulli": Bernoulli(),
    "complete": Complete(),
    "blocks": Blocks(4),
    "pairs": Pairs(pair="pair"),
    "efron": Efron(),
    "minimisation": Minimisation(["f1", "f2"]),
    "rerandomisation": Rerandomisation(["x1", "x2"], accept=0.5),
}


def read(case):
    table = np.genfromtxt(FOLDER / case["data"], delimiter=",", names=True)
    roles = {"outcome": "y", "treatment": "w"}
    roles |= {role: case.get(role) for role in ("covariates", "weights")}
    return Sample({name: table[name] for name in table.dtype.names}, roles)


def options(case):
    family = case["link"]
    if case["family"] == "poisson":
        family = "poisson" if case["variance"] == "model" else "modified_poisson"
    return {"family": family, "weighting": case["weight_kind"] or "sampling"}


def close(value, boundary=False):
    return pytest.approx(value, rel=0, abs=TOLERANCE["boundary" if boundary else "interior"])


@pytest.mark.parametrize("name", [name for name in CASES if name not in FITTED])
def test_what_cannot_be_estimated(name):
    case = CASES[name]
    with pytest.raises(NotEstimable) as caught:
        TrialRegression(**options(case))(read(case))
    assert (caught.value.stage, caught.value.reason) == (case["stage"], case["reason"])


@pytest.mark.parametrize("name", FITTED)
def test_fits(name):
    case = CASES[name]
    data, boundary = read(case), case["reason"] == "boundary"
    result = TrialRegression(test="wald", se="sandwich", **options(case))(data)
    model, solution = result.details, result.details.solution
    assert result.estimate == close(case["estimate"], boundary)
    assert dict(zip(model.names, model.coefficients, strict=True)) == close(case["coef"], boundary)
    assert model.dropped == case["dropped"]
    assert result.extras.get("dropped", "") == ", ".join(case["dropped"])
    assert np.flatnonzero(solution.active).tolist() == case["active_rows"]
    assert solution.log_likelihood - gammaln(data["y"] + 1).sum() == close(case["loglik"], boundary)
    if boundary:
        assert (result.failure.stage, result.failure.reason, result.se) == ("se", "boundary", None)
    else:
        assert result.se == close(case["se_hc0"])
        assert solution.se[1] == close(case["se_model"])


@pytest.mark.parametrize("test", ["wald", "score", "gradient", "lr"])
@pytest.mark.parametrize("name", FITTED)
def test_tests_and_intervals(name, test):
    case = CASES[name]
    data, boundary = read(case), case["reason"] == "boundary"
    se = "model" if case["variance"] == "model" else "auto"
    for row in case["tests"]:
        estimator = TrialRegression(test=test, se=se, null_value=row["delta"], **options(case))
        if row[test] is None and not boundary:
            with pytest.raises(UsageError, match="no likelihood"):
                estimator(data)
            continue
        result = estimator(data)
        if row[test] is None:
            assert (result.p_value, *result.interval()) == (None, None, None)
            continue
        rough = boundary or row.get("null_on_boundary")
        assert result.failure is None
        assert result.se == (None if boundary else close(case["se"]))
        assert result.extras["statistic"] == close(row[test]["statistic"], rough)
        assert result.p_value == close(row[test]["p"], rough)
        assert test == "wald" or result.extras["null_on_boundary"] == row["null_on_boundary"]
        assert result.interval() == close(case["ci"][test], case.get("ci_limit_on_boundary"))


@pytest.mark.parametrize("se", ["delta", "influence"])
@pytest.mark.parametrize("name", [name for name in FITTED if "marginal" in CASES[name]])
def test_marginal_estimands(name, se):
    case = CASES[name]
    marginal = case["marginal"]
    keys = {"ate": "difference", "log_rr": "log_ratio", "log_or": "log_odds_ratio"}
    targets = ["ey1", "ey0", *[target for target, key in keys.items() if key in marginal]]
    treated, control, *effects = Standardisation(targets=targets, se=se, **options(case))(
        read(case)
    )
    assert (treated.estimate, control.estimate) == close((marginal["mean1"], marginal["mean0"]))
    for result in effects:
        expected = marginal[keys[result.target]]
        assert (result.estimate, result.se) == close((expected["estimate"], expected[f"se_{se}"]))


def test_a_corner_of_the_profile_leaves_only_the_likelihood_ratio():
    case = EXPECTED["degenerate_null"]
    result = TrialRegression()(read(case))
    assert result.failure is None
    assert (result.estimate, result.extras["statistic"]) == close((0, 0), True)
    assert result.p_value == close(case["lr"]["p"], True)
    assert result.details.solution.log_likelihood == close(case["loglik"], True)
    assert result.interval() == close(case["ci_lr"], True)
    for test in ("score", "gradient"):
        result = TrialRegression(test=test)(read(case))
        assert (result.failure.reason, result.p_value) == (case["test_reason"], None)


def test_bootstrap_and_fisher_p_values():
    case, draws = EXPECTED["bootstrap_lr"], 3999
    data, limit = read(case), case["p_bootstrap_limit"]
    result = TrialRegression(test="bootstrap_lr", draws=draws, interval=False)(data)
    assert result.extras["statistic"] == close(case["lr"])
    assert abs(result.p_value - limit) < 4 * np.sqrt(limit * (1 - limit) / draws) + 1 / draws
    assert TrialRegression(test="lr")(data).p_value == close(case["p_chisq"])
    assert FisherTest()(data).p_value == close(case["p_fisher"])


@pytest.mark.parametrize("name", EXPECTED["randomisation"]["designs"])
def test_randomisation(name):
    trial, design = EXPECTED["randomisation"], DESIGNS[name]
    case, data = trial["designs"][name], read(trial)
    units, observed = baseline(data), data["w"][None] == 1
    everything = np.array(list(product([False, True], repeat=12)))
    weights = np.exp(design.log_weights(units, everything))
    chances = weights / weights.sum()
    exactly = lambda value: pytest.approx(value, abs=TOLERANCE["enumeration"])  # noqa: E731
    assert np.count_nonzero(chances) == case["support_size"]
    assert chances[(everything == observed).all(axis=1)][0] == exactly(case["prob_observed"])
    assert chances[everything.sum(axis=1) == 6].sum() == exactly(case["prob_equal_arms"])
    greater = [
        0 < w.sum() < 12 and data["y"][w].mean() - data["y"][~w].mean() > trial["observed"] - 1e-9
        for w in everything
    ]
    assert chances[greater].sum() == exactly(case["p_greater"])
    if "prob_treat_path" in case:
        assert design.plan(units).chances(observed)[0] == exactly(case["prob_treat_path"])
    if "mahalanobis_observed" in case:
        assert design.imbalance(units, observed)[0] == exactly(case["mahalanobis_observed"])

    limit, result = case["p_two_sided"], RandomisationTest(design, draws="all")(data)
    assert (result.estimate, result.p_value) == exactly((trial["observed"], limit))
    drawn = RandomisationTest(design, draws=9999)(data).p_value
    assert abs(drawn - limit) < 4 * np.sqrt(limit * (1 - limit) / 9999) + 1 / 9999


def test_strata_that_are_blocks_give_the_blocks_p_value():
    trial = EXPECTED["randomisation"]
    result = RandomisationTest(Stratified("block"), draws="all")(read(trial))
    assert result.p_value == close(trial["designs"]["blocks"]["p_two_sided"])
