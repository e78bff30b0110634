import math

import numpy as np
import pytest

from simstudy import UsageError
from simstudy.dgps.overlap import Overlap

RISKS = {"ey1": 0.546030, "ey0": 0.386503, "ate": 0.159527}
RATIOS = {"log_rr": math.log(1.412743), "log_or": math.log(1.909185)}


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (Overlap("good"), {"ate": 1, "att": 1.167220, "atc": 0.832780, "ey0": 0}),
        (Overlap("poor"), {"ate": 1, "att": 1.259680, "atc": 0.740320}),
        (Overlap("good", "binary"), {**RISKS, **RATIOS, "att": 0.161433}),
        (Overlap("poor", "binary"), {"att": 0.162553}),
        (Overlap(0), {"att": 1, "atc": 1}),
    ],
)
def test_truth_agrees_with_an_independent_quadrature(law, expected):
    assert {name: law.truth()[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_poor_overlap_puts_nine_percent_of_propensities_near_an_end():
    law = Overlap("poor")
    g = law.propensity(law.sample(200_000, np.random.default_rng(0)))
    assert np.mean(abs(g - 0.5) > 0.475) == pytest.approx(0.0904, abs=0.002)


@pytest.mark.parametrize("overlap", ["por", -1, math.nan, [1]])
def test_refuses_an_unknown_overlap(overlap):
    with pytest.raises(UsageError, match="overlap"):
        Overlap(overlap)
