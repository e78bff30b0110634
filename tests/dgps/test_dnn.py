import numpy as np
import pytest

from simstudy.core.errors import UsageError
from simstudy.dgps.dnn import EFFECT_DESIGNS, LocalEffect, LocalMean, LocalQuantile

N = 100_000


def draw(law):
    return law.sample(N, np.random.default_rng(0))


def assert_centred(values):
    assert abs(values.mean()) < 4 * values.std() / np.sqrt(len(values))


@pytest.mark.parametrize(
    ("design", "truth"),
    list(zip(list(EFFECT_DESIGNS)[3:], [0, *[1.248121] * 3, 1.278745, 1.098497], strict=True)),
)
def test_effect_at_each_designs_point(design, truth):
    assert LocalEffect(design, p=4).truth()["cate"] == pytest.approx([truth], abs=1e-6)


@pytest.mark.parametrize("design", EFFECT_DESIGNS)
def test_revealed_nuisances_are_those_of_the_draws(design):
    data = draw(law := LocalEffect(design, p=3))
    residual = data["Y"] - law.outcome_regression(data)
    for instrument in (1, data["X1"], data["X2"]):
        assert_centred((data["A"] - law.propensity(data)) * instrument)
        assert_centred(residual * data["A"] * instrument)
    assert_centred(residual**2 - 0.25)


def test_dependent_covariates():
    correlated = draw(LocalEffect("dgp5_correlated"))
    assert_centred(correlated["X1"] * correlated["X2"] - 0.85)
    clustered = draw(LocalEffect("dgp4_clustered"))
    assert_centred(clustered["X1"] - 1)
    assert_centred(clustered["X2"] ** 2 - (0.8 * 0.04 + 0.2 * (1.25**2 + 4)))


def test_mean_at_padded_points():
    law = LocalMean("bump", p=3, points=[[0.5, -0.5], [0.5, 0.5]])
    assert law.truth()["mean"] == pytest.approx([1, 0.2 + 0.8 * np.exp(-0.5)])
    data = draw(law)
    assert_centred((data["Y"] - law.outcome_regression(data)) ** 2 - 0.25)


@pytest.mark.parametrize("errors", ["laplace", "normal"])
@pytest.mark.parametrize("quantile", [0.25, 0.5])
def test_quantile_and_density_of_the_errors(errors, quantile):
    data = draw(LocalQuantile(p=3, quantile=quantile, errors=errors, slope=1))
    error = data["Y"] - data["D"].sum(axis=1) * (0.5 + data["X1"]) - 0.5 * data["X1"]
    assert_centred((error <= 0) - quantile)
    assert_centred((np.abs(error) < 0.005) / 0.01 - data.hidden["density"])
    assert_centred(data["D"][:, 1] * data["X3"] - 0.2)


@pytest.mark.parametrize(
    "options", [{"p": 1}, {"design": "bumb"}, {"points": [0, 0, 0]}, {"noise": -1}]
)
@pytest.mark.parametrize("law", [LocalMean, LocalEffect, LocalQuantile])
def test_bad_options_are_refused(law, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        law(**options)
