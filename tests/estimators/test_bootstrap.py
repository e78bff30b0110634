import numpy as np
import pytest

from simstudy import Estimate, NotEstimable, Sample, UsageError
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.aipw import AIPW
from simstudy.estimators.bootstrap import Bootstrap
from simstudy.learners.folds import Folds
from simstudy.learners.supplied import KnownPropensity, Supplied

Y = np.random.default_rng(0).exponential(size=40)


def mean(data, rng):
    return Estimate("mean", data["y"].mean())


@pytest.mark.parametrize("interval", ["percentile", "basic", "normal"])
def test_agrees_with_a_plain_loop(interval):
    rng = np.random.default_rng(5)
    draws = np.array([Y[rng.integers(0, 40, 40)].mean() for _ in range(99)])
    low, high = np.quantile(draws, [0.05, 0.95], method="weibull")
    margin = 1.6448536 * draws.std(ddof=1)
    expected = {
        "percentile": (low, high),
        "basic": (2 * Y.mean() - high, 2 * Y.mean() - low),
        "normal": (Y.mean() - margin, Y.mean() + margin),
    }
    result = Bootstrap(mean, 99, interval, level=0.9)({"y": Y}, np.random.default_rng(5))
    assert (result.estimate, result.se) == pytest.approx((Y.mean(), draws.std(ddof=1)))
    assert (result.lower, result.upper) == pytest.approx(expected[interval])


def test_draws_whole_clusters_and_gives_each_copy_its_own_label():
    origin = np.random.default_rng(1).permutation(np.repeat(np.arange(8), np.arange(1, 9)))

    def check(data, rng):
        for cluster in range(8):
            members = data["origin"][data.clusters == cluster]
            assert list(members) == [members[0]] * (members[0] + 1)
        folds = Folds(2).of(data)
        assert all(len(set(folds[data["origin"] == o])) <= 1 for o in range(8))
        return Estimate("size", data.n_rows)

    data = Sample({"origin": origin, "id": origin}, {"cluster": "id"})
    assert Bootstrap(check, 30, max_failure_rate=0)(data).se > 0


def test_copies_of_a_row_share_a_fold():
    def leaks(data, rng):
        folds = Folds(5).of(data)
        return Estimate("leaks", len(set(zip(data["y"], folds, strict=True))) - len(set(data["y"])))

    assert not Bootstrap(leaks, 20)({"y": Y}).details.estimates.any()


def test_failed_resamples_are_counted_until_there_are_too_many():
    def needs(rows):
        def estimator(data, rng):
            if not np.isin(data["y"], Y[:rows]).any():
                raise NotEstimable("the rare rows are missing")
            return mean(data, rng)

        return estimator

    result = Bootstrap(needs(3), 400)({"y": Y})
    assert 0 < result.extras["failed_resamples"] == 400 - len(result.details.estimates)
    with pytest.raises(NotEstimable, match=r"over 10%.*rare rows are missing"):
        Bootstrap(needs(1), 400)({"y": Y})


def test_handles_groups_methods_and_pure_tests():
    def several(data, rng):
        m = data["y"].mean()
        return [
            Estimate("multiples", np.array([m, 2 * m])),
            Estimate("mean", m, method="plain"),
            Estimate("mean", 3 * m, method="tripled"),
            Estimate("test", p_value=0.3),
        ]

    group, plain, tripled, test = Bootstrap(several, 20)({"y": Y})
    assert [*group.se, tripled.se] == pytest.approx(plain.se * np.array([1, 2, 3]))
    assert test == Estimate("test", p_value=0.3)


def test_refuses_supplied_predictions_but_carries_a_known_propensity():
    drawn = Overlap().sample(400, np.random.default_rng(2))
    data = Sample({**drawn, "g": Overlap().propensity(drawn)}, {"covariates": ["x1", "x3"]})
    with pytest.raises(UsageError, match="cannot be refitted"):
        Bootstrap(AIPW(propensity=Supplied("g")))(data)
    known = AIPW(propensity=KnownPropensity("g"))
    assert Bootstrap(known, 400)(data).se == pytest.approx(known(data).se, rel=0.12)
