"""Weights and jackknife against exact fractions, enumeration, and a slow twin."""

import tracemalloc
from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.estimators.dnn import DNNMean, Weighting, rank_table
from simstudy.estimators.dnn.distances import DISTANCES

pytestmark = pytest.mark.filterwarnings("ignore:rows at equal", "ignore:with k = s")


@st.composite
def sizes(draw, most):
    n = draw(st.integers(1, most))
    s = draw(st.integers(1, n))
    return n, s, draw(st.integers(1, s))


def fit(x, y, point, **weighting):
    return DNNMean(points=[point], weighting=weighting)({"X": x, "Y": y}).details


def plain_distances(x, point, name):
    gaps = x - point
    if name == "l1":
        return np.abs(gaps).sum(axis=1)
    if name == "mahalanobis":
        return np.einsum("ij,jk,ik->i", gaps, np.linalg.pinv(np.atleast_2d(np.cov(x.T))), gaps)
    return ((gaps / (x.std(axis=0, ddof=1) if name == "l2_scaled" else 1)) ** 2).sum(axis=1)


def plain_weights(distances, s, k=1, method="exact"):
    _, block, counts = np.unique(distances, return_inverse=True, return_counts=True)
    table = rank_table(len(distances), s, k, method)
    return (np.add.reduceat(table, np.cumsum(counts) - counts) / counts)[block]


def jackknife_se(values):
    return np.sqrt((len(values) - 1) * np.var(values))


@given(sizes(60))
def test_exact_table_matches_fractions(size):
    n, s, k = size
    counts = [
        sum(comb(j - 1, i - 1) * comb(n - j, s - i) for i in range(1, k + 1))
        for j in range(1, n + 1)
    ]
    expected = [float(Fraction(count, k * comb(n, s))) for count in counts]
    np.testing.assert_allclose(rank_table(n, s, k), expected, rtol=1e-11)


@given(sizes(200))
def test_asymptotic_table_matches_beta_laws(size):
    n, s, k = size
    i = np.arange(1, k + 1)[:, None]
    expected = -np.diff(beta.sf(np.arange(n + 1) / n, i, s - i + 1).mean(axis=0))
    np.testing.assert_allclose(rank_table(n, s, k, "asymp"), expected, rtol=1e-8, atol=1e-14)


def test_asymptotic_tail_does_not_cancel():
    j = np.arange(1, 501)
    expected = (1 - (j - 1) / 500) ** 60 - (1 - j / 500) ** 60
    np.testing.assert_allclose(rank_table(500, 60, 1, "asymp"), expected, rtol=1e-9)


@given(sizes(8), st.integers(0, 999))
def test_estimate_is_the_average_over_all_subsamples(size, seed):
    n, s, k = size
    x, y = np.random.default_rng(seed).normal(size=(2, n))
    expected = np.mean([y[list(rows[:k])].mean() for rows in combinations(np.abs(x).argsort(), s)])
    assert fit(x, y, [0], s=s, k=k, jackknife="none").solution().estimate == pytest.approx(expected)


@pytest.mark.parametrize("distance", DISTANCES)
@given(seed=st.integers(0, 999), k=st.integers(1, 3), method=st.sampled_from(["exact", "asymp"]))
def test_jackknives_match_dropping_each_row(distance, seed, k, method):
    rng = np.random.default_rng(seed)
    tied = distance in ("l1", "l2") and seed % 2
    x = rng.integers(-2, 3, (14, 2)).astype(float) if tied else rng.normal(size=(14, 2)) * [1, 5]
    y, point = rng.normal(size=14), [1.0, 0.0]
    distances = plain_distances(x, point, distance)
    for jackknife in ("fast", "loo"):
        expected = []
        for keep in ~np.eye(14, dtype=bool):
            rest = (
                plain_distances(x[keep], point, distance) if jackknife == "loo" else distances[keep]
            )
            expected.append(plain_weights(rest, 6, k, method) @ y[keep])
        found = fit(x, y, point, s=6, k=k, method=method, distance=distance, jackknife=jackknife)
        np.testing.assert_allclose(found.weights(), plain_weights(distances, 6, k, method))
        np.testing.assert_allclose(found.solution().leave_one_out(), expected, atol=1e-12)
        assert found.solution().se == pytest.approx(jackknife_se(expected))


@pytest.mark.parametrize("n", [3000, 20_000, 140_000])
@pytest.mark.parametrize("layout", ["random", "sorted", "tied", "periodic"])
def test_partial_sort_matches_a_full_sort(n, layout):
    rng = np.random.default_rng(n)
    x, y = rng.normal(size=(n, 2)), rng.normal(size=n)
    if layout == "sorted":
        x = x[plain_distances(x, [0, 0], "l2").argsort()]
    elif layout == "tied":
        x = np.round(8 * x)
    elif layout == "periodic":  # a strided subsample sees only near rows, or only far ones
        x[::2] /= 1000
    distances = plain_distances(x, [0, 0], "l2")
    for s, k in [(n // 20, 1), (n // 13, 2), (n // 31, 1)]:
        found = fit(x, y, [0, 0], s=s, k=k)
        np.testing.assert_allclose(found.weights(), plain_weights(distances, s, k), atol=1e-13)
    left_out = found.solution().leave_one_out()
    for row in distances.argsort()[[0, 40, n - 1]]:
        weights = plain_weights(np.delete(distances, row), s)
        assert left_out[row] == pytest.approx(weights @ np.delete(y, row), abs=1e-11)
    assert found.solution().se == pytest.approx(jackknife_se(left_out))


@pytest.mark.parametrize("distance", ["l2_scaled", "mahalanobis"])
@pytest.mark.parametrize("n", [200, 140_000])
def test_scaled_distances_ignore_units_and_constant_columns(distance, n):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(n, 2)), rng.normal(size=n)
    expected = plain_weights(plain_distances(x, [0.5, 0.5], distance), n // 10)
    stretched = np.column_stack([x * [1e-6, 1e6], np.full(n, 0.1)])
    found = fit(stretched, y, [0.5e-6, 0.5e6, 0.1], s=n // 10, distance=distance)
    np.testing.assert_allclose(found.weights(), expected, atol=1e-13)


def test_row_order_and_a_large_offset_change_nothing():
    rng = np.random.default_rng(1)
    x, y, order = rng.integers(0, 4, (60, 2)), rng.normal(size=60), rng.permutation(60)
    plain, moved = fit(x, y, [1, 1]).solution(), fit(x[order], y[order] + 1e8, [1, 1]).solution()
    assert (moved.estimate - 1e8, moved.se) == pytest.approx((plain.estimate, plain.se), abs=1e-6)


@pytest.mark.parametrize("p", [1, 2, 5])
def test_two_scale_combines_two_plain_fits(p):
    rng = np.random.default_rng(p)
    x, y = rng.normal(size=(90, p)), rng.normal(size=90)
    small, large = (fit(x, y, [0] * p, s=s, k=2).solution().leave_one_out() for s in (10, 25))
    c = -1 / (2.5 ** (2 / p) - 1)
    found = fit(x, y, [0] * p, s=25, s1=10, k=2, two_scale=True).solution()
    np.testing.assert_allclose(found.leave_one_out(), c * small + (1 - c) * large, atol=1e-12)


@pytest.mark.parametrize(
    ("n", "p", "s"), [(250, 2, 25), (300, 2, 28), (1000, 2, 71), (1000, 1, 40)]
)
def test_rule_for_s(n, p, s):
    assert Weighting().size(n, p) == s


def test_memory_does_not_grow_with_the_points():
    rng = np.random.default_rng(2)
    data = {"X": rng.normal(size=(20_000, 2)), "Y": rng.normal(size=20_000)}
    estimator = DNNMean(points=rng.normal(size=(300, 2)))
    DNNMean(points=[0, 0])(data)
    tracemalloc.start()
    estimator(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80 * 20_000


def test_ties_and_flat_weights_warn_once():
    data = {"X": [-1.0, 1, 2, 3, 4], "Y": [1.0, 2, 3, 4, 6]}
    with pytest.warns(UserWarning, match="equal distances") as caught:
        DNNMean(points=[0, 2.5], weighting={"s": 3})(data)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="nothing is localised"):
        assert DNNMean(points=[0.1], weighting={"s": 2, "k": 2})(data).estimate == pytest.approx(
            3.2
        )


@pytest.mark.parametrize(
    ("weighting", "message"),
    [
        ({"s": 5, "multiplier": 0.4}, "not both"),
        ({"s": 2, "k": 3}, "k <= s"),
        ({"s": 2.5}, "whole number"),
        ({"s1": 3}, "two_scale"),
        ({"s": 4, "s1": 4, "two_scale": True}, "s1 < s"),
        ({"distance": "mahalanobs"}, "Did you mean 'mahalanobis'"),
        ({"lambda": 0.4}, "multiplier"),
    ],
)
def test_bad_options_are_refused(weighting, message):
    with pytest.raises(UsageError, match=message):
        DNNMean(weighting=weighting)


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        ([1, 2, 3], {"weighting": {"s": 4}}, NotEstimable, "more than the 3 rows"),
        ([1, 2, 3], {"weighting": {"s": 3}}, NotEstimable, "s < n"),
        ([1, 2, 3], {"weighting": None}, NotEstimable, "k <= s"),
        ([1, np.nan, 3], {}, DataError, "row 2"),
        ([1e200, 2e200, 3e200], {}, DataError, "overflow"),
        ([1, 2, 3], {"points": None}, UsageError, "needs target points"),
        ([1, 2, 3], {"points": [[0, 0]]}, UsageError, "needs 1 coordinates"),
        ([1, 2, 3], {"points": [np.inf]}, UsageError, "infinite"),
        ([1, 2, 3], {"points": {"Z": 0}}, UsageError, "lack the covariate 'X'"),
    ],
)
def test_bad_input_is_refused(x, options, error, message):
    with pytest.raises(error, match=message):
        DNNMean(**{"points": [0], "weighting": {"s": 2}} | options)({"X": x, "Y": [1, 0, 2]})
