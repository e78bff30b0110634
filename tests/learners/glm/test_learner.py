import pickle
import warnings

import numpy as np
import pytest
from scipy.special import expit

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.protocols import Task
from simstudy.core.sample import Sample
from simstudy.dgps.book import Book
from simstudy.learners.glm import GLM

R_TOLERANCE = 1e-6  # as the reference states: R stops iterating earlier


def powers(exponents):
    return " + ".join(f"I(W^{p}) + I(abs(W - 5/12)^{p})" for p in exponents)


def train(columns, formula=None, response="Y", roles=None, **options):
    data = columns if isinstance(columns, Sample) else Sample(columns, roles)
    features = tuple(name for name in data if name not in (response, "Y", "weight"))
    return GLM(formula, **options).train(Task(data, response, features))


def read(path):
    table = np.genfromtxt(path, delimiter=",", names=True)
    return Sample({name: table[name] for name in table.dtype.names})


@pytest.fixture
def columns():
    rng = np.random.default_rng(0)
    return {
        "A": rng.integers(0, 2, 90),
        "K": rng.integers(1, 4, 90),
        "W": rng.random(90),
        "site": np.resize(["a", "b", "c"], 90),
        "Y": rng.normal(size=90),
    }


@pytest.mark.parametrize("n", [400, 1000])
def test_the_books_working_models_agree_with_r(reference, n):
    data, fits = (read(reference / "book" / f"{kind}_n{n}.csv") for kind in ("sample", "fits"))
    propensity = train(data, powers([0.5, 1, 1.5]), "A")
    np.testing.assert_allclose(propensity.predict(data), fits["g"], atol=R_TOLERANCE)
    outcome = train(data, "A * (I(W^0.5) + W + I(W**1.5))", family="logit")
    for arm in (0, 1):
        fitted = outcome.predict(data.assign({"A": arm}))
        np.testing.assert_allclose(fitted, fits[f"q{arm}_d"], atol=R_TOLERANCE)


def test_nearly_collinear_powers_solve_their_score_equations(reference):
    data = read(reference / "book" / "sample_n1000.csv")
    model = train(data, powers(np.arange(1, 13) / 4), "A")
    assert len(model.names) + len(model.dropped) == 25
    assert "I(abs(W - 5/12)^2.0)" in model.dropped
    assert np.abs((data["A"] - model.predict(data)) @ model.design(data)).max() < 1e-8
    smaller = train(data, powers(np.arange(1, 7) / 4), "A")
    assert model.solution.log_likelihood > smaller.solution.log_likelihood
    again = model.predict(Sample({"W": data["W"]}))
    np.testing.assert_allclose(again, model.predict(data), atol=1e-5)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        (None, "intercept A K W site[b] site[c]"),
        (1, "intercept"),
        ("~ A * W", "intercept A W A:W"),
        ("(A + K + W)^2 - K:W", "intercept A K W A:K A:W"),
        ("0 + site + W", "site[a] site[b] site[c] W"),
        ("W - 1", "W"),
        (". - site - K", "intercept A W"),
        ("A * C(K)", "intercept A C(K)[2] C(K)[3] A:C(K)[2] A:C(K)[3]"),
        ("site / W", "intercept site[b] site[c] site[a]:W site[b]:W site[c]:W"),
        ("log(W) + offset(K)", "intercept log(W)"),
    ],
)
def test_formulas_expand_as_in_r(columns, formula, names):
    assert train(columns, formula).names == names.split()


def test_a_power_of_integers_is_a_power(columns):
    model = train(columns | {"Y": 1 + 2.0 * columns["K"] ** 2 + columns["W"]}, "I(K^2) + offset(W)")
    assert model.coefficients == pytest.approx([1, 2])
    assert model.predict(Sample({"K": [5], "W": [0.5]})) == pytest.approx([51.5])


def test_a_matrix_column_gives_all_its_columns():
    x = np.random.default_rng(1).normal(size=(30, 3))
    model = pickle.loads(pickle.dumps(train({"X": x, "Y": x @ [1, 2, 3]}).layout))
    assert model.names == ("intercept", "X[0]", "X[1]", "X[2]")
    assert train({"X": x, "Y": x @ [1, 2, 3]}).coefficients == pytest.approx([0, 1, 2, 3])


@pytest.mark.parametrize("family", ["logit", "probit", "linear"])
def test_the_influence_curve_is_the_derivative_in_a_rows_weight(columns, family):
    columns |= {"Y": expit(columns["Y"]), "weight": np.ones(90)}

    def fitted(bump):
        weights = {"weight": 1 + bump * (np.arange(90) == 7)}
        return train(columns | weights, "A + W", roles={"weights": "weight"}, family=family)

    derivative = (fitted(1e-4).coefficients - fitted(-1e-4).coefficients)[2] / 2e-4
    curve = fitted(0).influence_along(np.array([0, 0, 1.0]))
    assert curve[7] / 90 == pytest.approx(derivative, rel=1e-5)


def test_separation_fails_unless_its_limit_is_asked_for():
    columns = {"W": [0, 0, 0, 0, 1, 1], "Y": [0, 1, 1, 1, 0, 0]}
    with pytest.raises(NotEstimable, match="separation"):
        train(columns)
    with pytest.warns(UserWarning, match="Separation"):
        model = train(columns, separation="limit")
    assert model.predict(Sample({"W": [0, 1]})) == pytest.approx([0.75, 0], abs=1e-9)


def test_the_limit_serves_where_the_maximum_is_beyond_double_precision():
    for seed in range(10):
        data = Book().sample(250, np.random.default_rng(seed))
        with warnings.catch_warnings(action="ignore"):
            large, small = (
                train(data, powers(np.arange(1, top) / 4), "A", separation="limit")
                for top in (13, 4)
            )
        assert large.solution.log_likelihood > small.solution.log_likelihood
        again = large.predict(Sample({"W": data["W"]}))
        np.testing.assert_allclose(again, large.predict(data), atol=1e-2)


def test_no_counterfactual_when_treatment_is_collinear(columns):
    model = train(columns | {"K": 2 * columns["A"]}, "K + A")
    with pytest.raises(NotEstimable, match="'A' is collinear"):
        model.predict(model.data.assign({"A": 1}))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Y ~ W", "only the right-hand side"),
        ("W^2", r"I\(W\^2\)"),
        ("A * (W", "not closed"),
        ("2 * W", "arithmetic goes inside"),
        ("A + w", "Did you mean 'W'"),
        ("W + Y", "uses 'Y' itself"),
        ("open(W)", "Unknown function"),
    ],
)
def test_mistakes_in_a_formula_are_named(columns, formula, message):
    with pytest.raises(UsageError, match=message):
        train(columns, formula)


def test_bad_values_are_named(columns):
    with pytest.raises(DataError, match=r"'log\(A\)' has a missing or infinite value"):
        train(columns, "log(A)")
    with pytest.raises(DataError, match="'Y' must lie between 0 and 1"):
        train(columns, family="logit")
    with pytest.raises(DataError, match="never saw"):
        train(columns, "site").predict(Sample({"site": ["d"]}))
