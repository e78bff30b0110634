"""The GLM's short route to fits on folds and arms gives what the general route gives."""

import warnings

import numpy as np
import pytest

from simstudy import NotEstimable, Sample, UsageError
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.nuisances import fit_outcome, fit_propensity
from simstudy.learners.glm import GLM


class GeneralRoute(GLM):
    """A subclass may train in another way, so it never takes the short route."""


def sample(response):
    rng = np.random.default_rng(3)
    columns = dict(Overlap().sample(240, rng))
    counts = rng.poisson(np.exp(columns["x1"] / 3))
    columns["Y"] = {
        "real": columns["Y"],
        "count": counts,
        "binary": counts > 0,
        "binary in one arm": np.where(columns["A"] == 1, counts, counts > 0),
    }[response]
    columns |= {
        "w": rng.integers(0, 3, 240),
        "site": rng.choice(["a", "b", "c"], 240),
        "rare": np.arange(240) < 2,
        "holed": np.where(np.arange(240) == 200, np.nan, 1.0),
    }
    return Sample(columns, {"covariates": ["x1", "x2", "site"], "weights": "w"})


def outcome_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return call().values, {str(warning.message) for warning in caught}
        except (NotEstimable, UsageError) as failure:
            return 0, str(failure)


@pytest.mark.parametrize("folds", [None, 4])
@pytest.mark.parametrize("by_arm", [True, False])
@pytest.mark.parametrize(
    ("response", "formula", "family"),
    [
        ("real", None, "auto"),
        ("binary", None, "auto"),
        ("binary in one arm", None, "auto"),
        ("binary", "x1", "probit"),
        ("count", "x1 + offset(x2 / 5)", "poisson"),
        ("real", "A * (x1 + I(x1^2))", "auto"),
        ("real", "x1 + rare", "auto"),
        ("real", "x1 + I(2 * x1)", "auto"),
        ("real", "log(x1)", "auto"),
        ("real", "x1:holed", "auto"),
        ("real", None, "logit"),
    ],
)
def test_outcome_regressions_agree(response, formula, family, by_arm, folds):
    short, general = (
        outcome_of(lambda k=kind: fit_outcome(k(formula, family), sample(response), folds, by_arm))
        for kind in (GLM, GeneralRoute)
    )
    assert short[1] == general[1]
    assert short[0] == pytest.approx(general[0], abs=1e-9)


def test_propensities_agree():
    short, general = (fit_propensity(kind(), sample("real"), 5) for kind in (GLM, GeneralRoute))
    assert short.values == pytest.approx(general.values, abs=1e-9)
