import numpy as np
import pytest
from scipy import stats

from simstudy.core.errors import DataError, UsageError
from simstudy.dgps.trial import Trial
from simstudy.estimators.trials import RandomisationTest, TrialRegression


def draw(n, seed=0, **options):
    return Trial(**options).sample(n, np.random.default_rng(seed))


def test_complete_randomisation_gives_the_permutation_test():
    data = draw(12, family="linear", tau=1)
    arms = [data["Y"][data["A"] == arm] for arm in (1, 0)]
    expected = stats.permutation_test(arms, lambda a, b: a.mean() - b.mean()).pvalue
    assert RandomisationTest(draws="all")(data).p_value == pytest.approx(expected)


def test_pairs_give_mcnemars_test():
    y = np.array([[1, 0]] * 6 + [[0, 1], [1, 1]])
    data = {"pair": np.repeat(range(8), 2), "A": np.tile([1, 0], 8), "Y": y.ravel()}
    result = RandomisationTest({"name": "pairs", "pair": "pair"}, draws="all")(data)
    assert result.p_value == pytest.approx(stats.binomtest(6, 7).pvalue)


@pytest.mark.parametrize("formula", ["1", None])
@pytest.mark.parametrize("design", ["bernoulli", "minimisation"])
def test_the_interval_holds_the_effects_that_are_not_rejected(design, formula):
    data = draw(40, family="linear", design=design, slopes=(2, 1))
    result = RandomisationTest(formula=formula)(data)
    for limit, outward in ((result.lower, -1e-6), (result.upper, 1e-6)):
        outside, inside = (
            RandomisationTest(formula=formula, null_value=limit + nudge)(data).p_value
            for nudge in (outward, -outward)
        )
        assert outside <= 0.05 < inside
    x = np.column_stack([np.ones(40), data["A"], data["x1"], data["x2"]])[:, : 2 if formula else 4]
    assert result.estimate == pytest.approx(np.linalg.lstsq(x, data["Y"])[0][1])


def test_too_few_assignments_reject_nothing():
    result = RandomisationTest(draws="all")(draw(6, family="linear"))
    assert result.interval() == (-np.inf, np.inf)


def test_an_estimator_serves_as_the_statistic():
    data, statistic = draw(30, design="efron"), TrialRegression(formula=1, test="wald")
    fitted = RandomisationTest(statistic=statistic, draws=199)(data)
    assert fitted.p_value == RandomisationTest(draws=199)(data).p_value


@pytest.mark.parametrize("design", ["stratified", "minimisation", "pairs", "rerandomisation"])
def test_the_level_holds_only_with_the_design_that_was_used(design):
    own, ignored = [], []
    for seed in range(300):
        data = draw(40, seed, tau=0, family="linear", slopes=(6, 6), design=design)
        own.append(RandomisationTest(draws=19)(data, seed).p_value <= 0.2)
        ignored.append(RandomisationTest("bernoulli", draws=19)(data, seed).p_value <= 0.2)
    assert stats.binomtest(sum(own), 300, 0.2).pvalue > 1e-3
    assert np.mean(ignored) < 0.1


def test_refusals():
    data = draw(30)
    with pytest.raises(UsageError, match="how treatment was assigned"):
        RandomisationTest()(dict(data))
    with pytest.raises(DataError, match="cannot have given this assignment"):
        RandomisationTest("blocks")(data)
    with pytest.raises(UsageError, match="at most 22 units"):
        RandomisationTest(draws="all")(data)
