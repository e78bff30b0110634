import numpy as np
import pytest

from simstudy.core.errors import UsageError
from simstudy.estimators.forest import CausalForest, plot_effects, plot_tree


@pytest.fixture(scope="module")
def fit(rows):
    data = dict(rows.select("x1", "x3", "w", "y").to_dict())
    data["price"] = np.where(rows["x2"] > 0.5, "$\\high$", "low")
    return CausalForest(trees=200).fit(data, "y", "w")


def test_a_policy_is_drawn_with_its_conditions_and_actions(fit):
    policy = fit.policy_tree(depth=1)
    texts = [text.get_text() for text in plot_tree(policy).axes[0].texts]
    assert f"{policy.root.name} ≤ {policy.root.threshold:.4g}" in texts
    assert f"{policy.root.left.text}\n({policy.root.left.rows} rows)" in texts


def test_a_tree_is_drawn_to_its_depth(fit):
    assert len(plot_tree(fit.tree(3, depth=1)).axes[0].lines) == 2


@pytest.mark.parametrize(("covariate", "groups"), [("x1", 5), ("price", 2), ("price[low]", 2)])
def test_effects_come_with_group_averages(fit, rows, covariate, groups):
    figure = plot_effects(fit, covariate)
    figure.draw_without_rendering()
    means = figure.axes[0].containers[0].lines[0].get_ydata()
    assert len(means) == groups
    if covariate == "x1":
        assert means[0] == pytest.approx(fit.scores()[rows["x1"].arg_sort()[:80]].mean())


def test_an_unknown_covariate_is_named(fit):
    with pytest.raises(UsageError, match="Did you mean 'price'"):
        plot_effects(fit, "prise")
