import math
import pickle

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats
from scipy.special import expit

from simstudy import NotEstimable, Sample, UsageError
from simstudy.dgps.equations import Equations
from simstudy.dgps.equations.distributions import DISTRIBUTIONS

CONFOUNDED = {
    "W": "normal(0, 1)",
    "A": "bernoulli(expit(0.3 + W))",
    "Y": "bernoulli(expit(-1 + effect*A + W + 0.5*A*W))",
}


def draw(law, n=20_000, seed=0):
    return law.sample(n, np.random.default_rng(seed))


def normal_mean(function):
    return integrate.quad(lambda w: function(w) * stats.norm.pdf(w), -12, 12)[0]


TWINS = {
    "normal(1, 2)": stats.norm(1, 2),
    "bernoulli(0.3)": stats.bernoulli(0.3),
    "uniform(-1, 3)": stats.uniform(-1, 4),
    "categorical([2, 0, 3, 5])": stats.rv_discrete(values=([0, 2, 3], [0.2, 0.3, 0.5])),
    "lognormal(0.2, 0.5)": stats.lognorm(0.5, scale=math.exp(0.2)),
    "exponential(4)": stats.expon(scale=0.25),
    "weibull(2, 3)": stats.weibull_min(2, scale=3),
    "logistic(1, scale=2)": stats.logistic(1, 2),
    "t(5)": stats.t(5),
    "chisq(3)": stats.chi2(3),
    "gamma(2, rate=4)": stats.gamma(2, scale=0.25),
    "beta(2, 5)": stats.beta(2, 5),
    "binomial(6, 0.3)": stats.binom(6, 0.3),
    "poisson(2.5)": stats.poisson(2.5),
    "negative_binomial(3, 2)": stats.nbinom(2, 2 / 5),
}


def test_every_distribution_has_a_twin():
    assert {text.split("(")[0] for text in TWINS} == set(DISTRIBUTIONS)


@pytest.mark.parametrize("text", TWINS)
def test_a_distribution_and_its_mean_agree_with_scipy(text):
    law, twin = Equations({"X": text}, targets={"mean": "X"}, draws=50_000), TWINS[text]
    values = draw(law)["X"]
    points = twin.ppf(np.linspace(0.02, 0.98, 25))
    observed = (values[:, None] <= points).mean(axis=0)
    assert np.abs(observed - twin.cdf(points)).max() < 2 / math.sqrt(len(values))
    error = law.truth_mcse()["mean"]
    assert law.truth()["mean"] == pytest.approx(twin.mean(), abs=4 * error + 1e-12)
    assert (error == 0) == (DISTRIBUTIONS[text.split("(")[0]].mean is not None)


def test_truths_agree_with_quadrature_within_their_stated_error():
    law = Equations(CONFOUNDED, {"effect": 0.8})
    q1, q0 = (lambda w: expit(-0.2 + 1.5 * w)), (lambda w: expit(-1 + w))
    ey1, ey0, treated = normal_mean(q1), normal_mean(q0), normal_mean(lambda w: expit(0.3 + w))
    gain = normal_mean(lambda w: expit(0.3 + w) * (q1(w) - q0(w)))
    expected = {
        "ate": ey1 - ey0,
        "att": gain / treated,
        "atc": (ey1 - ey0 - gain) / (1 - treated),
        "ey1": ey1,
        "ey0": ey0,
        "log_rr": math.log(ey1 / ey0),
        "log_or": math.log(ey1 / (1 - ey1) * (1 - ey0) / ey0),
    }
    errors = law.truth_mcse()
    assert law.truth() == {k: pytest.approx(v, abs=4 * errors[k]) for k, v in expected.items()}
    assert law.treated_fraction() == pytest.approx(treated, abs=1e-3)
    spread = math.sqrt(normal_mean(lambda w: (q1(w) - q0(w) - expected["ate"]) ** 2))
    assert errors["ate"] == pytest.approx(spread / 1000, rel=0.25)
    curve = normal_mean(lambda w: (expit(0.3 + w) * (q1(w) - q0(w) - expected["att"])) ** 2)
    assert errors["att"] == pytest.approx(math.sqrt(curve) / treated / 1000, rel=0.25)


def test_a_linear_law_has_exact_truths():
    variables = {
        "W": "uniform(0, 2, size=3)",
        "A": "bernoulli(0.3)",
        "M": "poisson(1 + 2*A)",
        "Y": "0.1*A + A*sum(W[1:]) + M/2 + W @ b + t(4)",
    }
    law = Equations(variables, {"b": [1, -1, 2]})
    assert {k: law.truth()[k] for k in ("ate", "att", "ey0")} == {
        "ate": 3.1,
        "att": 3.1,
        "ey0": 2.5,
    }
    assert set(law.truth_mcse().values()) == {0}
    assert law.truth()["log_or"] is None


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("U * U", 2),
        ("U^2", 2),
        ("U * V", 2),
        ("V * (U + 1)", 3),
        ("[U, V] @ [V, U]", 4),
        ("U > 1", 0.5),
        ("ifelse(U > 1, U, 0)", 0.5 + stats.norm.pdf(0)),
        ("1 / uniform(1, 2)", math.log(2)),
        ("poisson(exp(U))", math.exp(1.5)),
        ("lognormal(U, 0)", math.exp(1.5)),
        ("normal(0, abs(U))^2", 2),
        ("U * weibull(1, U^2)", 4),
        ("uniform(0, 2) * uniform(0, 4)", 2),
    ],
)
def test_no_variable_is_replaced_by_its_mean_where_that_would_be_wrong(text, mean):
    law = Equations(
        {"U": "normal(1)", "V": "normal(U)", "X": text}, targets={"m": "X"}, draws=10**5
    )
    assert law.truth()["m"] == pytest.approx(mean, abs=4 * law.truth_mcse()["m"])
    assert law.truth_mcse()["m"] < 0.02 * mean


def test_a_mean_that_does_not_exist_is_none_unless_a_target_states_it():
    variables = {"A": "bernoulli(0.5)", "Y": "shift*A + t(1)"}
    assert Equations(variables, {"shift": 2}).truth()["ate"] is None
    assert Equations(variables, {"shift": 2}, targets={"ate": "shift"}).truth()["ate"] == 2


def test_selection_on_a_hidden_gain_separates_att_from_atc():
    variables = {"U": "normal()", "A": "U + normal() > 0", "Y": "A*U + normal()"}
    law = Equations(variables, hidden=["U"], draws=200_000)
    error = 4 * law.truth_mcse()["att"]
    assert law.truth()["att"] == pytest.approx(1 / math.sqrt(math.pi), abs=error)
    assert law.truth()["atc"] == pytest.approx(-1 / math.sqrt(math.pi), abs=error)
    data = draw(law, 10)
    assert (list(data), sorted(data.hidden)) == (["A", "Y"], ["U", "Y0", "Y1"])


def test_interventions_may_be_sequences_and_rules_and_targets_may_contrast_them():
    law = Equations(
        {
            "L": "normal()",
            "A1": "bernoulli(expit(L))",
            "L2": "normal(A1)",
            "A2": "bernoulli(expit(L2))",
            "Y": "normal(A1 + 2*A2 + L2)",
        },
        {"b": [1, 2]},
        interventions={
            "always": {"A1": 1, "A2": 1},
            "never": {"A1": 0, "A2": 0},
            "rule": {"A1": 0, "A2": "L2 > 1"},
        },
        targets={"ate": "always - never", "b": "b", "twice": "2 * rule"},
        draws=100_000,
    )
    truth, errors = law.truth(), law.truth_mcse()
    assert (truth["always"], truth["never"], truth["ate"], list(truth["b"])) == (4, 0, 4, [1, 2])
    assert truth["rule"] == pytest.approx(2 * stats.norm.sf(1), abs=4 * errors["rule"])
    assert errors["twice"] == pytest.approx(2 * errors["rule"])


@pytest.mark.parametrize("outcome", ["normal(W + e*A)", "gamma(1 + W + e*A)", "poisson(9 + e*A)"])
def test_the_outcome_is_its_potential_outcome_and_no_effect_is_a_sharp_null(outcome):
    variables = {"W": "uniform()", "A": "bernoulli(W)", "Y": outcome}
    data = draw(Equations(variables, {"e": 2}))
    y0, y1 = data.hidden["Y0"], data.hidden["Y1"]
    assert np.array_equal(data["Y"], np.where(data["A"], y1, y0))
    assert np.mean(y1 - y0) == pytest.approx(2, abs=0.13)
    null = draw(Equations(variables, {"e": 0}), 50)
    assert np.array_equal(null.hidden["Y0"], null.hidden["Y1"])


def test_a_change_to_one_equation_leaves_the_other_draws_alone():
    variables = {"G": "gamma(shape)", "X": "normal()", "A": "bernoulli(0.5)"}
    one, other = (draw(Equations(variables, {"shape": s}), 50) for s in (0.5, 7))
    assert np.array_equal(one["X"], other["X"])
    assert np.array_equal(one["A"], other["A"])


@pytest.mark.parametrize(
    ("options", "first_row"),
    [
        ("size=3, correlation=rho", [1, 0.5, 0.5]),
        ("size=p, ar1=-rho", [1, -0.5, 0.25]),
        ("correlation=R", [1, 0.2, -0.4]),
        ("correlation=[[1, rho, 0], [rho, 1, 0], [0, 0, 1]]", [1, 0.5, 0]),
    ],
)
def test_correlated_vectors(options, first_row):
    params = {"p": 3, "rho": 0.5, "R": [[1, 0.2, -0.4], [0.2, 1, 0], [-0.4, 0, 1]]}
    w = draw(Equations({"W": f"normal([0, 1, 2], [1, 2, 3], {options})"}, params))["W"]
    assert np.corrcoef(w.T)[0] == pytest.approx(first_row, abs=0.03)
    assert w.mean(axis=0) == pytest.approx([0, 1, 2], abs=0.08)
    assert w.std(axis=0) == pytest.approx([1, 2, 3], rel=0.02)


def test_other_margins_are_correlated_through_a_normal_copula():
    w = draw(Equations({"W": "uniform(size=2, correlation=0.6)"}))["W"]
    assert np.corrcoef(w.T)[0, 1] == pytest.approx(6 / math.pi * math.asin(0.3), abs=0.02)


def test_a_number_meets_a_vector_row_by_row_even_when_n_equals_its_size():
    data = draw(Equations({"U": "normal()", "W": "normal(size=3)", "X": "W*U + [1, 2, 3]"}), 3)
    assert np.allclose(data["X"], data["W"] * data["U"][:, None] + [1, 2, 3])


def test_regressions_are_revealed_at_any_rows():
    variables = {
        "W": "normal(size=2)",
        "G": "categorical([1, 1], labels=['a', 'b'])",
        "index": "W @ [1, -1] + (G == 'b')",
        "U": "exponential(0.5)",
        "A": "bernoulli(expit(index))",
        "M": "normal(3*A, exp(U))",
        "Y": "M + A*U + index^2 + normal()",
    }
    law = Equations(variables, hidden=["index", "U"])
    assert law.roles.covariates == ("W", "G")
    rows = Sample({"W": [[1, 0], [0, 2]], "G": ["b", "a"], "A": [1, 0]})
    assert law.propensity(rows) == pytest.approx(expit([2, -2]))
    assert law.outcome_regression(rows) == pytest.approx([9, 4])


@pytest.mark.parametrize(
    ("changes", "options", "revealed"),
    [
        ({}, {"hidden": ["U"]}, {"propensity", "outcome_regression"}),
        ({"Y": "bernoulli(expit(A + U))"}, {"hidden": ["U"]}, {"propensity"}),
        ({"W": "normal(U)"}, {"hidden": ["U"]}, {"propensity"}),
        ({"A": "bernoulli(expit(U))"}, {"hidden": ["U"]}, set()),
        ({"A": "bernoulli(expit(U))"}, {"covariates": ["W"]}, set()),
        ({"C": "normal(Y)"}, {"covariates": ["U", "W", "C"]}, set()),
        ({"A": "normal(W)"}, {}, {"outcome_regression"}),
    ],
)
def test_nothing_is_revealed_that_the_equations_do_not_give(changes, options, revealed):
    variables = {"U": "normal()", "W": "normal()", "A": "bernoulli(expit(W))", "Y": "A + U + t(9)"}
    law = Equations(variables | changes, **options)
    for name in ("propensity", "outcome_regression"):
        if name in revealed:
            assert getattr(law, name)(draw(law, 5)).shape == (5,)
        else:
            with pytest.raises(NotEstimable, match="the equations give no"):
                getattr(law, name)(draw(law, 5))


def test_missing_values_leave_the_truth_and_the_complete_values():
    variables = {"A": "bernoulli(0.5)", "W": "normal(size=2)", "Y": "normal(A)"}
    law = Equations(variables, missing={"Y": "Y > 0", "W": "[0, 0.25]"})
    data = draw(law)
    assert np.array_equal(np.isnan(data["Y"]), data.hidden["Y"] > 0)
    assert np.isnan(data["W"]).mean(axis=0) == pytest.approx([0, 0.25], abs=0.012)
    assert law.truth()["ate"] == 1


def test_a_design_assigns_the_treatment_from_the_observed_covariates():
    variables = {"U": "normal()", "x": "bernoulli(0.5)", "Y": "normal(A*x + U)"}
    design = {"name": "stratified", "strata": ["x"], "size": 4, "share": 0.25}
    law = Equations(variables, hidden=["U"], design=design)
    data = draw(law, 200)
    assert data.context["design_columns"] == ("x",)
    assert set(data["A"][data["x"] == 1][:40].reshape(-1, 4).sum(axis=1)) == {1}
    assert (law.truth()["att"], law.treated_fraction(), *set(law.propensity(data))) == (
        0.5,
        0.25,
        0.25,
    )


def test_a_design_with_no_share_has_no_effect_on_the_treated():
    class Cutoff:
        def assign(self, covariates, rng):
            return covariates["W"] > 0

    law = Equations(CONFOUNDED, {"effect": 1}, design=Cutoff(), draws=1000)
    data = draw(law, 50)
    assert np.array_equal(data["A"], data["W"] > 0)
    assert set(law.truth()) == {"ate", "ey1", "ey0", "log_rr", "log_or"}
    with pytest.raises(NotEstimable):
        law.propensity(data)


def test_a_law_survives_pickling_and_statisticians_names():
    variables = {"pi": "uniform()", "x.1": "poisson(lambda * pi)", "t": "t(3) + x.1"}
    law = Equations(variables, {"lambda": 2})
    assert np.array_equal(draw(pickle.loads(pickle.dumps(law)), 9)["t"], draw(law, 9)["t"])


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ({"Y": "rnorm(0, 1)"}, {}, "Did you mean 'normal'"),
        ({"Y": "normal(efect)"}, {"params": {"effect": 1}}, "'Y: normal.efect.'.*mean 'effect'"),
        ({"Y": "normal(W)", "W": "normal()"}, {}, "'W' is not defined yet"),
        ({"Y": "normal(0, var=2)"}, {}, "Unknown argument of normal.* 'var'"),
        ({"Y": "normal(0, 1, 3)"}, {}, r"takes \(mean, sd\)"),
        ({"Y": "gamma()"}, {}, "needs its argument 'shape'"),
        ({"Y": "normal(0", "1)": None}, {}, "quote text that has commas"),
        ({"Y": "normal(0, 1"}, {}, "Cannot read"),
        ({"Y": {"normal": 1}}, {}, "must be text such as"),
        ({"W": "normal()", "A": "bernoulli(W)"}, {}, "p must be between 0 and 1"),
        ({"Y": "normal(0, -1)"}, {}, "sd must be 0 or more, but takes the value -1"),
        ({"Y": "log(normal())"}, {}, "'Y' gives nan"),
        ({"Y": "uniform(2, 1)"}, {}, "high must not be below"),
        ({"Y": "categorical(0.5)"}, {}, "must be a list"),
        ({"W": "normal(size=2)", "Y": "W[2]"}, {}, "elements 0 to 1"),
        ({"W": "normal(size=2)", "Y": "W @ [1, 2, 3]"}, {}, "one length, not 2 and 3"),
        ({"W": "normal([1, 2], size=3)"}, {}, "do not match"),
        ({"W": "normal(size=1e9)"}, {}, "size must be a whole number from 1"),
        ({"W": "normal(correlation=0.5)"}, {}, "needs a size"),
        ({"W": "normal(size=3, correlation=-0.9)"}, {}, "not positive definite"),
        ({"W": "normal(correlation=[[2, 0], [0, 2]])"}, {}, "1 on its diagonal"),
        ({"G": "categorical([1], labels=['ab'])", "Y": "G == 'Ab'"}, {}, "Did you mean 'ab'"),
        ({"W": "normal()"}, {"params": {"W": 1}}, "both a parameter and a variable"),
        ({"W": "normal()"}, {"hidden": ["w"]}, "Did you mean 'W'"),
        ({"y": "normal()"}, {"outcome": "yy"}, "Unknown outcome 'yy'"),
        ({"W": "normal()"}, {"hidden": ["W"], "covariates": ["W"]}, "observed variable 'W'"),
        ({"Y": "normal()"}, {"interventions": {"x": {"B": 1}}}, "to intervene on 'B'"),
        ({"Y": "normal()"}, {"targets": {"m": "y"}}, "Did you mean 'Y'"),
        ({"Y": "normal()"}, {"draws": 10}, "draws must be a number from"),
        ({}, {}, "needs `variables`"),
    ],
)
def test_a_mistake_is_named(variables, options, message):
    with pytest.raises(UsageError, match=message):
        law = Equations(variables, **options)
        law.truth()
        draw(law, 20)


COHORT = {
    "id": ["p", "q", "r", "s"],
    "age": [20, 30, 40, 70],
    "site": ["north", "south", "south", "south"],
    "frail": [0, 0, 1, 1],
    "treated": [0, 1, 0, 1],
    "Y": [None, 1, 2, 3],
}


@pytest.fixture(params=["csv", "parquet", "frame"])
def cohort(request, tmp_path):
    frame, path = pl.DataFrame(COHORT), tmp_path / "cohort"
    if request.param == "frame":
        return frame
    getattr(frame, f"write_{request.param}")(path)
    return str(path)


def test_a_plasmode_resamples_whole_rows_and_has_exact_truths(cohort):
    variables = {"A": "bernoulli(age/100)", "Y": "normal(A*age/10 + (site == 'north') + frail)"}
    law = Equations(variables, data=cohort, covariates=["age", "site"])
    data = draw(law, 4000)
    assert list(data) == ["age", "site", "A", "Y"]
    rows = set(zip(data["age"], data["site"], data.hidden["frail"], strict=True))
    assert rows == set(zip(COHORT["age"], COHORT["site"], COHORT["frail"], strict=True))
    assert np.mean(data["age"] == 70) == pytest.approx(0.25, abs=0.025)
    assert [law.truth()[k] for k in ("ate", "att", "ey0")] == [4, 7.8 / 1.6, 0.75]
    assert set(law.truth_mcse().values()) == {0}
    assert np.array_equal(law.propensity(data), data["age"] / 100)


def test_a_plasmode_may_keep_the_real_treatment():
    law = Equations(
        {"Y": "normal(treated*age)"}, data=COHORT, covariates=["age"], treatment="treated"
    )
    assert [law.truth()[k] for k in ("ate", "att", "atc")] == [40, 50, 30]
    data = draw(law, 50)
    assert np.array_equal(data["treated"], np.isin(data["age"], [30, 70]))
    with pytest.raises(NotEstimable):
        law.propensity(data)


def test_a_plasmode_reads_its_file_again_after_an_edit(tmp_path):
    path = tmp_path / "x.csv"
    for text, mean in (("x\n1\n3\n", 2), ("x\n1\n3\n8\n", 4)):
        path.write_text(text)
        law = Equations({"Y": "normal(x)"}, data=path, covariates=["x"], targets={"mean": "Y"})
        assert law.truth() == {"mean": mean}


@pytest.mark.parametrize(
    ("outcome", "covariates", "message"),
    [
        ("age", None, "needs `covariates`.*id, age"),
        ("age", ["ages"], "Did you mean 'age'"),
        ("fraile", ["age"], "Did you mean 'frail'"),
        ("site == 'North'", ["age"], "Did you mean 'north'"),
        ("site + 1", ["age"], "text can only be compared"),
        ("age", ["Y"], "'Y' has a missing.* row 1"),
    ],
)
def test_a_plasmodes_mistake_is_named(cohort, outcome, covariates, message):
    with pytest.raises(UsageError, match=message):
        Equations({"Z": outcome}, data=cohort, covariates=covariates, outcome="Z")
