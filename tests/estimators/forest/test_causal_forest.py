import numpy as np
import pytest

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.core.threads import one_thread
from simstudy.dgps.heterogeneous import Heterogeneous
from simstudy.estimators.forest import CausalForest
from simstudy.learners.forest import trees
from simstudy.learners.glm import GLM
from simstudy.learners.oracle import Oracle

LAW = Heterogeneous("both", d=3)


def draw(n=600, law=LAW):
    return law.sample(n, np.random.default_rng(0)).bound(b"key", law)


def test_one_tree_matches_grf(rows):
    x = rows.select("x1", "x2", "x3", "x4")
    whole = {"trees": 1, "sample_fraction": 1, "honesty": False, "mtry": 200, "bag_size": 1}
    tree = CausalForest(**whole, outcome=rows["y_hat"], propensity=rows["w_hat"])
    found = tree.fit(x, rows["y"], rows["w"]).predict(x)
    assert found == pytest.approx(rows["tree_tau"].to_numpy(), abs=1e-8)


@pytest.mark.parametrize("design", ["confounded", "smooth", "both"])
def test_accuracy_matches_grf_on_its_data_sets(grf, design):
    case = grf["simulations"]["designs"][design]
    law, n, found = Heterogeneous(design, case["d"]), case["n"], []
    for replication in range(8):
        source = np.random.RandomState(case["key"] + replication)
        x, u, noise = source.rand(n, law.d), source.rand(n), source.standard_normal(n)
        points = source.rand(1000, law.d)
        w = u < law.treatment_chance(x[:, 0])
        y = law.baseline(x[:, 0]) + (w - 0.5) * law.effect(x[:, 0], x[:, 1]) + noise
        assert replication or y.mean() == pytest.approx(case["check_mean_y_replication_0"])
        fit = CausalForest().fit(x, y, w, rng=replication, threads=1)
        cate, ate = fit.estimate(points), fit.average_effect()
        error = cate.estimate - law.effect(points[:, 0], points[:, 1])
        covered = np.abs(error) <= 1.96 * cate.se
        found.append(
            [np.mean(error**2) ** 0.5, covered.mean(), cate.se.mean(), ate.estimate, ate.se]
        )
    rmse, coverage, mean_se, ate, ate_se = np.mean(found, axis=0)
    assert rmse == pytest.approx(case["rmse"]["mean"], abs=0.01)
    assert coverage == pytest.approx(case["coverage"]["mean"], abs=0.03)
    assert mean_se == pytest.approx(case["mean_se"]["mean"], rel=0.05)
    assert ate == pytest.approx(case["ate"]["mean"], abs=0.005)
    assert ate_se == pytest.approx(case["ate_se"]["mean"], rel=0.01)


def test_threads_change_no_bit_and_seeds_do():
    def results(threads, seed=1):
        fit = CausalForest(trees=600).fit(dict(draw()), rng=seed, threads=threads)
        return np.array([fit.estimate().se, fit.scores()])

    assert np.array_equal(results(1), results(3))
    assert not np.array_equal(results(1), results(1, seed=2))


def test_a_study_gets_no_threads(monkeypatch):
    monkeypatch.setattr(trees, "ThreadPoolExecutor", None)
    with one_thread():
        assert [result.target for result in CausalForest(trees=600)(draw())] == ["cate", "ate"]


def test_the_effect_is_a_slope_with_the_forests_weights():
    data, weights = draw(), np.random.default_rng(1).uniform(0.5, 2, 600)
    fit = CausalForest(trees=100).fit(data, weights=weights)
    y, w = data["Y"] - fit.outcome_mean, data["A"] - fit.propensity
    points = np.random.default_rng(2).random((4, 3))
    slopes = [np.polyfit(w, y, 1, w=a**0.5)[0] for a in fit.forest_weights(points).toarray()]
    assert fit.predict(points) == pytest.approx(slopes)


def test_centring_takes_learners_numbers_and_columns():
    data = draw()
    e = LAW.propensity(data)
    m = LAW.baseline(data["X1"]) + (e - 0.5) * LAW.effect(data["X1"], data["X2"])
    oracle = CausalForest(trees=50, outcome=Oracle(), propensity=Oracle()).fit(data)
    assert oracle.outcome_mean == pytest.approx(m)
    assert oracle.propensity == pytest.approx(e)
    named = CausalForest(trees=50, outcome="m", propensity=0.5).fit({**data, "m": m})
    assert named.coding.names == ["X1", "X2", "X3"]
    assert np.array_equal(named.outcome_mean, m)
    linear = CausalForest(trees=50, outcome=GLM(), propensity=GLM()).fit(data)
    assert np.corrcoef(linear.outcome_mean, m)[0, 1] > 0.6


def test_covariates_limit_the_effect_but_not_the_centring():
    fits = [CausalForest(trees=50, covariates=names).fit(draw()) for names in (None, "X2")]
    assert np.array_equal(fits[0].propensity, fits[1].propensity)
    assert list(fits[1].importance()) == ["X2"]


def test_targets_and_points():
    law = Heterogeneous("smooth", d=3, points="line", n_points=4)
    forest = CausalForest(trees=200, targets=["cate", "att", "heterogeneity"], level=0.9)
    cate, att, test = forest(draw(law=law))
    assert cate.extras["at"] == pytest.approx([0.125, 0.375, 0.625, 0.875])
    assert cate.upper - cate.estimate == pytest.approx(1.644854 * cate.se)
    assert att.estimate == pytest.approx(law.truth()["att"], abs=3 * att.se)
    assert test.p_value < 1e-6
    assert CausalForest(trees=50)(dict(draw())).target == "ate"
    with pytest.raises(UsageError, match="needs target points"):
        forest(dict(draw()))
    with pytest.raises(UsageError, match="differ from the DGP's"):
        CausalForest(points=[0.5, 0.5, 0.5])(draw())


def test_projection_and_policy_of_a_fit():
    data = draw(1000, Heterogeneous("spike", d=3))
    fit = CausalForest(trees=200).fit(data)
    projection = fit.best_linear_projection(["X1", "X3"], subset=data["X2"] > 0.5)
    assert projection.labels == ["(intercept)", "X1", "X3"]
    assert projection.p_value[1] < 1e-6 < 0.01 < projection.p_value[2]
    policy = fit.policy_tree(cost=1.5)
    assert policy.predict([[0.9, 0.9, 0.5], [0.2, 0.9, 0.5], [0.9, 0.2, 0.5]]).tolist() == [1, 0, 0]
    assert policy.value == pytest.approx(np.mean(policy.predict(data) * (fit.scores() - 1.5)))


def test_tuning_lowers_the_error_where_nothing_varies():
    data = draw(400, Heterogeneous("confounded", d=3))
    forests = (CausalForest(trees=200, outcome=0, propensity=0.5, tune=t) for t in (False, "all"))
    default, tuned = (forest.fit(data) for forest in forests)
    assert tuned.out_of_bag_error() < default.out_of_bag_error()


def test_what_cannot_be_estimated_says_why():
    columns = dict(draw(60))
    with pytest.raises(NotEstimable, match="control arm is empty"):
        CausalForest()(columns | {"A": np.ones(60)})
    with pytest.raises(UsageError, match="must be binary"):
        CausalForest()(columns | {"A": columns["X1"]})
    with pytest.raises(NotEstimable, match="grow more trees"):
        CausalForest(trees=2)(columns)
    with pytest.raises(UsageError, match="must hold probabilities"):
        CausalForest(propensity=1.5)(columns)
    with pytest.raises(UsageError, match="the data may have none"):
        CausalForest(equalize_clusters=True)(
            Sample(columns | {"c": np.arange(60) // 2}, {"cluster": "c", "weights": "X3"})
        )
