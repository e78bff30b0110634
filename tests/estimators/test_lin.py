import numpy as np
import pytest

from simstudy import NotEstimable, Sample
from simstudy.estimators.lin import Lin


def trial(n=60):
    rng = np.random.default_rng(4)
    x, a = rng.normal(size=(n, 2)), rng.integers(0, 2, n)
    y = x[:, 0] * (1 + a) + a + rng.normal(size=n)
    return {"x": x, "A": a, "Y": y, "w": rng.uniform(0.5, 3, n), "id": rng.integers(0, 15, n)}


@pytest.mark.parametrize(("se", "power"), [("hc0", 0), ("hc2", 0.5), ("hc3", 1)])
@pytest.mark.parametrize("cluster", [None, "id"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_agrees_with_the_interacted_regression(se, power, cluster, weights):
    columns = trial()
    w, a = columns["w"] if weights else np.ones(60), columns["A"][:, None]
    centred = columns["x"] - np.average(columns["x"], axis=0, weights=w)
    x = np.hstack([a, a**0, centred, a * centred]) * np.sqrt(w)[:, None]
    y, solver = columns["Y"] * np.sqrt(w), np.linalg.pinv(x)
    rest, ids = np.eye(60) - x @ solver, columns["id"] if cluster else np.arange(60)
    variance = 0
    for rows in (ids == unit for unit in np.unique(ids)):
        values, vectors = np.linalg.eigh(rest[rows][:, rows])
        variance += (solver[0, rows] @ (vectors * values**-power) @ vectors.T @ rest[rows] @ y) ** 2
    data = Sample(columns, {"covariates": ["x"], "weights": weights, "cluster": cluster})
    result = Lin(se, superpopulation=False)(data)
    assert (result.estimate, result.se**2) == pytest.approx((solver[0] @ y, variance))
    assert result.df == (len(np.unique(ids)) - 1 if cluster else 54)


def test_without_covariates_it_has_welchs_standard_error():
    columns = trial()
    welch = sum(y.var(ddof=1) / len(y) for y in (columns["Y"][columns["A"] == a] for a in (0, 1)))
    assert Lin()(Sample(columns, {"covariates": []})).se ** 2 == pytest.approx(welch)


def test_an_aliased_covariate_changes_nothing():
    columns = trial()
    twice = Sample(columns | {"again": 2 * columns["x"]}, {"covariates": ["x", "again"]})
    once = Lin()(Sample(columns, {"covariates": ["x"]}))
    assert (Lin()(twice).se, Lin()(twice).df) == pytest.approx((once.se, once.df))


def test_an_arm_that_is_fitted_exactly_has_no_standard_error():
    data = Sample(trial() | {"A": np.arange(60) < 3}, {"covariates": ["x"]})
    with pytest.raises(NotEstimable, match="no more rows than coefficients"):
        Lin()(data)
