import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.learners.glm import solve
from simstudy.learners.glm.solver import maximise

MEANS = {
    "linear": lambda index: index,
    "logit": special.expit,
    "probit": special.ndtr,
    "poisson": np.exp,
    "identity": lambda index: index,
    "log": np.exp,
}


def draw(family, n, p, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(n), rng.uniform(-1, 1, (n, p - 1))])
    intercept = {"identity": 0.45, "log": -1.0}.get(family, 0.2)
    mean = MEANS[family](intercept + 0.15 * x[:, 1:].sum(axis=1) / p)
    if family == "linear":
        return x, mean + rng.normal(size=n)
    return x, 1.0 * (rng.poisson(mean) if family == "poisson" else rng.random(n) < mean)


def plain_scoring(x, y, family, weights, offset, start):
    """Fisher scoring as in a textbook: the coefficients and their covariance."""
    beta = start
    for _ in range(60):
        index = x @ beta + offset
        mean = MEANS[family](index)
        slope = {"logit": mean * (1 - mean), "probit": stats.norm.pdf(index)}.get(family, mean)
        slope = 1.0 if family in ("linear", "identity") else slope
        variance = {"linear": 1.0, "poisson": mean}.get(family, mean * (1 - mean))
        information = (x.T * (weights * slope**2 / variance)) @ x
        beta = beta + np.linalg.solve(information, x.T @ (weights * (y - mean) * slope / variance))
    spread = weights @ (y - mean) ** 2 / (len(y) - len(beta)) if family == "linear" else 1.0
    return beta, spread * np.linalg.inv(information)


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize(("n", "p"), [(255, 1), (256, 2), (700, 6), (1500, 11)])
def test_agrees_with_plain_scoring(family, n, p):
    x, y = draw(family, n, p, seed=n)
    rng = np.random.default_rng(p)
    weights, offset = rng.uniform(0.5, 2, n), rng.uniform(-0.05, 0.05, n)
    fit = solve(x, y, family, weights, offset)
    start = np.append(0.4 if family == "identity" else -0.8, np.zeros(p - 1))
    beta, covariance = plain_scoring(x, y, family, weights, offset, start)
    np.testing.assert_allclose(fit.coefficients, beta, atol=1e-9)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(fit.index, x @ beta + offset, atol=1e-9)


@given(st.sampled_from(list(MEANS)), st.integers(-12, 12), st.integers(0, 5), st.integers(-12, 12))
def test_units_of_columns_and_weights_change_nothing(family, scale, shift, weight):
    x, y = draw(family, 200, 3, seed=1)
    moved = x.copy()
    moved[:, 1] = (x[:, 1] + 10.0**shift) * 10.0**scale
    fit = solve(moved, y, family, np.full(200, 10.0**weight))
    np.testing.assert_allclose(fit.index, solve(x, y, family).index, atol=1e-7)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_least_squares_in_any_units(scale):
    x, y = draw("linear", 300, 4, seed=2)
    fit = solve(x, y * scale, "linear")
    np.testing.assert_allclose(fit.coefficients / scale, np.linalg.lstsq(x, y)[0], atol=1e-12)


@pytest.mark.parametrize("scale", [1e-9, 1e3, 1e9, 1e14])
def test_poisson_in_any_units(scale):
    x, y = draw("poisson", 300, 4, seed=2)
    shift = solve(x, y * scale, "poisson").index - solve(x, y, "poisson").index
    np.testing.assert_allclose(shift, np.log(scale), atol=1e-8)


@pytest.mark.parametrize("family", MEANS)
def test_later_aliased_columns_go(family):
    x, y = draw(family, 200, 3, seed=3)
    wide = np.column_stack([x[:, :2], 1 - x[:, 1], np.zeros(200), x[:, 2], x @ [1, 2, 3]])
    fit, narrow = solve(wide, y, family), solve(x, y, family)
    assert fit.kept.tolist() == [0, 1, 4]
    np.testing.assert_allclose(fit.coefficients[fit.kept], narrow.coefficients, atol=1e-9)
    np.testing.assert_allclose(fit.se[fit.kept], narrow.se, rtol=1e-6)


@pytest.mark.parametrize("family", ["logit", "probit", "log", "poisson"])
def test_the_log_likelihood_is_accurate_far_into_the_tails(family):
    for index in (-1e-6, -0.29, -0.31, -3.0, -30.0, -400.0):
        logs = {
            "logit": special.log_expit([-index, index]),
            "probit": special.log_ndtr([-index, index]),
            "log": [np.log(-np.expm1(index)), index],
            "poisson": [-np.exp(index), index - np.exp(index)],
        }[family]
        for y in (0, 1):
            fit = maximise(np.empty((1, 0)), [y], family, offset=[index])
            assert fit.log_likelihood == pytest.approx(logs[y], rel=1e-13, abs=1e-14)


def test_rows_of_weight_zero_do_not_constrain_the_fit():
    x, y = draw("identity", 200, 3, seed=4)
    x[0, 1] = 1e3
    fit = solve(x, y, "identity", np.append(0, np.ones(199)))
    np.testing.assert_allclose(fit.coefficients, solve(x[1:], y[1:], "identity").coefficients)


@pytest.mark.parametrize("offset", [-30.0, -8.0, 15.0])
def test_a_start_far_in_the_tail(offset):
    y = np.linspace(0.1, 0.7, 50)
    fit = solve(np.ones(50), y, "logit", offset=np.full(50, offset), start=[0.0])
    assert fit.coefficients[0] == pytest.approx(special.logit(0.4) - offset, abs=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_boundary_fits_meet_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(40), np.arange(40) % 2, rng.random((40, 2))])
    y = 1.0 * (rng.random(40) < 0.6 * x[:, 2] ** 3)
    fit = solve(x, y, "identity")
    active, mean = fit.active, fit.index
    assert fit.on_boundary
    assert mean.min() > 0
    assert mean.max() < 1
    score = x.T @ np.where(y == 1, 1 / mean, -1 / (1 - mean))
    outward = x[active].T * np.where(mean[active] < 0.5, -1, 1)
    assert optimize.nnls(outward, score)[1] < 1e-4


@pytest.mark.parametrize("family", ["logit", "probit", "poisson", "log"])
def test_a_group_without_events_is_separation(family):
    x, y = draw(family, 100, 2, seed=5)
    group = (y == 0) & (np.arange(100) < 10)
    with pytest.raises(NotEstimable, match="separation"):
        solve(np.column_stack([x, group]), y, family)


def test_extreme_fitted_values_alone_are_not_separation():
    x = np.array([-500, -1, -0.5, 0.5, 1, 500])
    y = np.array([0, 0, 1, 0, 1, 1])
    near = solve(x[1:-1], y[1:-1], "logit")
    assert solve(x, y, "logit").coefficients == pytest.approx(near.coefficients)


def test_bad_input_is_named():
    x, y = draw("logit", 20, 2, seed=6)
    with pytest.raises(DataError, match="between 0 and 1"):
        solve(x, y + 1, "logit")
    with pytest.raises(DataError, match="negative weight"):
        solve(x, y, "logit", -np.ones(20))
    with pytest.raises(UsageError, match="shape"):
        solve(x, y[1:], "logit")
    with pytest.raises(UsageError, match="Did you mean 'logit'"):
        solve(x, y, "logistic")
    for family in MEANS:
        for bad in (np.nan, np.inf):
            with pytest.raises(DataError, match=r"'offset'.*row 1"):
                solve(x, y, family, offset=np.append(bad, np.zeros(19)))
            with pytest.raises(DataError, match=r"x\[1\].*row 1"):
                solve(np.vstack([[1, bad], x[1:]]), y, family)
