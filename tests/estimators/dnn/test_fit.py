"""Prediction, diagnostics, the tuning grid, the routes to a pseudo-outcome, and plots."""

import numpy as np
import pytest

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.dgps.dnn import EFFECT_DESIGNS, LocalEffect, LocalMean
from simstudy.estimators.dnn import DNNEffect, DNNMean, plot_curve, plot_weights, smoothing_error
from simstudy.learners.folds import Folds
from simstudy.learners.glm import GLM
from simstudy.learners.oracle import Oracle
from simstudy.learners.supplied import Supplied

ORACLES = {"outcome": Oracle(), "propensity": Oracle()}


def draw(law, n=300):
    return law.sample(n, np.random.default_rng(0)).bound(b"key", law)


def assert_same(first, second):
    np.testing.assert_allclose([first.estimate, first.se], [second.estimate, second.se], rtol=1e-9)


def test_prediction_is_the_fit_at_those_points():
    data, weighting = dict(draw(LocalMean())), {"distance": "mahalanobis", "k": 2}
    fit = DNNMean(points=[0, 0], weighting=weighting)(data).details
    predicted = fit.predict({"X2": 0.5, "X1": [-1, 0, 1]})
    assert_same(predicted, DNNMean([[-1, 0.5], [0, 0.5], [1, 0.5]], weighting=weighting)(data))
    assert predicted.extras["at"].tolist() == [-1, 0, 1]


def test_an_estimator_is_unmoved_by_those_before_it():
    law = LocalEffect(points=[[0, 0], [1, 0]])
    data, estimator = draw(law), DNNEffect(**ORACLES)
    DNNEffect(**ORACLES, weighting={"two_scale": True})(data)
    DNNEffect(**ORACLES, weighting={"distance": "l1"})(data)
    assert estimator(data).se.tolist() == estimator(draw(law)).se.tolist()


def test_sensitivity_reports_every_multiplier_and_keeps_the_headline():
    data = draw(LocalMean())
    table = DNNMean(weighting={"k": 25})(data).details.sensitivity()
    assert table["s"].to_list() == [21, 28, 36, 54]
    assert table["feasible"].to_list() == [False, True, True, True]
    assert table["headline"].to_list() == [False, True, False, False]
    alone = DNNMean(weighting={"k": 25, "multiplier": 0.75})(data)
    assert table.row(3, named=True)["se"] == pytest.approx(alone.se[0])
    assert table["estimate"][0] is None


def test_diagnostics_of_a_small_case():
    data = {"X": [1.0, -2, 3, 4, 5], "Y": [7.0, 5, 9, 0, 0]}  # weights 0.6, 0.3, 0.1, 0, 0
    extras = DNNMean([0], weighting={"s": 3}, diagnostics=True)(data).extras
    expected = {"n_eff": 1 / 0.46, "weighted_mean_distance": 1.5, "radius_90": 2, "distance_k": 1}
    expected |= {"distance_s": 3, "outcome_q10": 5, "outcome_q50": 7, "outcome_q90": 7}
    assert {name: extras[name][0] for name in expected} == pytest.approx(expected)


def test_quantiles_under_negative_weights_are_missing():
    result = DNNMean(weighting={"two_scale": True}, diagnostics=True)(draw(LocalMean()))
    assert np.isnan(result.extras["radius_90"]).all()


def test_smoothing_error_splits_the_error():
    law = LocalMean("bump", points=[[0.5, -0.5], [2, 2]])
    result = DNNMean()(data := draw(law))
    parts = smoothing_error(result, data, law)
    assert parts["localized_truth"][1] == pytest.approx(
        result.details.weights(1) @ data.hidden["mean"]
    )
    assert parts["smoothing_bias"][0] < 0  # at the peak
    error = result.estimate - law.truth()["mean"]
    np.testing.assert_allclose(parts["smoothing_bias"] + parts["noise"], error)


@pytest.mark.parametrize("design", EFFECT_DESIGNS)
def test_drawn_nuisances_are_the_laws_own(design):
    data = draw(LocalEffect(design))
    assert_same(DNNEffect(**ORACLES)(data), DNNEffect(**ORACLES, propensity_bound=1e-8)(data))


def test_robinson_takes_the_mean_over_both_arms():
    data = draw(LocalEffect())
    e, control, effect = (data.hidden[name] for name in ("propensity", "control_mean", "cate"))
    z = (data["A"] - e) * (data["Y"] - control - e * effect) / (e * (1 - e))
    expected = DNNEffect([0, 0], pseudo_outcome="z")(dict(data) | {"z": z})
    assert_same(DNNEffect(**ORACLES, signal="robinson")(data), expected)
    given = dict(data) | {"e": e, "m0": control, "m1": control + effect}
    supplied = {"outcome": Supplied(["m0", "m1"]), "propensity": Supplied("e")}
    assert_same(DNNEffect([0, 0], signal="robinson", **supplied)(given), expected)


def test_robinson_averages_out_a_treatment_in_the_formula():
    data, options = draw(LocalEffect()), {"signal": "robinson", "propensity": Oracle()}
    pooled = DNNEffect(outcome=GLM("A * (X1 + X2)"), **options)(data)
    assert_same(pooled, DNNEffect(by_arm=True, **options)(data))


def test_a_supplied_pseudo_outcome_needs_nothing_else():
    data = draw(LocalMean())
    given = {"X1": data["X1"], "X2": data["X2"], "z": data["Y"]}
    result = DNNEffect([0, 0], pseudo_outcome="z", diagnostics=True)(given)
    assert_same(result, DNNMean()(data))
    assert result.extras["signal"] == "supplied"
    assert np.isnan([result.extras[name] for name in ("treated_ess", "propensity_q10")]).all()


def test_any_learner_is_cross_fitted_on_more_columns_than_the_distance_uses():
    from sklearn.linear_model import LinearRegression

    data = draw(LocalEffect(p=3))
    result = DNNEffect(covariates=["X1"], outcome=LinearRegression(), propensity=0.5)(data)
    x = np.column_stack([np.ones(300), data.matrix(data.covariates)])
    a, y, q = data["A"], data["Y"], np.empty((2, 300))
    for held in Folds(5, stratify="A").held_out(data):
        for arm in (0, 1):
            train = ~held & (a == arm)
            q[arm, held] = x[held] @ np.linalg.lstsq(x[train], y[train])[0]
    z = q[1] - q[0] + 2 * a * (y - q[1]) - 2 * (1 - a) * (y - q[0])
    assert_same(result, DNNMean([0])({"X1": data["X1"], "Y": z}))


def test_unusable_input_is_refused():
    data = draw(LocalEffect())
    given = dict(data) | {"e": np.full(300, 1.2)}
    with pytest.raises(DataError, match="probabilities"):
        DNNEffect([0, 0], propensity=Supplied("e"))(given)
    with pytest.raises(UsageError, match="control, treated"):
        DNNEffect([0, 0], outcome=Supplied("e"))(given)
    with pytest.raises(NotEstimable, match="treated arm is empty"):
        DNNEffect()(data.take(data["A"] == 0))
    with pytest.raises(UsageError, match="differ from the DGP's"):
        DNNEffect([1, 1])(data)
    with pytest.raises(UsageError, match="cluster"):
        DNNMean([0, 0])(Sample(data, roles={"cluster": "A"}))


def test_curve_shows_the_prediction_and_its_band():
    result = DNNMean(level=0.9)(draw(LocalMean(points=[0, 0.5])))
    (panel,) = plot_curve(result, "X1", values=[-1, 0, 1]).axes
    expected = result.details.predict({"X1": [-1, 0, 1], "X2": 0.5})
    np.testing.assert_allclose(panel.lines[0].get_ydata(), expected.estimate)
    assert panel.collections[0].get_paths()[0].vertices[:, 1].max() == expected.upper.max()


@pytest.mark.parametrize("covariates", [None, ["X2"]])
def test_weights_plot_shows_nearly_all_the_weight(covariates):
    figure = plot_weights(DNNMean()(draw(LocalMean())), covariates=covariates)
    assert 0.999 <= figure.axes[0].patches[0].get_data().values.sum() <= 1
