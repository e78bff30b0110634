import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from simstudy import NotEstimable, Sample, UsageError
from simstudy.learners.fitting import fit, predictions
from simstudy.learners.folds import Folds
from simstudy.learners.glm import GLM
from simstudy.learners.super_learner import SuperLearner

LIBRARY = [GLM("1"), GLM("x"), GLM("z"), GLM("I(x^2)")]


def draw(seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, 120))
    y = x + z + x**2 / 2 + noise
    columns = {"x": x, "z": z, "Y": scale * y, "B": 1.0 * (y > 0), "w": rng.random(120)}
    return Sample(columns | {"S": 1.0 * (x > 0)}, {"weights": "w"})


@given(st.integers(0, 1000), st.sampled_from([1e-8, 1.0, 1e8]))
def test_no_move_within_the_simplex_lowers_the_risk(seed, scale):
    data = draw(seed, scale)
    weights = fit(SuperLearner(LIBRARY), data, "Y", ["x", "z"]).model.weights
    held = np.array([predictions(one, data, "Y", ["x", "z"], folds=Folds()) for one in LIBRARY])
    gradient = held @ (data.weights * (weights @ held - data.outcome)) / scale**2
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert gradient[weights > 0] == pytest.approx(gradient.min(), abs=1e-6)


def test_the_discrete_choice_is_the_learner_with_the_least_risk():
    data, best = draw(), GLM("x + z + I(x^2)")
    result = fit(SuperLearner([*LIBRARY, best], "discrete"), data, "Y", ["x", "z"])
    assert np.argmin(result.model.cv_risk) == 4
    assert np.array_equal(result.predict(data), fit(best, data, "Y", ["x", "z"]).predict(data))


def test_mixes_a_classifiers_probabilities():
    data, library = draw(), {"glm": GLM(), "tree": DecisionTreeClassifier(max_depth=2)}
    result = fit(SuperLearner(library), data, "B", ["x", "z"])
    parts = [fit(one, data, "B", ["x", "z"]).predict(data) for one in library.values()]
    assert result.model.names == ("glm", "tree")
    assert result.predict(data) == pytest.approx(result.model.weights @ parts)


def test_a_learner_that_fails_is_left_out_aloud():
    with pytest.warns(UserWarning, match="left out .*separation"):
        model = fit(SuperLearner(LIBRARY[:2]), draw(), "S", ["x"]).model
    assert model.weights.tolist() == [1, 0]
    with pytest.warns(UserWarning), pytest.raises(NotEstimable, match="no learner"):
        fit(SuperLearner(LIBRARY[1:2]), draw(), "S", ["x"])


@pytest.mark.parametrize("options", [{"library": []}, {"library": ["glm"]}, {"meta": "best"}])
def test_refuses_a_bad_option(options):
    with pytest.raises(UsageError, match=r"library|not a learner|meta-learner"):
        SuperLearner(**{"library": LIBRARY} | options)
