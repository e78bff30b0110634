import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.learners.boosting import BoostedTrees, Setting
from simstudy.learners.fitting import fit
from simstudy.learners.folds import Folds


def draw(n, p, binary=False, weighted=False):
    rng = np.random.default_rng(n + p)
    x = np.round(rng.normal(size=(n, p)) * 16) / 16  # ties; exact in scikit-learn's float32
    y = np.sin(2 * x[:, 0]) + x[:, 0] * x[:, -1] + rng.normal(size=n)
    columns = {"X": x, "Y": 1.0 * (y > 0.3) if binary else y, "w": rng.uniform(0.2, 3, n)}
    return Sample(columns, roles={"weights": "w"} if weighted else None)


def peer(kind, setting, data):
    rounds, rate, depth = setting
    model = kind(n_estimators=rounds, learning_rate=rate, max_depth=depth, min_samples_leaf=15)
    return model.set_params(random_state=0).fit(data["X"], data["Y"], sample_weight=data.weights)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "depth"), [(1, 1), (1, 5), (4, 3)])
def test_least_squares_agrees_with_scikit_learn(p, depth, weighted):
    data, new = draw(400, p, weighted=weighted), draw(50, p)
    trained = fit(BoostedTrees(15, 0.2, depth, min_leaf=15), data, "Y", ["X"])
    expected = peer(GradientBoostingRegressor, (15, 0.2, depth), data).predict(new["X"])
    np.testing.assert_allclose(trained.predict(new), expected, atol=1e-10)


def test_logistic_loss_agrees_with_scikit_learn():
    data, new = draw(400, 3, binary=True, weighted=True), draw(50, 3)
    trained = fit(BoostedTrees(15, 0.2, 2, min_leaf=15), data, "Y", ["X"])
    expected = peer(GradientBoostingClassifier, (15, 0.2, 2), data).predict_proba(new["X"])[:, 1]
    np.testing.assert_allclose(trained.predict(new), expected, atol=1e-10)


def test_the_setting_of_least_cross_validated_risk_is_chosen():
    data = draw(300, 1, weighted=True)
    model = fit(BoostedTrees([3, 12], 0.3, [1, 3], min_leaf=15, folds=3), data, "Y", ["X"]).model
    risks = dict.fromkeys(model.risks, 0.0)
    for setting in risks:
        for held in Folds(3).held_out(data):
            other = peer(GradientBoostingRegressor, setting, data.take(~held))
            errors = other.predict(data["X"][held]) - data["Y"][held]
            risks[setting] += data.weights[held] @ errors**2 / 300
    assert len(risks) == 4
    assert model.risks == pytest.approx(risks)
    assert model.setting == min(risks, key=risks.get)


def test_rows_without_weight_do_not_count():
    data = draw(200, 2)
    kept = np.arange(200) % 3 > 0
    weighted = Sample({**data, "w": 1.0 * kept}, roles={"weights": "w"})
    learner = BoostedTrees(5, 0.5, 2)
    np.testing.assert_allclose(
        fit(learner, weighted, "Y", ["X"]).predict(data),
        fit(learner, data.take(kept), "Y", ["X"]).predict(data),
    )


@pytest.mark.parametrize("y", [np.zeros(40), np.ones(40), np.full(40, 2.5), np.arange(40.0)])
def test_without_features_the_mean_is_predicted(y):
    data = Sample({"Y": y})
    trained = fit(BoostedTrees(), data, "Y", [])
    np.testing.assert_allclose(trained.predict(data), y.mean(), atol=1e-8)
    assert isinstance(trained.model.setting, Setting)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounds": []}, "rounds must be a whole number"),
        ({"depth": [2, 40]}, "depth must be a whole number from 1 to 10"),
        ({"rate": 0}, "rate must be a number above 0"),
        ({"rate": "fast"}, "rate must be a number above 0"),
        ({"loss": "squares"}, "Did you mean 'squared'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        BoostedTrees(**options)


def test_unfit_data_is_refused():
    with pytest.raises(DataError, match="between 0 and 1"):
        fit(BoostedTrees(loss="logistic"), draw(40, 1), "Y", ["X"])
    with pytest.raises(NotEstimable, match="cannot fill 10 folds"):
        fit(BoostedTrees(), draw(6, 1), "Y", ["X"])
