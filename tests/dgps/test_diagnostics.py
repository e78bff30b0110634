import numpy as np
import pytest

from simstudy.core.sample import Sample
from simstudy.dgps.book import Book, BookFamily
from simstudy.dgps.diagnostics import TARGETS, known_columns, true_influence
from simstudy.estimators.aipw import AIPW
from simstudy.learners.oracle import Oracle

LAW = Book()


def draw(n, law=LAW):
    return law.sample(n, np.random.default_rng(0)).bound(b"key", law)


def test_the_mean_square_is_the_efficiency_bound():
    data = draw(200_000)
    curve = true_influence(data, LAW.truth())["ate"]
    columns = known_columns(data, LAW.truth(), ["ate"])
    assert list(columns) == ["ate"]
    assert columns["ate"]["true_influence_mean"] == pytest.approx(curve.mean())
    margin = 4 * (curve**2).std() / 200_000**0.5
    assert columns["ate"]["true_influence_square"] == pytest.approx(0.2869203, abs=margin)


@pytest.mark.parametrize("target", TARGETS)
def test_each_curve_is_that_of_the_oracles_one_step_estimator(target):
    law = BookFamily(0.1)
    data = draw(50_000, law)
    curve = true_influence(data, law.truth())[target]
    result = AIPW(Oracle(), Oracle(), targets=[target])(data)
    assert result.estimate - law.truth()[target] == pytest.approx(curve.mean(), abs=result.se / 20)
    assert (result.influence - curve).std() < curve.std() / 50


def test_nothing_is_claimed_where_the_curve_is_not_known():
    columns, truth = {**draw(50), "unit": np.arange(50) // 2 + 1}, LAW.truth()
    for sample in (
        Sample(columns).bound(b"", object()),
        Sample(columns, roles={"cluster": "unit"}).bound(b"", LAW),
        Sample(columns, roles={"weights": "unit"}).bound(b"", LAW),
        Sample(columns, truth={"ate": 0.1}).bound(b"", LAW),
        Sample({**columns, "Y": np.full(50, np.nan)}).bound(b"", LAW),
    ):
        assert known_columns(sample, truth, ["ate"]) == {}
    assert known_columns(draw(50), {"ate": None, "other": 1.0}) == {}
