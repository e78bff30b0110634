import numpy as np
import pytest

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.links import logit
from simstudy.core.sample import Sample
from simstudy.dgps.book import Book
from simstudy.learners.fitting import fit
from simstudy.learners.oracle import NoisyOracle, Oracle

LAW = Book()
DATA = LAW.sample(100, np.random.default_rng(0)).bound(b"key", LAW)
W, A = DATA["W"], DATA["A"]
G, Q0, Q1 = LAW.treatment_chance(W), LAW.control_mean(W), LAW.treated_mean(W)


class Unbounded:
    def outcome_regression(self, data):
        return 10 * data["W"]


@pytest.mark.parametrize(
    ("rows", "response", "features", "expected"),
    [
        (A >= 0, "A", ["W"], G),
        (A >= 0, "Y", ["A", "W"], np.where(A == 1, Q1, Q0)),
        (A == 1, "Y", ["W"], Q1),
        (A == 0, "Y", ["W"], Q0),
        (A >= 0, "Y", ["W"], G * Q1 + (1 - G) * Q0),
    ],
)
def test_an_oracle_gives_the_regression_that_was_asked_for(rows, response, features, expected):
    trained = fit(Oracle(), DATA.take(rows), response, features)
    np.testing.assert_allclose(trained.predict(DATA), expected)
    assert trained.model.known


def test_a_noisy_oracle_shifts_every_logit_by_one_normal_draw():
    shifts = []
    for replication in range(400):
        data = DATA.bound(b"%d" % replication, LAW)
        trained = fit(NoisyOracle(noise=3.0, rate=0.5), data, "A", ["W"])
        shift = logit(trained.predict(data)) - logit(G)
        assert np.ptp(shift) < 1e-12
        shifts.append(shift[0])
    assert not trained.model.known
    assert np.mean(shifts) == pytest.approx(0, abs=4 * 0.3 / 20)
    assert np.std(shifts) == pytest.approx(0.3, rel=4 / 800**0.5)


def test_the_two_nuisances_get_draws_of_their_own():
    learner = NoisyOracle(scale="identity")
    propensity = fit(learner, DATA, "A", ["W"]).predict(DATA) - G
    outcome = fit(learner, DATA, "Y", ["A", "W"]).predict(DATA) - np.where(A == 1, Q1, Q0)
    assert abs(propensity[0] - outcome[0]) > 1e-6


def test_what_an_oracle_cannot_know_is_named():
    with pytest.raises(NotEstimable, match="this data has none"):
        fit(Oracle(), Sample(dict(DATA)), "A", ["W"])
    with pytest.raises(NotEstimable, match=r"Unbounded\.propensity"):
        fit(Oracle(), DATA.bound(b"", Unbounded()), "A", ["W"])
    with pytest.raises(NotEstimable, match="not 'W'"):
        fit(Oracle(), DATA, "W", ["A"])
    with pytest.raises(UsageError, match="scale=identity"):
        fit(NoisyOracle(), DATA.bound(b"", Unbounded()), "Y", ["A", "W"]).predict(DATA)
    with pytest.raises(UsageError, match="noise must be a number no less than 0"):
        NoisyOracle(noise=-1)
