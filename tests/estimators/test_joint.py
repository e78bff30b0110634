import math

import numpy as np
import pytest

from simstudy import Estimate, NotEstimable, Sample, UsageError
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.aipw import AIPW
from simstudy.estimators.joint import JointTest, covariance, joint_test

DATA = Overlap().sample(400, np.random.default_rng(0))


def test_covariance_is_that_of_the_curves():
    results = AIPW(targets=["att", "atc"])(DATA)
    assert covariance(results, DATA) == pytest.approx(np.cov([r.influence for r in results]) / 400)


def test_the_means_covariance_gives_the_variance_of_their_difference_under_clusters():
    data = Sample({**DATA, "id": np.arange(400) // 7}, {"cluster": "id"})
    *means, ate = AIPW(targets=["ey1", "ey0", "ate"])(data)
    assert [1, -1] @ covariance(means, data) @ [1, -1] == pytest.approx(ate.se**2)


def test_the_statistic_does_not_depend_on_how_the_null_is_written():
    means = JointTest(AIPW(targets=["ey1", "ey0"]), {"ey1": 1.1, "ey0": 0.1})(DATA)
    effect = JointTest(AIPW(targets=["ate", "att", "ey0"]), {"ate": 1.0, "ey0": 0.1})(DATA)
    assert means.p_value == pytest.approx(effect.p_value)
    assert means.p_value == pytest.approx(math.exp(-means.extras["chi_squared"] / 2))


def test_refuses_what_it_cannot_test():
    with pytest.raises(NotEstimable, match="a function of the others"):
        joint_test(AIPW(targets=["ey1", "ey0", "ate"])(DATA), DATA)
    with pytest.raises(UsageError, match="no influence curve"):
        covariance([Estimate("ate", 1.0, 0.1)], DATA)
    with pytest.raises(UsageError, match="comes from 400 rows"):
        covariance([AIPW()(DATA)], DATA.take(np.arange(100)))
