import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.learners.fitting import fit

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 2))
COLUMNS = {
    "X": X,
    "A": X[:, 0] + RNG.normal(size=80) > 0,
    "Y": X[:, 1] + RNG.normal(size=80),
    "w": RNG.uniform(0.1, 2, 80),
}


def sample(key=b"one", **roles):
    return Sample(COLUMNS, roles=roles).bound(key)


def test_a_classifier_gives_probabilities_and_is_left_unfitted():
    classifier, data = LogisticRegression(), sample()
    expected = LogisticRegression().fit(X, COLUMNS["A"]).predict_proba(X)[:, 1]
    np.testing.assert_allclose(fit(classifier, data, "A", ["X"]).predict(data), expected)
    assert not hasattr(classifier, "coef_")


def test_weights_reach_the_end_of_a_pipeline_that_works_in_place():
    data = sample(weights="w")
    pipeline = make_pipeline(StandardScaler(copy=False), LinearRegression())
    expected = LinearRegression().fit(X, COLUMNS["Y"], COLUMNS["w"]).predict(X)
    np.testing.assert_allclose(fit(pipeline, data, "Y", ["X"]).predict(data), expected)
    np.testing.assert_array_equal(data.matrix(["X"]), X)


def test_unset_seeds_come_from_the_sample_and_set_ones_stay():
    def predictions(key, seed=None):
        forest = RandomForestRegressor(3, n_jobs=-1, random_state=seed)
        trained = fit(make_pipeline(StandardScaler(), forest), sample(key), "Y", ["X"])
        assert trained.model.estimator[-1].n_jobs == 1
        return trained.predict(sample())

    np.testing.assert_array_equal(predictions(b"one"), predictions(b"one"))
    assert (predictions(b"one") != predictions(b"two")).any()
    np.testing.assert_array_equal(predictions(b"one", seed=3), predictions(b"two", seed=3))


def test_equal_estimators_share_a_fit():
    data = sample()
    first, equal, other = (fit(KNeighborsRegressor(k), data, "Y", ["X"]) for k in (3, 3, 4))
    assert first is equal
    assert first is not other


def test_text_is_coded_as_in_training():
    data = Sample({"g": np.array(["a", "b", "c"] * 4), "Y": np.array([1.0, 2, 7] * 4)})
    trained = fit(LinearRegression(), data, "Y", ["g"])
    np.testing.assert_allclose(trained.predict(Sample({"g": np.array(["c", "b"])})), [7, 2])


def test_what_cannot_be_fitted_is_named():
    with pytest.raises(UsageError, match="KNeighborsRegressor cannot take them"):
        fit(KNeighborsRegressor(), sample(weights="w"), "Y", ["X"])
    with pytest.raises(UsageError, match="must be binary"):
        fit(LogisticRegression(), sample(), "Y", ["X"])
    with pytest.raises(NotEstimable, match="'A' is constant"):
        fit(LogisticRegression(), sample().assign({"A": 1}), "A", ["X"])
    with pytest.raises(UsageError, match="is not a learner"):
        fit("forest", sample(), "Y", ["X"])
