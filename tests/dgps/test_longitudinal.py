import numpy as np
import pytest

from simstudy.dgps.longitudinal import Longitudinal


def test_static_truths_have_their_closed_forms():
    assert Longitudinal().truth() == pytest.approx({"ate": 2.06, "ey1": 2.06, "ey0": 0})
    binary = Longitudinal(binary=True).truth()
    assert (binary["ey1"], binary["ey0"]) == pytest.approx((0.761963, 0.250699), abs=1e-6)


@pytest.mark.parametrize("binary", [False, True])
def test_the_dynamic_truth_agrees_with_intervening(binary):
    l0, e1, e2 = np.random.default_rng(0).normal(size=(3, 1_000_000))
    l1 = 0.5 * l0 + 0.8 + e1
    y = 0.5 * l0 + 0.5 + 0.7 * l1 + (l1 > 0) + e2
    y = y > 1 if binary else y
    truth = Longitudinal(binary=binary, regime="dynamic").truth()["ey1"]
    assert truth == pytest.approx(y.mean(), abs=4 * y.std() / 1000)


def test_values_are_missing_after_censoring_and_only_then():
    data = Longitudinal().sample(500, np.random.default_rng(0))
    assert np.array_equal(np.isnan(data["L1"]), data["C0"] == 0)
    assert np.array_equal(np.isnan(data["Y"]), data["C1"] != 1)
