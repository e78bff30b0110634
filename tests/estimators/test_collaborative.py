import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from simstudy import NotEstimable, Sample, UsageError
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.bootstrap import Bootstrap
from simstudy.estimators.collaborative import CTMLE, selection_frequencies
from simstudy.estimators.tmle import TMLE
from simstudy.learners.glm import GLM

COVARIATES = ("x1", "x2", "x3")


def draw(n=300, seed=0, **options):
    return dict(Overlap(overlap="poor", **options).sample(n, np.random.default_rng(seed)))


def weighted(columns, weights):
    extra = {"w": weights, "fold": np.arange(len(weights)) % 5}
    return Sample(columns | extra, {"covariates": COVARIATES, "weights": "w"})


@pytest.mark.parametrize("outcome", ["continuous", "binary"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{}, {"outcome_covariates": ["x3"], "by_arm": False}])
def test_the_sandwich_curve_is_the_derivative_in_each_rows_weight(outcome, seed, options):
    columns, estimator = draw(seed=seed, outcome=outcome), CTMLE(folds="fold", **options)
    weights = np.random.default_rng(seed).uniform(0.5, 1.5, 300)
    direction = np.random.default_rng(seed + 100).normal(size=300)
    up, down = (
        estimator(weighted(columns, weights * (1 + step * direction))).estimate
        for step in (1e-5, -1e-5)
    )
    curve = estimator(weighted(columns, weights)).influence
    assert curve @ direction / 300 == pytest.approx((up - down) / 2e-5, rel=1e-4, abs=1e-7)


def test_the_default_interval_covers_where_the_plain_curve_does_not():
    covered = {"auto": 0, "influence": 0}
    for seed in range(300):
        data = Sample(draw(400, seed))
        for se in covered:
            lower, upper = CTMLE(se=se, order=COVARIATES[::-1], folds=2)(data).interval()
            covered[se] += lower < 1 < upper
    assert covered["auto"] / 300 > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 300)
    assert covered["influence"] < covered["auto"]


def test_selects_the_confounder_that_the_outcome_model_lacks():
    result = CTMLE(outcome_covariates=["x2", "x3"])(draw(2000))
    assert result.details.selected[0] == "x1"
    assert result.extras["selected_x1"] == 1
    assert result.details.table().filter("chosen")["estimate"].item() == pytest.approx(
        result.estimate
    )


def test_with_no_covariates_it_is_tmle():
    data = Sample(draw(), {"covariates": []})
    ours, plain = CTMLE()(data), TMLE(fluctuation="single")(data)
    assert (ours.estimate, ours.se) == pytest.approx((plain.estimate, plain.se))


def test_rows_without_weight_play_no_part():
    columns, weights = draw(), 1.0 * (np.arange(300) < 250)
    kept = weighted({name: values[:250] for name, values in columns.items()}, weights[:250])
    estimator = CTMLE(folds="fold", penalty="none")
    assert estimator(weighted(columns, weights)).estimate == pytest.approx(estimator(kept).estimate)


def test_a_partial_order_is_completed_and_categories_enter_one_by_one():
    columns = draw() | {"site": np.array(["a", "b", "c"])[np.arange(300) % 3]}
    path = CTMLE(order=["x3", "site"])(columns).details
    assert path.entry_order == ("x3", "site[b]", "site[c]", "x1", "x2")


def test_the_logistic_order_begins_as_the_greedy_search_does():
    options = {"outcome_covariates": ["x3"]}
    first = [CTMLE(order=o, **options)(draw()).details.entry_order[0] for o in (None, "logistic")]
    assert first == ["x1", "x1"]


def test_a_category_that_separates_one_fold_is_no_failure():
    columns = draw()
    rare = np.zeros(300)
    rare[[np.argmax(columns["A"]), np.argmin(columns["A"])]] = 1
    result = CTMLE(outcome_covariates=COVARIATES)(columns | {"rare": rare})
    assert np.isfinite(result.details.cv_criterion).all()


def test_separation_of_the_whole_sample_is_a_failure():
    columns = draw()
    with pytest.raises(NotEstimable, match="separation"):
        CTMLE(outcome_covariates=COVARIATES)(columns | {"copy": columns["A"]})


def test_a_flexible_outcome_learner_gets_the_full_models_curve():
    tree, data = DecisionTreeRegressor(max_depth=3), Sample(draw())
    assert CTMLE(tree)(data).se == CTMLE(tree, se="full")(data).se
    with pytest.raises(UsageError, match="needs GLMs"):
        CTMLE(tree, se="sandwich")(data)


def test_selection_frequencies_count_the_resamples():
    result = Bootstrap(CTMLE(GLM("x2 + x3")), resamples=20)(draw(1000), np.random.default_rng(1))
    frequencies = selection_frequencies(result)
    assert frequencies["x1"] == 1 > frequencies["x2"]
    assert sum(frequencies.values()) == pytest.approx(
        np.mean([extras["step"] for extras in result.details.extras])
    )
    with pytest.raises(UsageError, match="Bootstrap"):
        selection_frequencies(CTMLE()(draw()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "varience"}, "Did you mean 'variance'"),
        ({"order": ["x1", "x1"]}, "each once"),
        ({"order": ["x9"]}, "Unknown covariate 'x9'"),
        ({"folds": None}, "needs `folds`"),
    ],
)
def test_names_a_mistake(options, message):
    with pytest.raises(UsageError, match=message):
        CTMLE(**options)(draw())


def test_refuses_a_search_that_would_take_hours():
    with pytest.raises(UsageError, match="up to 200 covariates"):
        CTMLE()(draw() | {"W": np.zeros((300, 200))})
