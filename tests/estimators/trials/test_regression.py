import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simstudy.core.errors import DataError, NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.dgps.trial import Trial
from simstudy.estimators.trials import Standardisation, TrialRegression

NEAR_ZERO = Trial(0.1, 0.02, (0.25, 0.05), (0, 1))


def draw(n=120, seed=0, law=NEAR_ZERO):
    return dict(law.sample(n, np.random.default_rng(seed)))


def summary(result):
    return (result.estimate, result.lower, result.upper, result.p_value)


@pytest.mark.parametrize("n", [6, 20, 100])
def test_every_boundary_fit_has_an_interval(n):
    results = []
    for seed in range(100):
        data = draw(n, seed)
        if 0 < data["Y"].mean() < 1:
            results.append(TrialRegression()(data))
    assert np.mean([result.extras["boundary"] for result in results]) > 0.4
    assert all(r.failure is None and -1 <= r.lower < r.upper <= 1 for r in results)


@pytest.mark.parametrize("test", ["score", "gradient", "lr"])
def test_perfect_treatment_reaches_the_limit_of_one(test):
    arms = np.arange(20) % 2
    result = TrialRegression(test=test)({"A": arms, "Y": arms})
    critical = stats.chi2.ppf(0.95, 1)  # by symmetry the restricted risks are (1 +- d) / 2
    lower = 2 * np.exp(-critical / 40) - 1 if test == "lr" else (20 - critical) / (20 + critical)
    assert summary(result)[:3] == pytest.approx((1, lower, 1), abs=1e-6)


@given(st.sampled_from(["score", "gradient", "lr"]), st.integers(0, 50))
def test_recoding_changes_nothing_but_signs(test, seed):
    data, estimator = draw(80, seed), TrialRegression(test=test)
    estimate, lower, upper, p_value = expected = summary(estimator(data))
    rescaled = data | {"x1": 1e6 * data["x1"] + 1e9, "x2": np.where(data["x2"], "yes", "no")}
    assert summary(estimator(rescaled)) == pytest.approx(expected, abs=1e-5)
    for name in ("A", "Y"):
        flipped = summary(estimator(data | {name: 1 - data[name]}))
        assert flipped == pytest.approx((-estimate, -upper, -lower, p_value), abs=1e-5)


@pytest.mark.parametrize("test", ["wald", "score", "lr", "bootstrap_lr"])
def test_frequency_weights_are_repeated_rows(test):
    data, counts = draw(60, law=Trial()), np.arange(60) % 3
    options = {"family": "logit", "test": test, "draws": 39}
    counted = Sample(data | {"count": counts}, {"weights": "count"})
    repeated = {name: np.repeat(values, counts) for name, values in data.items()}
    assert summary(TrialRegression(weighting="frequency", **options)(counted)) == pytest.approx(
        summary(TrialRegression(**options)(repeated)), abs=1e-7
    )


def test_copies_within_a_cluster_add_no_information():
    data = draw(100, law=Trial())
    copies = {name: np.tile(values, 3) for name, values in (data | {"id": range(100)}).items()}
    for estimator in (TrialRegression(se="sandwich"), Standardisation()):
        clustered = estimator(Sample(copies, {"cluster": "id"}))
        assert clustered.se == pytest.approx(estimator(data).se * np.sqrt(100 / 99))
        assert clustered.df == 99


@pytest.mark.parametrize("family", ["identity", "poisson"])
def test_the_bootstrap_interval_is_near_the_asymptotic_one(family):
    data = draw(150, law=Trial(family=family))
    asymptotic = TrialRegression(family, test="lr", level=0.8)(data)
    simulated = TrialRegression(family, test="bootstrap_lr", level=0.8, draws=99)(data)
    # The 80th percentile of 99 half-normal draws has a standard error of 0.115.
    assert simulated.interval() == pytest.approx(asymptotic.interval(), abs=0.4 * asymptotic.se)


def test_an_exposure_offset_gives_the_rate_ratio():
    data = {"A": [0, 0, 1, 1], "Y": [3, 5, 2, 4], "time": [1, 3, 5, 4]}
    result = TrialRegression("poisson", "offset(log(time))", "score")(data)
    assert (result.estimate, result.se) == pytest.approx((np.log(1 / 3), np.sqrt(1 / 8 + 1 / 6)))
    assert result.extras["statistic"] == pytest.approx((6 - 14 * 9 / 13) ** 2 / (14 * 36 / 169))


def test_a_saturated_model_standardises_to_the_stratified_difference():
    data = draw(300, law=Trial())
    y, arm, stratum = data["Y"], data["A"], data["x2"]
    effects = [
        y[(stratum == s) & (arm == 1)].mean() - y[(stratum == s) & (arm == 0)].mean()
        for s in (0, 1)
    ]
    result = Standardisation("probit", "x2 * A")(data)
    assert result.estimate == pytest.approx(np.take(effects, stratum.astype(int)).mean())


def test_a_fractional_outcome_gets_a_sandwich():
    data = {"A": np.arange(40) % 2, "Y": np.random.default_rng(0).random(40)}
    arms = data["Y"].reshape(20, 2)
    assert TrialRegression()(data).se == pytest.approx(np.sqrt(arms.var(axis=0).sum() / 20))


def test_a_flat_direction_of_the_log_link_is_reported():
    # Only events stand at x = 1 and x = -1, and their terms in x cancel.
    data = {"A": [0, 0, 0, 1, 1, 1, 0, 0], "x": [0] * 6 + [1, -1], "Y": [0, 0, 1, 0, 1, 0, 1, 1]}
    with pytest.raises(NotEstimable, match="non_unique"):
        TrialRegression("log")(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": "wlad"}, "Did you mean 'wald'"),
        ({"formula": "A * x1"}, "would not be its effect"),
        ({"formula": "x1 - 1"}, "keep its intercept"),
        ({"test": "lr", "se": "sandwich"}, "goes with test=wald"),
        ({"test": "bootstrap_lr", "draws": 10}, "from 19"),
        ({"null_value": 1}, "between -1 and 1"),
    ],
)
def test_mistaken_options(options, message):
    with pytest.raises(UsageError, match=message):
        TrialRegression(**options)(draw())


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("A", 2, "'A' must be binary"),
        ("A", np.nan, "'A' has a missing"),
        ("Y", 2, "'Y' must lie between"),
        ("Y", np.nan, "'Y' has a missing"),
        ("x1", np.inf, "'x1' has a missing or infinite value: row 1"),
    ],
)
def test_bad_values(name, value, message):
    data = draw()
    with pytest.raises(DataError, match=message):
        TrialRegression()(data | {name: np.append(value, data[name][1:])})
