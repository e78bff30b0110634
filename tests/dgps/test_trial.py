import numpy as np
import pytest

from simstudy.core.errors import UsageError
from simstudy.dgps.trial import Trial


def test_the_marginal_odds_ratio_is_nearer_one():
    truth = Trial(1, -1, (1.5, 0), "normal", "logit").truth()
    found = [truth[name] for name in ("conditional_log_or", "ey1", "ey0", "log_or")]
    assert found == pytest.approx([1, 0.5, 0.329261, 0.711529], abs=1e-6)


@pytest.mark.parametrize("family", ["identity", "log", "logit", "probit", "poisson", "linear"])
def test_truths_agree_with_a_large_sample(family):
    law = Trial(intercept=-1 if family == "log" else 0.35, family=family, design="minimisation")
    data = law.sample(100_000, np.random.default_rng(0))
    for arm in (0, 1):
        y = data["Y"][data["A"] == arm]
        assert abs(y.mean() - law.truth()[f"ey{arm}"]) < 4 * y.std() / np.sqrt(len(y))
        assert (y == data.hidden[f"Y{arm}"][data["A"] == arm]).all()


def test_designs_share_their_patients():
    first, second = (
        Trial(design=d).sample(20, np.random.default_rng(0)) for d in ("efron", "pairs")
    )
    assert (first["x1"] == second["x1"]).all()
    assert (first.hidden["Y1"] == second.hidden["Y1"]).all()


@pytest.mark.parametrize("options", [{"tau": 0.5}, {"x1": "normal"}, {"family": "log"}])
def test_impossible_risks_are_refused(options):
    with pytest.raises(UsageError, match="between 0 and 1"):
        Trial(**options)
