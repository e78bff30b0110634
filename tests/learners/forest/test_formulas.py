"""Predictions, variances and errors from given leaves, against grf 2.6.1 and plain formulas."""

import json

import numpy as np
import pytest
from scipy.integrate import quad
from sklearn.gaussian_process.kernels import Matern

from simstudy.learners.forest import tuning
from simstudy.learners.forest.forest import importance
from simstudy.learners.forest.prediction import MEAN, SLOPE, average_moments, debiased_errors
from simstudy.learners.forest.variance import debias, infinitesimal_jackknife, little_bags


@pytest.fixture(scope="module")
def expected(reference):
    return json.loads((reference / "forests" / "expected.json").read_text())["deterministic"]


@pytest.fixture(scope="module")
def centred(reference):
    rows = np.genfromtxt(reference / "forests" / "deterministic.csv", delimiter=",", names=True)
    return rows["y"] - rows["y_hat"], rows["w"] - rows["w_hat"]


def leaves(leaf_rows, y, w):
    """One point's table of leaves, and the leaves' values."""
    terms = SLOPE.terms(y, w, np.ones(len(y)))
    values = [np.zeros(5)] + [terms[rows].mean(axis=0) for rows in leaf_rows if rows]
    usable = np.array([bool(rows) for rows in leaf_rows])
    return (usable.cumsum() * usable).astype(np.uint32)[:, None], np.array(values)


def test_little_bags_match_grf(expected, centred):
    for point in expected["little_bags"]["points"]:
        table, values = leaves(point["leaf_rows"], *centred)
        effect, gradient = SLOPE.solve(average_moments(table, values)[0])
        assert effect[0] == pytest.approx(point["tau"], abs=1e-10)
        variance = little_bags(table, values, gradient, 2)
        assert variance[0] == pytest.approx(point["variance"], abs=1e-10)


def test_out_of_bag_error_matches_grf(expected, centred):
    case = expected["oob_error"]
    y, w = (values[[case["row"]]] for values in centred)
    found = debiased_errors(*leaves(case["leaf_rows"], *centred), y, w).ravel()
    assert found == pytest.approx([case["debiased_error"], case["excess_error"]], abs=1e-10)
    assert np.isnan(debiased_errors(*leaves(case["leaf_rows"][:5], *centred), y, w)).all()


def test_importance_matches_grf(expected):
    case = expected["importance"]
    assert importance(np.array(case["split_counts"])) == pytest.approx(case["value"], abs=1e-12)


def test_a_mean_has_its_own_error_and_variance():
    means = np.random.default_rng(0).normal(size=12)
    values = np.vstack([[0, 0], np.column_stack([means, np.ones(12)])])
    table = np.arange(1, 13, dtype=np.uint32)[:, None]
    error = debiased_errors(table, values, np.array([2.0]), np.zeros(1))[0, 0]
    assert error == pytest.approx((2 - means.mean()) ** 2 - means.var(ddof=1) / 12)
    between = means.reshape(4, 3).mean(axis=1).var()
    noise = (means.var() - between) / 2
    gradient = MEAN.solve(average_moments(table, values)[0])[1]
    expected = debias(between - noise, max(between, noise) * np.sqrt(2 / 4))
    assert little_bags(table, values, gradient, 3)[0] == pytest.approx(expected)


@pytest.mark.parametrize("variance", [-30.0, -2.0, 0.0, 1.0, 8.0])
@pytest.mark.parametrize("scale", [1e-14, 1.0])
def test_debias_is_the_posterior_mean(variance, scale):
    mass, mean = (quad(lambda v, k=k: v**k * np.exp(v * (variance - v / 2)), 0, 20) for k in (0, 1))
    found = debias(np.array(variance * scale), np.array(scale))
    assert found / scale == pytest.approx(mean[0] / mass[0])


@pytest.mark.parametrize("trees", [5, 64, 75])
def test_jackknife_matches_its_definition(trees):
    rng, n, s = np.random.default_rng(1), 30, 12
    drew = np.array([rng.permutation(n) < s for _ in range(trees)])
    estimates = drew @ rng.normal(size=(n, 40)) + rng.normal(size=(trees, 40))
    deviations = estimates - estimates.mean(axis=0)
    raw = np.sum((drew.T @ deviations / trees) ** 2, axis=0)
    bias = s * (n - s) / n * np.sum(deviations**2, axis=0) / trees**2
    factor = (n - 1) / n * (n / (n - s)) ** 2
    expected = debias(factor * (raw - bias), factor * np.maximum(raw, bias) * np.sqrt(2 / n))
    in_bag = np.packbits(np.pad(drew, ((0, 0), (0, 1))), axis=0, bitorder="little")
    assert infinitesimal_jackknife(estimates, in_bag, s) == pytest.approx(expected)


def test_the_process_has_a_product_matern_kernel():
    points, ranges = np.random.default_rng(0).random((6, 2)), [0.3, 1.5]
    expected = 2 * np.prod([Matern(r, nu=2.5)(points[:, [j]]) for j, r in enumerate(ranges)], 0)
    gaps = np.sqrt(5) * np.abs(points[:, None] - points)
    assert tuning._matern(gaps, np.log([2, *ranges])) == pytest.approx(expected)


def test_the_process_finds_a_minimum_through_noise():
    rng = np.random.default_rng(0)
    points, queries = rng.random((50, 4)), rng.random((1000, 4))
    values = (points[:, 1] - 0.3) ** 2 + rng.normal(0, 0.02, 50)
    best = queries[tuning.smoothed(points, values, queries).argmin()]
    assert best[1] == pytest.approx(0.3, abs=0.1)
