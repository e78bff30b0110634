from itertools import product

import numpy as np
import pytest
from scipy import optimize, special, stats

from simstudy.core.errors import UsageError
from simstudy.core.sample import Sample
from simstudy.estimators.trials import ExactDifference


def analyse(events, treated, control_events, controls, **options):
    counts = [events, treated - events, control_events, controls - control_events]
    data = Sample({"A": [1, 1, 0, 0], "Y": [1, 0, 1, 0], "count": counts}, {"weights": "count"})
    return ExactDifference(weighting="frequency", **options)(data)


def plain_upper_tail(events, treated, control_events, controls, value):
    """Score every table by a numerical fit, and maximise over a fine grid of risks."""
    low, high = max(0, -value), min(1, 1 - value)

    def score(a, b):
        def loss(p):
            counts = [a, treated - a, b, controls - b]
            return -special.xlogy(counts, [p + value, 1 - p - value, p, 1 - p]).sum()

        p = optimize.minimize_scalar(loss, bounds=(low, high), options={"xatol": 1e-12}).x
        variance = (p + value) * (1 - p - value) / treated + p * (1 - p) / controls
        return (a / treated - b / controls - value) / np.sqrt(variance)

    scores = np.array([[score(a, b) for b in range(controls + 1)] for a in range(treated + 1)])
    risks = np.linspace(low, high, 2001)[:, None]
    first = stats.binom.pmf(range(treated + 1), treated, np.clip(risks + value, 0, 1))
    second = stats.binom.pmf(range(controls + 1), controls, risks)
    return (first @ (scores >= scores[events, control_events] - 1e-6) * second).sum(axis=1).max()


@pytest.mark.parametrize("table", [(7, 34, 1, 34), (6, 25, 0, 20), (3, 9, 11, 14)])
def test_the_p_value_at_zero_is_barnards(table):
    a, treated, b, controls = table
    cells = [[a, b], [treated - a, controls - b]]
    tails = [stats.barnard_exact(cells, side, n=128).pvalue for side in ("less", "greater")]
    assert analyse(*table).p_value == pytest.approx(2 * min(tails), abs=1e-6)


@pytest.mark.parametrize("table", [(5, 8, 1, 7), (0, 6, 0, 9)])
def test_limits_agree_with_brute_force(table):
    result = analyse(*table)
    for cells, limit in ((table, result.lower), (table[2:] + table[:2], -result.upper)):
        assert plain_upper_tail(*cells, limit - 1e-5) <= 0.025
        assert plain_upper_tail(*cells, limit + 1e-5) > 0.025


@pytest.mark.parametrize(("treated", "controls"), [(1, 1), (6, 6), (9, 4)])
def test_coverage_never_falls_short(treated, controls):
    tables = list(product(range(treated + 1), range(controls + 1)))
    lower, upper = np.array([analyse(a, treated, b, controls).interval() for a, b in tables]).T
    (a, b), risks = np.array(tables).T, np.linspace(0, 1, 101)
    p1, p0 = risks[:, None, None], risks[None, :, None]
    chances = stats.binom.pmf(a, treated, p1) * stats.binom.pmf(b, controls, p0)
    for missed in (p1 - p0 < lower, p1 - p0 > upper):
        assert (chances * missed).sum(axis=2).max() <= 0.025


def test_a_large_trial_nears_the_normal_interval():
    se = np.sqrt(0.4 * 0.6 / 2000 + 0.3 * 0.7 / 3000)
    expected = (0.1 - 1.96 * se, 0.1 + 1.96 * se)
    assert analyse(800, 2000, 900, 3000).interval() == pytest.approx(expected, abs=0.1 * se)


def test_refusals():
    with pytest.raises(UsageError, match="at most 100,000"):
        analyse(5, 10**6, 5, 10**6)
    with pytest.raises(UsageError, match="weighting=frequency"):
        ExactDifference()(Sample({"A": [0, 1], "Y": [0, 1], "w": [1, 2]}, {"weights": "w"}))
