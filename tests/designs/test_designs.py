from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simstudy.core.errors import DataError, UsageError
from simstudy.designs.assignment import baseline, check_design, randomise, redraw
from simstudy.designs.blocks import Blocks, Stratified
from simstudy.designs.factors import categories
from simstudy.designs.matching import Pairs, Rerandomisation
from simstudy.designs.sequential import Efron, Minimisation
from simstudy.designs.simple import Bernoulli, Complete

UNITS = baseline(
    {"x": [0.3, -1.2, 0.8, 2.1, -0.4, 0.1, 1.5], "site": ["a", "b", "a", "a", "b", "a", "b"]}
)


@pytest.mark.parametrize(
    "design",
    [
        Bernoulli(0.4),
        Complete(0.3),
        Blocks(),
        Blocks([2, 4]),
        Blocks(3, 2 / 3),
        Stratified("site", [2, 4]),
        Stratified(size=2),
        Efron(),
        Minimisation(),
        Minimisation(weights=[1, 3], criterion="variance", p=1),
        Pairs(),
        Rerandomisation(accept=0.5),
    ],
    ids=repr,
)
def test_draws_follow_the_stated_probabilities(design):
    everything = np.array(list(product([False, True], repeat=7)))
    weights = np.exp(design.log_weights(UNITS, everything))
    draws = design.draws(UNITS, 40_000, np.random.default_rng(0))
    counts = np.bincount(draws @ 2 ** np.arange(6, -1, -1), minlength=128)
    expected = 40_000 * weights[weights > 0] / weights.sum()
    assert counts[weights == 0].sum() == 0
    assert stats.chisquare(counts[weights > 0], expected).pvalue > 1e-4


@given(st.integers(1, 30), st.integers(0, 100))
def test_matching_takes_the_closest_free_pair(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n + 4, 2))
    x = np.column_stack([x, x @ [1, 2]])[rng.integers(0, n + 4, n + 4)]  # with ties and an alias
    inverse = np.linalg.pinv(np.cov(x.T), 1e-10)
    ranked = sorted(
        combinations(range(len(x)), 2),
        key=lambda ij: (x[ij[0]] - x[ij[1]]) @ inverse @ (x[ij[0]] - x[ij[1]]),
    )
    pairs, free = Pairs().pairs(baseline({"x": x})), set(range(len(x)))
    if len(np.unique(x, axis=0)) > 3:  # fewer points are all equally far apart
        for i, j in ranked:
            if {i, j} <= free:
                free -= {i, j}
                assert pairs[i] == pairs[j]
    assert np.bincount(pairs).max() == 2


def test_continuous_covariates_are_cut_and_whole_numbers_are_not():
    units = baseline({"x": [0.4, 0.1, 0.3, 0.2], "site": [7, 3, 5, 7]})
    assert categories(units, None, 2).tolist() == [[1, 0, 1, 0], [2, 0, 1, 2]]
    assert categories(units, ("site > 5",), 2).tolist() == [[1, 0, 0, 1]]


def test_designs_work_alone():
    assert Blocks().assign(12, 0).reshape(3, 4).sum(axis=1).tolist() == [2, 2, 2]
    assert Complete(0.35).assign(10, 0).sum() == 4
    treated = Stratified("A", 2).assign({"A": [0, 1, 1, 0]}, 0)
    assert treated[0] + treated[3] == treated[1] + treated[2] == 1


def test_a_users_design_needs_only_assign():
    class Alternate:
        def assign(self, covariates, rng):
            return (np.arange(covariates.n_rows) + rng.integers(2)) % 2

    rng = np.random.default_rng(0)
    treatment, context = randomise(check_design(Alternate()), {}, 6, rng)
    assert treatment.sum() == 3
    assert len(np.unique(redraw(context["design"], baseline({}, 6), 30, rng), axis=0)) == 2


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ("minimization", "Did you mean 'minimisation'"),
        ({"name": "blocks", "sizes": 4}, "Did you mean 'size'"),
        ({"name": "blocks", "size": 5}, "not whole"),
        ({"name": "complete", "share": 1}, "above 0 and below 1"),
        ({"name": "efron", "p": 0.3}, "from 0.5 to 1"),
        ({"name": "stratified", "strata": "sites"}, "Did you mean 'site'"),
        ({"name": "minimisation", "weights": [1]}, "1 weights for 2 factors"),
        ({"name": "pairs", "pair": "site"}, "more than two units"),
    ],
)
def test_mistakes_are_named(design, message):
    with pytest.raises(UsageError, match=message):
        check_design(design).assign(UNITS, 0)


def test_rerandomisation_gives_up_when_balance_is_impossible():
    with pytest.raises(DataError, match="raise accept"):
        Rerandomisation().assign({"x": [0.0, 0, 0, 1]}, 0)
