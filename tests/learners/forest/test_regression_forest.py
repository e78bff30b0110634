import numpy as np
import polars as pl
import pytest

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.learners.fitting import predictions
from simstudy.learners.forest import RegressionForest
from simstudy.learners.forest.grower import grow_batch
from simstudy.learners.forest.leaves import fill_batch
from simstudy.learners.forest.outline import Leaf
from simstudy.learners.forest.rule import INHERIT, PRUNE, SKIP

RNG = np.random.default_rng(0)
X, POINTS = RNG.random((400, 3)), RNG.random((150, 3))
Y = 3 * X[:, 0] + RNG.normal(0, 0.5, 400)


@pytest.fixture(scope="module")
def forest():
    return RegressionForest(trees=300).fit(X, Y, rng=1)


def test_one_tree_matches_grf(reference):
    rows = pl.read_csv(reference / "forests" / "deterministic.csv")
    x = rows.select("x1", "x2", "x3", "x4")
    tree = RegressionForest(trees=1, sample_fraction=1, honesty=False, mtry=200, bag_size=1)
    assert tree.fit(x, rows["y"]).predict(x) == pytest.approx(rows["tree_mu"].to_numpy(), abs=1e-8)


def test_it_learns_and_its_intervals_cover(forest):
    result, truth = forest.estimate(POINTS), 3 * POINTS[:, 0]
    assert np.sqrt(np.mean((result.estimate - truth) ** 2)) < 0.2
    assert np.mean((result.lower < truth) & (truth < result.upper)) > 0.8
    assert forest.importance()["X1"] > 0.6


def test_predictions_are_weighted_means_and_out_of_bag_rows_have_no_weight():
    cluster, weight = np.arange(400) // 8, RNG.integers(0, 4, 400)
    forest = RegressionForest(trees=400).fit(X, Y, cluster=cluster, weights=weight)
    for points in (POINTS, None):
        weights = forest.forest_weights(points).toarray()
        assert weights.sum(axis=1) == pytest.approx(1)
        assert weights @ Y == pytest.approx(forest.predict(points))
        assert not weights[:, weight == 0].any()
    assert not weights[cluster[:, None] == cluster].any()


@pytest.mark.parametrize("unsupported", [PRUNE, SKIP, INHERIT])
def test_leaves_match_a_plain_descent(forest, unsupported):
    plan, rng = forest.trees.plan, np.random.default_rng(2)
    draws = plan.sampling.draw(1, rng)
    grown, starts = grow_batch(plan.features, plan.labels, draws, plan.rule, rng)
    nodes, _, means = fill_batch(grown, starts, X, plan.terms, draws, unsupported, None)
    emptied = 0
    for point in POINTS:
        at, rows = 0, draws.estimation_rows(0)
        while grown[at]["feature"] >= 0 and len(rows):
            threshold, feature, child = grown[at].item()
            side = point[feature] > threshold
            below = rows[(X[rows, feature] > threshold) == side]
            emptied += len(below) == 0
            if len(below) == 0 and unsupported == INHERIT:
                break
            if len(below) == 0 and unsupported == PRUNE:
                side, below = not side, rows
            at, rows = child + side, below
        threshold, feature, child = nodes[0].item()
        while feature >= 0:
            threshold, feature, child = nodes[child + (point[feature] > threshold)].item()
        assert means[child - 1, 0] == pytest.approx(Y[rows].mean()) if len(rows) else child == 0
    assert emptied > 0


def test_split_counts_are_those_of_the_outlines(forest):
    counts = np.zeros((4, 3), int)

    def count(node, depth):
        if not isinstance(node, Leaf):
            counts[depth, node.feature] += 1
            return count(node.left, depth + 1) + count(node.right, depth + 1)
        return node.rows

    assert {count(forest.tree(index, 4), 0) for index in range(300)} == {100}
    assert np.array_equal(forest.split_counts(), counts)


def test_an_outcomes_level_and_scale_change_nothing_else():
    plain, moved = (
        RegressionForest(trees=100).fit(X[:, :1], y).estimate(POINTS[:, :1])
        for y in (Y, 1 + 1e-7 * Y)
    )
    assert (moved.estimate - 1) * 1e7 == pytest.approx(plain.estimate, abs=1e-5)
    assert moved.se * 1e7 == pytest.approx(plain.se, rel=1e-4)


def test_a_nuisance_does_not_fit_its_own_rows():
    data = Sample({"X": X, "Y": RNG.normal(size=400)})
    half = np.arange(400) % 2 == 0
    for where, rows in ((None, slice(None)), (half, half)):
        fitted = predictions(RegressionForest(trees=200), data, "Y", ["X"], where=where)
        assert np.corrcoef(fitted[rows], data["Y"][rows])[0, 1] < 0.2
    inside = RegressionForest(trees=200).fit(data).predict(data)
    assert np.corrcoef(inside, data["Y"])[0, 1] > 0.4


def test_frames_with_text_and_numbers_that_serve_every_point():
    colour = np.array(["red", "green", "blue"])[np.arange(400) % 3]
    frame = pl.DataFrame({"A": X[:, 1], "colour": colour, "y": 1.0 * (colour == "blue")})
    forest = RegressionForest(trees=50).fit(frame, "y")
    assert list(forest.importance()) == ["A", "colour[blue]", "colour[green]", "colour[red]"]
    found = forest.predict({"A": 0.5, "colour": ["blue", "red"]})
    assert found == pytest.approx([1, 0], abs=0.05)
    with pytest.raises(DataError, match="never saw"):
        forest.predict({"A": 0.5, "colour": "pink"})


def test_tuning_smooths_noise_more():
    noise = np.random.default_rng(3).normal(size=400)
    default = RegressionForest(trees=200).fit(X, noise)
    tuned = RegressionForest(trees=200, tune="all").fit(X, noise)
    assert tuned.predict(POINTS).std() < 0.7 * default.predict(POINTS).std()
    with pytest.warns(UserWarning, match="not tuned"):
        RegressionForest(trees=10, tune="mtry").fit(X[:40], np.ones(40))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trees": 0}, "trees must be a whole number"),
        ({"trees": None}, "trees must be a whole number"),
        ({"min_node_size": 2.5}, "min_node_size must be a whole number"),
        ({"alpha": 0.5}, "alpha must be a number"),
        ({"sample_fraction": 0.8}, "at most 0.5"),
        ({"honesty": "no"}, "honesty"),
        ({"tune": "mtri"}, "Did you mean 'mtry'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        RegressionForest(**options)


def test_bad_input_is_named(forest):
    with pytest.raises(DataError, match=r"'X2' has a missing .* row 1"):
        RegressionForest().fit(X * [1, np.nan, 1], Y)
    with pytest.raises(DataError, match="400 rows"):
        RegressionForest().fit(X, Y[:10])
    with pytest.raises(NotEstimable, match="too few"):
        RegressionForest().fit(X[:3], Y[:3])
    with pytest.raises(UsageError, match="needs 3 features"):
        forest.predict(POINTS[:, :2])
    with pytest.raises(UsageError, match="bag_size"):
        RegressionForest(trees=8, bag_size=1).fit(X, Y).estimate(POINTS)
    with pytest.raises(UsageError, match="too many"):
        RegressionForest(trees=1_000_000).fit(np.zeros(5000), np.zeros(5000))
