"""Every node of every kind of tree, against a plain search over all splits."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.learners.forest import grower
from simstudy.learners.forest.features import ranked
from simstudy.learners.forest.ordering import RADIX_BITS, sort_by_rank
from simstudy.learners.forest.rule import ALWAYS, EFFECTS, IMPROVES, Rule
from simstudy.learners.forest.sampling import Sampling

REGRESSION = Rule(stop_size=5, alpha=0.05)
CAUSAL = Rule(gradient=True, stop_size=3, min_arm=3, alpha=0.1, stabilised=True)
WAGER_ATHEY = Rule(split_if=IMPROVES, min_rows=2, min_arm=2, midpoints=True)
PAPER = WAGER_ATHEY._replace(split_if=ALWAYS, counts_estimation=True, alpha=0.2)
RULES = {
    "regression": REGRESSION,
    "regression, penalised": REGRESSION._replace(penalty=2.0),
    "regression, weighted": REGRESSION._replace(weighted=True),
    "causal": CAUSAL,
    "causal, penalised": CAUSAL._replace(penalty=0.05),
    "causal, weighted": CAUSAL._replace(weighted=True),
    "causal, not stabilised": CAUSAL._replace(stabilised=False, min_arm=0, stop_size=6),
    "propensity": WAGER_ATHEY._replace(min_rows=1, min_arm=1),
    "double-sample": WAGER_ATHEY._replace(criterion=EFFECTS),
    "double-sample, regular": WAGER_ATHEY._replace(criterion=EFFECTS, alpha=0.3),
    "double-sample, paper": PAPER._replace(criterion=EFFECTS),
    "mean, software": WAGER_ATHEY._replace(min_arm=0),
    "mean, paper": PAPER._replace(min_arm=0),
}


def plain_gain(rule, labels, splitting, estimation, goes_left):
    """A split's gain by its definition; -inf if it is not admissible."""
    y, w, v = labels
    w_mean = np.average(w[splitting], weights=v[splitting])

    def size(rows):
        return np.sum((w[rows] - w[rows].mean()) ** 2) if rule.stabilised else len(rows)

    if rule.gradient:
        dy, dw = y - np.average(y[splitting], weights=v[splitting]), w - w_mean
        y = dw * (dy - dw * (v * dw * dy)[splitting].sum() / (v * dw * dw)[splitting].sum())

    def score(rows):
        if rule.criterion != EFFECTS:
            return (v * y)[rows].sum() ** 2 / v[rows].sum()
        treated, control = rows[w[rows] == 1], rows[w[rows] == 0]
        if not (len(treated) and len(control)):
            return -np.inf
        return len(rows) * (y[treated].mean() - y[control].mean()) ** 2

    counted = estimation if rule.counts_estimation else splitting
    gain = -score(splitting) if rule.split_if == IMPROVES else 0.0
    for side in (goes_left, ~goes_left):
        child, kept = splitting[side[splitting]], counted[side[counted]]
        low = np.sum(w[kept] < w_mean)
        if not len(child) or len(kept) < rule.min_rows or min(low, len(kept) - low) < rule.min_arm:
            return -np.inf
        if size(kept) < rule.alpha * size(counted):
            return -np.inf
        gain += score(child) - (rule.penalty and rule.penalty / size(child))
    return gain


def problem(name, rng, n=130):
    x = np.column_stack([rng.normal(size=n), rng.integers(4, size=n), rng.random(n).round(1)])
    w = (rng.random(n) < 0.35 + 0.1 * x[:, 1]).astype(float)
    y = 1 + x[:, 0] + 2 * w * x[:, 2] + rng.normal(size=n)
    v = rng.uniform(0.2, 2, n) if "weighted" in name else np.ones(n)
    centred = w - rng.uniform(0.4, 0.6, n) if "causal" in name else w
    return x, np.array([w if name == "propensity" else y, centred, v])


@pytest.mark.parametrize("name", RULES)
def test_each_split_is_the_best_and_each_leaf_has_none(name):
    rule, rng = RULES[name], np.random.default_rng(1)
    x, labels = problem(name, rng)
    draws = Sampling(np.arange(len(x)), 120, 0.5).draw(2, rng)
    nodes, starts = grower.grow_batch(ranked(x), labels, draws, rule, rng)

    def check(tree, at, splitting, estimation):
        seen = np.append(splitting, estimation) if rule.counts_estimation else splitting
        best = -np.inf
        if len(seen) > rule.stop_size and (not rule.gradient or np.ptp(labels[1, splitting])):
            cuts = [values <= t for values in x.T for t in np.unique(values[seen])[:-1]]
            gains = [plain_gain(rule, labels, splitting, estimation, cut) for cut in cuts]
            best = max(gains, default=-np.inf)
        threshold, feature, child = tree[at].item()
        if feature < 0:
            assert best == -np.inf if rule.split_if == ALWAYS else best < 1e-9
            return
        left = x[:, feature] <= threshold
        assert best > 0 or (rule.split_if == ALWAYS and best == 0)
        assert plain_gain(rule, labels, splitting, estimation, left) == pytest.approx(best)
        below, above = x[seen[left[seen]], feature].max(), x[seen[~left[seen]], feature].min()
        assert threshold == pytest.approx((below + above) / 2 if rule.midpoints else below)
        for side, rows in enumerate((left, ~left)):
            check(tree, child + side, splitting[rows[splitting]], estimation[rows[estimation]])

    for index, (first, middle, _, end) in enumerate(draws.bounds):
        assert starts[index + 1] - starts[index] >= 5
        check(nodes[starts[index] :], 0, draws.rows[first:middle], draws.rows[middle:end])


@pytest.mark.parametrize("name", ["regression", "causal", "double-sample, paper"])
def test_sorting_at_each_node_grows_the_same_trees(name, monkeypatch):
    x, labels = problem(name, np.random.default_rng(2), n=900)
    draws = Sampling(np.arange(len(x)), 800, 0.5).draw(4, np.random.default_rng(3))

    def grown():
        rule = RULES[name]._replace(mtry=2)
        return grower.grow_batch(ranked(x), labels, draws, rule, np.random.default_rng(4))[0]

    with_lists = grown()
    monkeypatch.setattr(grower, "_KEPT_LISTS_PER_TRY", 0)
    assert grown().tolist() == with_lists.tolist()


def test_a_node_tries_a_poisson_number_of_features():
    """The one informative feature of five wins the root whenever it is drawn."""
    rng = np.random.default_rng(5)
    x = rng.random((60, 5))
    labels = np.array([x[:, 3] > 0.5, np.zeros(60), np.ones(60)])
    draws = Sampling(np.arange(60), 50, None).draw(4000, rng)
    nodes, starts = grower.grow_batch(ranked(x), labels, draws, Rule(mtry=2, stop_size=49), rng)
    tries = sum(min(max(k, 1), 5) * math.exp(-2) * 2**k / math.factorial(k) for k in range(30))
    assert np.mean(nodes["feature"][starts[:-1]] == 3) == pytest.approx(tries / 5, abs=0.025)


@given(st.integers(0, 700), st.integers(0, 24), st.integers(0, 99))
def test_sort_is_stable(size, bits, seed):
    entries = np.random.default_rng(seed).integers(1 << bits, size=size) << 32 | np.arange(size)
    expected = np.sort(entries)
    sort_by_rank(entries, bits, np.empty(size, np.int64), np.empty(1 << RADIX_BITS, np.uint32))
    assert np.array_equal(entries, expected)
