import numpy as np
import pytest

from simstudy.core.errors import NotEstimable
from simstudy.learners.forest.sampling import Sampling

UNITS = np.random.default_rng(0).permutation(np.repeat(np.arange(21), np.arange(3, 24)))


def halves(draws):
    return [(draws.rows[a:b], draws.rows[c:d]) for a, b, c, d in draws.bounds]


def in_bag(draws):
    return np.unpackbits(draws.in_bag, axis=0, bitorder="little")[: len(draws.bounds)] == 1


@pytest.mark.parametrize("equalise", [False, True])
def test_whole_clusters_either_split_or_estimate(equalise):
    draws = Sampling(UNITS, 7, 0.6, equalise=equalise).draw(50, np.random.default_rng(1))
    for (splitting, estimation), bag in zip(halves(draws), in_bag(draws), strict=True):
        first, second = set(UNITS[splitting]), set(UNITS[estimation])
        assert (len(first), len(second), first & second) == (5, 2, set())
        assert first | second == set(np.flatnonzero(bag))
        rows = np.append(splitting, estimation)
        assert len(set(rows)) == len(rows)
        units, counts = np.unique(UNITS[rows], return_counts=True)
        assert (counts == (3 if equalise else units + 3)).all()


def test_the_trees_of_a_bag_share_half_of_the_units():
    bags = in_bag(Sampling(UNITS, 6, 0.5, 8).draw(160, np.random.default_rng(1)))
    assert (bags.sum(axis=1) == 6).all()
    assert bags.reshape(20, 8, -1).any(axis=1).sum(axis=1).max() == 10


@pytest.mark.parametrize("bag_size", [1, 2])
def test_rows_are_drawn_evenly(bag_size):
    draws = Sampling(UNITS, 10, 0.5, bag_size, True).draw(20_000, np.random.default_rng(1))
    counts = np.bincount(np.concatenate([rows for _, rows in halves(draws)]))
    expected = 20_000 * 5 / 21 * 3 / (UNITS + 3)
    assert np.abs((counts - expected) / np.sqrt(expected)).max() < 4.5


def test_a_draw_is_repeated_until_it_estimates_from_both_arms():
    arms = (np.arange(40) < 2).astype(float)
    draws = Sampling(np.arange(40), 8, 0.5, arms=arms).draw(100, np.random.default_rng(1))
    assert all(0 < arms[rows].mean() < 1 for _, rows in halves(draws))
    assert (in_bag(draws).sum(axis=1) == 8).all()
    with pytest.raises(NotEstimable, match="too rare"):
        Sampling(np.arange(40), 2, 0.5, arms=arms).draw(1, np.random.default_rng(1))


def test_an_empty_half_is_refused():
    with pytest.raises(NotEstimable, match="too few to place splits"):
        Sampling(np.arange(3), 1, 0.5)
