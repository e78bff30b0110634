import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.dgps.dnn import LocalQuantile
from simstudy.estimators.dnn import DNNQuantile
from simstudy.estimators.dnn.simplex import quantile_fit
from simstudy.learners.folds import Folds

ORACLES = {"shape": "oracle", "regressor_means": "oracle"}


def draw(n=300, seed=0, **options):
    law = LocalQuantile(**options)
    return law.sample(n, np.random.default_rng(seed)).bound(b"key", law)


def linear_programme(x, y, weights, quantile):
    bounds = np.outer(weights, [quantile - 1, quantile])
    solved = linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=bounds, method="highs-ds")
    return -solved.eqlin.marginals, -solved.fun


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([0.05, 0.25, 0.5, 0.9]))
def test_simplex_reaches_the_optimum_of_the_linear_programme(seed, p, quantile):
    rng = np.random.default_rng(seed)
    rows = rng.integers(p, 80)
    x, y, weights = rng.normal(size=(rows, p)), rng.normal(size=rows), rng.random(rows) ** 4
    if seed % 2:  # many rows on each vertex, and flat edges
        x, y, weights = x.round(), y.round(), np.ones(rows)
    if seed % 5 == 0:
        x[:, -1] = x[:, 0]
    units = 10.0 ** rng.integers(-6, 7, p)
    residuals = y - x * units @ quantile_fit(x * units, y, weights, quantile).coefficients
    loss = weights @ (residuals * (quantile - (residuals < 0)))
    assert loss == pytest.approx(linear_programme(x, y, weights, quantile)[1], abs=1e-7)


@pytest.mark.parametrize("varying", [False, True])
def test_cross_fitting_matches_a_plain_twin(varying):
    data = draw(design="sinusoidal", quantile=0.3)
    u, d, y = data.matrix(["X1", "X2"]), data["D"], data["Y"]
    basis = np.column_stack([np.ones(300), u, u**2])
    design = np.column_stack([basis, d, *([d * u[:, :1], d * u[:, 1:]] if varying else [])])
    shape, means = np.empty(300), np.empty((300, 2))
    for held in Folds(5).held_out(data):
        shape[held] = (
            basis[held] @ linear_programme(design[~held], y[~held], np.ones(240), 0.3)[0][:5]
        )
        means[held] = basis[held, :3] @ np.linalg.lstsq(basis[~held, :3], d[~held])[0]
    options = {"points": [0, 0], "quantile": 0.3, "regressors": "D", "density": "kernel"}
    given = dict(data) | {"g": shape, "m": means}
    expected = DNNQuantile(**options, shape="g", regressor_means="m")(given)
    for found, twin in zip(DNNQuantile(**options, varying=varying)(data), expected, strict=True):
        np.testing.assert_allclose([found.estimate, found.se], [twin.estimate, twin.se], rtol=1e-6)


@pytest.mark.parametrize("solve", ["one_step", "root"])
def test_varying_coefficients_are_recovered(solve):
    data = draw(40_000, slope=0.5, quantile=0.25, points=[[-0.5], [0.5]])
    estimator = DNNQuantile(
        quantile=0.25, solve=solve, density="kernel", weighting={"s": 200}, **ORACLES
    )
    for result in estimator(data):
        assert (result.se < 0.08).all()
        assert (np.abs(result.estimate - [0.25, 0.75]) < 3 * result.se).all()


def test_a_supplied_coefficient_is_reported_only_beside_its_moment():
    results = DNNQuantile(theta=0.5, density="oracle", **ORACLES)(draw())
    fit = results[0].details
    assert [result.target for result in results] == ["moment_D1", "moment_D2"]
    assert results[1].extras["theta_source"] == "supplied"
    assert results[1].se[0] == fit.solution().moment_se[1]
    assert fit.summary()["theta_se"].to_list() == fit.solution().theta_se.tolist()


def test_an_interval_without_a_density_is_refused():
    with pytest.warns(UserWarning, match="no density"):
        result = DNNQuantile(**ORACLES)(draw())[0]
    assert result.se is None
    assert result.lower is None
    with pytest.raises(UsageError, match="no density"):
        result.details.solution().interval()
    with pytest.raises(UsageError, match="no density"):
        DNNQuantile(meat="jackknife")


def test_a_degenerate_point_fails_alone():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 2000)
    data = {"X": x, "A": (x > 0.6) * rng.normal(size=2000), "Y": rng.normal(size=2000)}
    data |= {"zero": 0 * x, "f": 0 * x + 0.4}
    options = {"shape": "zero", "regressor_means": "zero", "density": "f", "weighting": {"s": 200}}
    with pytest.warns(UserWarning, match="Jacobian is singular"):
        (supplied,) = DNNQuantile([0, 1], theta=0, **options)(data)
    assert np.isnan(supplied.extras["theta_se"]).tolist() == [True, False]
    with pytest.warns(UserWarning, match="collinear"):
        (solved,) = DNNQuantile([0, 1], **options)(data)
    assert np.isnan(solved.estimate).tolist() == [True, False]
    with pytest.raises(NotEstimable, match="collinear"):
        DNNQuantile([0], **options)(data)


def test_tied_residuals_give_no_kernel_density():
    data = draw()
    exact = data.assign({"Y": data["D"].sum(axis=1) / 2 + data.hidden["shape"]})
    with pytest.warns(UserWarning, match="bandwidth is 0"):
        result = DNNQuantile(density="kernel", **ORACLES)(exact)[0]
    assert result.estimate == pytest.approx(0.5)
    assert np.isnan(result.se).all()


def test_a_regressor_that_the_controls_determine_is_refused():
    data = draw()
    with pytest.raises(NotEstimable, match="controls determine the regressor 'D'"):
        DNNQuantile(density="kernel")(data.assign({"D": data["X1"] - 2 * data["X2"]}))


def test_bad_options_are_refused():
    with pytest.raises(UsageError, match="negative"):
        DNNQuantile(weighting={"two_scale": True})
    with pytest.raises(UsageError, match="above 0 and below 1"):
        DNNQuantile(quantile=1)
    with pytest.raises(UsageError, match="3 values for 2 regressors"):
        DNNQuantile(theta=[1, 2, 3])(draw())
    with pytest.raises(DataError, match="positive densities"):
        DNNQuantile(density="f")(draw().assign({"f": 0.0}))
