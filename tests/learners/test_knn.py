import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.neighbors import KNeighborsRegressor

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.learners.fitting import fit
from simstudy.learners.knn import KNN


def plain_mean(distances, y, weights, k, kernel):
    """One query, from the definition. Rows tied at rank k share the places that are left."""
    ranked = np.sort(distances)
    nearer, tied = distances < ranked[k - 1], distances == ranked[k - 1]
    share = weights * (nearer + tied * (k - nearer.sum()) / tied.sum())
    if kernel == "gaussian":
        ratios = np.clip(distances / max(ranked[k], 1e-6), 1e-6, 1 - 1e-6)
        share = share * np.exp(-((norm.ppf(0.5 / (k + 1)) * ratios) ** 2) / 2)
    return share @ y / share.sum()


def distances_to(x, point):
    return np.sqrt(((x - point) ** 2).sum(axis=1))


def draw(seed, n, p, layout):
    rng = np.random.default_rng(seed)
    x = {
        "continuous": rng.normal(size=(n, p)),
        "grid": np.column_stack([rng.permutation(n) for _ in range(p)]),
        "repeats": rng.integers(4, size=(n, p)),
    }[layout].astype(float)
    return x, np.sin(x[:, 0]) + rng.normal(size=n), rng.uniform(0.5, 2, n)


CASES = (
    st.integers(0, 1000),
    st.sampled_from([1, 1, 1, 2, 5]),
    st.sampled_from(["continuous", "grid", "repeats"]),
    st.sampled_from(["gaussian", "uniform"]),
)


@pytest.mark.parametrize("case", [0, 1])
def test_the_fits_of_kknn_are_reproduced(reference, case):
    expected = json.loads((reference / "book/expected.json").read_text())["cases"][case]
    table = np.genfromtxt(reference / "book" / expected["data"], delimiter=",", names=True)
    fits = np.genfromtxt(reference / "book" / expected["fits"], delimiter=",", names=True)
    data = Sample({name: table[name] for name in "WAY"})
    trained = fit(KNN(features=["10 * A + W"]), data, "Y", ["A", "W"])
    assert trained.model.k == expected["knn_k"]
    for arm in (0, 1):
        predicted = trained.predict(data.assign({"A": arm}))
        np.testing.assert_allclose(predicted, fits[f"q{arm}_e"], atol=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@given(*CASES, st.integers(1, 70), st.sampled_from([1, 2, 40, 300]))
def test_predictions_follow_the_definition(weighted, seed, p, layout, kernel, k, spare):
    x, y, w = draw(seed, k + spare, p, layout)
    data = Sample({"X": x, "Y": y, "w": w}, roles={"weights": "w"} if weighted else None)
    points = np.vstack([x[:6], x[:6] + 0.5, x[:2] - 1000, x[:2] + 1000])
    trained = fit(KNN(k, kernel=kernel, standardize=False), data, "Y", ["X"])
    expected = [plain_mean(distances_to(x, at), y, data.weights, k, kernel) for at in points]
    np.testing.assert_allclose(trained.predict(Sample({"X": points})), expected, atol=1e-9)


@pytest.mark.parametrize("role", [None, "weights", "cluster"])
@given(*CASES, st.sampled_from([1, 2, 7, 8, 15]))
def test_errors_are_those_of_leaving_each_unit_out(role, seed, p, layout, kernel, most):
    x, y, w = draw(seed, 24, p, layout)
    units = np.arange(24) // (3 if role == "cluster" else 1)
    data = Sample({"X": x, "Y": y, "weights": w, "cluster": units}, {role: role} if role else None)
    model = fit(KNN(max_k=most, kernel=kernel, standardize=False), data, "Y", ["X"]).model
    for k in {1, (most + 1) // 2, most}:
        means = [
            plain_mean(distances_to(x[rest], at), y[rest], data.weights[rest], k, kernel)
            for at, rest in zip(x, units[:, None] != units, strict=True)
        ]
        expected = np.average((means - y) ** 2, weights=data.weights)
        # Tuning leaves out the clipping of ratios at 1 - 1e-6, which matters only at ties.
        tolerance = 1e-7 if layout == "continuous" else 1e-5
        assert model.errors[k - 1] == pytest.approx(expected, rel=tolerance)
    assert model.k == 1 + model.errors.argmin()


def test_the_line_and_the_tree_agree_on_a_large_sample():
    x, y, _ = draw(0, 3000, 1, "continuous")
    data = Sample({"X": x, "Y": y, "constant": np.full(3000, 0.1)})
    line, tree = (fit(KNN(max_k=60), data, "Y", names) for names in (["X"], ["X", "constant"]))
    assert type(line.model.search) is not type(tree.model.search)
    np.testing.assert_allclose(line.model.errors, tree.model.errors, rtol=1e-10)
    np.testing.assert_allclose(line.predict(data), tree.predict(data), atol=1e-10)


def test_uniform_weights_on_standardised_features_agree_with_scikit_learn():
    x, y, _ = draw(1, 2000, 4, "continuous")
    x *= [1, 10, 1000, 1e-3]
    data, scaled = Sample({"X": x, "Y": y}), x / x.std(axis=0)
    expected = KNeighborsRegressor(7).fit(scaled, y).predict(scaled)
    predicted = fit(KNN(7, kernel="uniform"), data, "Y", ["X"]).predict(data)
    np.testing.assert_allclose(predicted, expected, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e-8, 1e8, 1e200])
@pytest.mark.parametrize("p", [1, 2])
def test_a_features_unit_does_not_matter(unit, p):
    x, y, _ = draw(2, 200, p, "continuous")
    plain, scaled = Sample({"X": x, "Y": y}), Sample({"X": x * unit, "Y": y})
    np.testing.assert_allclose(
        fit(KNN(), scaled, "Y", ["X"]).predict(scaled), fit(KNN(), plain, "Y", ["X"]).predict(plain)
    )


@pytest.mark.parametrize("p", [1, 2])
def test_predicted_probabilities_stay_between_0_and_1(p):
    x, _, _ = draw(3, 500, p, "continuous")
    data = Sample({"X": x, "A": x[:, 0] > 0})
    predicted = fit(KNN(9), data, "A", ["X"]).predict(data)
    assert (predicted.min(), predicted.max()) == (0, 1)


def test_a_resampled_rows_copies_do_not_pull_k_to_one():
    rng = np.random.default_rng(4)
    data = Sample({"X": rng.random(400), "Y": rng.normal(size=400)})
    assert fit(KNN(), data.resample(rng.integers(400, size=400)), "Y", ["X"]).model.k > 10


def test_without_features_the_mean_is_predicted():
    data = Sample({"Y": np.arange(30.0)})
    np.testing.assert_allclose(fit(KNN(), data, "Y", []).predict(data), 14.5)


def test_mistakes_are_named():
    data = Sample({"X": np.arange(5.0), "Y": np.arange(5.0)})
    with pytest.raises(NotEstimable, match="5 rows are too few for 5 neighbours"):
        fit(KNN(5), data, "Y", ["X"])
    with pytest.raises(UsageError, match="k must be a whole number"):
        KNN(2.5)
    with pytest.raises(UsageError, match="Did you mean 'X'"):
        fit(KNN(features=["2 * x"]), data, "Y", ["X"])
    with pytest.raises(UsageError, match="features for 'Y' use 'Y'"):
        fit(KNN(features=["X + Y"]), data, "Y", ["X"])
    with pytest.raises(DataError, match="missing or infinite"):
        fit(KNN(), data.assign({"X": np.nan}), "Y", ["X"])
    with pytest.raises(DataError, match="too far apart"):
        fit(KNN(standardize=False, features=["X * 1e200"]), data, "Y", ["X"])
