import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.core.errors import UsageError
from simstudy.estimators.forest import policy_tree
from simstudy.learners.forest.outline import Leaf


def enumerated(x, rewards, depth, min_leaf):
    best = rewards.sum(axis=0).max()
    for left in (values <= t for values in x.T for t in np.unique(values)[:-1] if depth):
        if min(left.sum(), (~left).sum()) >= min_leaf:
            sides = (enumerated(x[s], rewards[s], depth - 1, min_leaf) for s in (left, ~left))
            best = max(best, sum(sides))
    return best


def leaves(node):
    return [node] if isinstance(node, Leaf) else leaves(node.left) + leaves(node.right)


@pytest.mark.parametrize("depth", [1, 2])
def test_value_matches_the_reference(grf, rows, depth):
    policy = policy_tree(rows.select("x1", "x2", "x3", "x4"), rows["dr_score"], depth)
    expected = grf["deterministic"]["policy_tree"][f"depth_{depth}"]
    assert policy.value == pytest.approx(expected, abs=1e-10)


@given(st.integers(0, 999), st.integers(2, 3), st.sampled_from([1, 1, 4]), st.sampled_from([1, 2]))
def test_no_tree_is_better(seed, actions, min_leaf, depth):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.random(22), rng.integers(3, size=22), rng.integers(9, size=22)])
    rewards = rng.normal(size=(22, actions))
    policy = policy_tree(x, rewards, depth, min_leaf)
    assert policy.value * 22 == pytest.approx(enumerated(x, rewards, depth, min_leaf))
    assert min(leaf.rows for leaf in leaves(policy.root)) >= min_leaf


def test_a_tree_is_no_larger_than_it_need_be():
    x = {"age": np.arange(10.0), "noise": np.arange(10) % 3}
    assert repr(policy_tree(x, np.ones(10))) == "treat (10 rows)"
    expected = "age <= 3: do not treat (4 rows)\nage > 3: treat (6 rows)"
    assert repr(policy_tree(x, x["age"] - 3.5)) == expected


def test_limits():
    x = np.random.default_rng(0).random((50_000, 10))
    with pytest.raises(UsageError, match="too large"):
        policy_tree(x, x[:, :3])
    with pytest.raises(UsageError, match="depth"):
        policy_tree(x, x[:, 0], depth=3)
