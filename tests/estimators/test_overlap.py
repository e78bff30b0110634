import numpy as np
import pytest

from simstudy import Sample, UsageError
from simstudy.estimators.gcomp import GComputation
from simstudy.estimators.ipw import IPW
from simstudy.estimators.overlap import overlap, plot_overlap
from simstudy.learners.supplied import KnownPropensity

DESIGN = KnownPropensity("g")
DATA = Sample(
    {"g": [0.01, 0.2, 0.5, 0.25, 0.5, 0.99], "A": [0, 0, 0, 1, 1, 1], "Y": [1, 2, 4, 3, 5, 9]}
)


def kish(*weights):
    return sum(weights) ** 2 / sum(w * w for w in weights)


def test_summary_of_a_small_table():
    found = overlap(DATA, DESIGN)
    assert (found.common_support, found.sizes) == ((0.25, 0.5), (3, 3))
    assert found.share_outside == pytest.approx(1 / 3)
    assert found.effective_sizes == pytest.approx((kish(1 / 0.99, 1.25, 2), kish(4, 2, 1 / 0.99)))


def test_a_result_brings_its_target_and_its_unbounded_propensity():
    with pytest.warns(UserWarning, match="Poor overlap"):
        found = overlap(IPW(DESIGN, ["att"], propensity_bound=0.22)(DATA))
    assert found.share_outside == pytest.approx(0.5)
    assert found.effective_sizes == pytest.approx((kish(1 / 99, 0.25, 1), 3))
    with pytest.raises(UsageError, match="used no propensity"):
        overlap(GComputation()(DATA))


def test_the_plot_mirrors_the_arms():
    axes = plot_overlap(DATA, DESIGN, bins=2).axes[0]
    treated, controls = (patch.get_data().values for patch in axes.patches)
    assert np.array([treated, controls]) * 3 == pytest.approx(np.array([[1, 2], [-2, -1]]))
    assert axes.get_title() == "Common support [0.250, 0.500]; 33.3% outside [0.025, 0.975]"
