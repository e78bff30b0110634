import numpy as np
import pytest
from scipy import stats

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.dgps.heterogeneous import Heterogeneous
from simstudy.estimators.forest import NeighbourEffect, WagerAtheyForest


def draw(design="smooth", n=300, d=2, seed=0):
    return Heterogeneous(design, d).sample(n, np.random.default_rng(seed))


def matrix(columns):
    return np.column_stack([columns["X1"], columns["X2"]])


@pytest.mark.parametrize("kind", ["double_sample", "propensity", "regression"])
@pytest.mark.parametrize("leaf_rule", ["software", "paper"])
def test_the_forest_averages_its_trees_nearest_supported_nodes(kind, leaf_rule):
    data = draw()
    forest = WagerAtheyForest(kind, trees=6, min_leaf=3, leaf_rule=leaf_rule).fit(data)
    x, y, a, points = matrix(data), data["Y"], data["A"] == 1, matrix(data.context["points"])[:25]

    def estimate(nodes, rows, point):
        threshold, feature, child = nodes[0].item()
        while feature >= 0:
            side = point[feature] > threshold
            below = rows[(x[rows, feature] > threshold) == side]
            support = len(below) if kind == "regression" else min(sum(a[below]), sum(~a[below]))
            assert support >= 3 or (leaf_rule == "software" and kind != "propensity")
            if support == 0:
                break
            rows, (threshold, feature, child) = below, nodes[child + side].item()
        if kind == "regression":
            return y[rows].mean()
        return y[rows[a[rows]]].mean() - y[rows[~a[rows]]].mean()

    by_tree = [
        [estimate(forest.trees.tree(index), rows, point) for point in points]
        for index, (rows, _) in enumerate(forest.trees.members(range(6)))
    ]
    assert forest.predict(points) == pytest.approx(np.mean(by_tree, axis=0))


def test_propensity_trees_ignore_the_outcome():
    data, forest = dict(draw()), WagerAtheyForest("propensity", trees=10)
    fits = [forest.fit(data | {"Y": y}) for y in (data["Y"], data["X1"])]
    assert fits[0].trees.nodes.tolist() == fits[1].trees.nodes.tolist()


def test_the_jackknife_of_stumps_is_the_variance_of_a_mean():
    data = draw(n=100)
    forest = WagerAtheyForest("regression", trees=20_000, min_leaf=100).fit(data)
    assert forest.estimate([0.5, 0.5]).se == pytest.approx(data["Y"].std() / 10, rel=0.03)


def test_the_first_table_of_the_paper_at_ten_covariates():
    """A trial implementation gave an MSE of 0.018 and a coverage of 0.92 in 100 replications."""
    forest = WagerAtheyForest("propensity", trees=1000, subsample=50)
    results = [forest(draw("confounded", 500, 10, seed)) for seed in range(40)]
    found = [[np.mean(r.estimate**2), np.mean((r.lower < 0) & (r.upper > 0))] for r in results]
    combined_mcse = np.std(found, axis=0, ddof=1) * np.sqrt(1 / 40 + 1 / 100)
    assert (np.abs(np.mean(found, axis=0) - [0.018, 0.92]) < 3 * combined_mcse).all()


def test_threads_change_no_bit():
    data, points = draw(), np.random.default_rng(1).random((200, 2))
    fits = [WagerAtheyForest(trees=600).fit(data, threads=threads) for threads in (1, 3)]
    assert np.array_equal(fits[0].estimate(points).se, fits[1].estimate(points).se)


def test_refusals():
    with pytest.raises(NotEstimable, match="subsample of 300"):
        WagerAtheyForest(subsample=300)(draw())
    with pytest.raises(UsageError, match="give it points"):
        WagerAtheyForest(trees=20).fit(draw()).estimate()
    with pytest.raises(NotEstimable, match="fewer than 200"):
        NeighbourEffect(200)(draw())


def test_neighbours_match_a_full_sort():
    data = draw()
    result, point = NeighbourEffect(7)(data), matrix(data.context["points"])[3]
    order = np.argsort(np.sum((matrix(data) - point) ** 2, axis=1))
    control, treated = (data["Y"][order][data["A"][order] == arm][:7] for arm in (0, 1))
    assert result.estimate[3] == pytest.approx(treated.mean() - control.mean())
    assert result.se[3] ** 2 == pytest.approx((treated.var(ddof=1) + control.var(ddof=1)) / 7)
    expected = stats.ttest_ind(treated, control).confidence_interval()
    assert (result.lower[3], result.upper[3]) == pytest.approx(expected)
