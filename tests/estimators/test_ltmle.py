import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from simstudy import NotEstimable, Sample, UsageError
from simstudy.dgps.longitudinal import Longitudinal
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.ltmle import LTMLE
from simstudy.estimators.tmle import TMLE
from simstudy.learners.glm import GLM
from simstudy.learners.hal import HAL

TIMELINE = {"treatments": ["A0", "A1"], "covariates": [["L0"], ["L1"]], "censoring": ["C0", "C1"]}


def ltmle(**options):
    return LTMLE(**TIMELINE | options)


def draw(n=600, **options):
    return dict(Longitudinal(**options).sample(n, np.random.default_rng(3)))


def test_one_time_point_is_tmle():
    data = Overlap(overlap="good", outcome="binary").sample(500, np.random.default_rng(0))
    targets = ["ate", "ey1", "ey0", "log_rr", "log_or"]
    ours = LTMLE(["A"], [data.covariates], targets=targets)(data)
    plain = TMLE(targets=targets, by_arm=False, propensity_bound=0.01, bound_rule="floor")(data)
    for one, other in zip(ours, plain, strict=True):
        assert (one.estimate, one.se) == pytest.approx((other.estimate, other.se))


def test_saturated_fits_give_the_g_formula_of_a_dynamic_regime():
    columns = draw(3000, censoring=False)
    columns |= {name: 1.0 * (columns[name] > 0) for name in ("L0", "L1")}
    l0, a0, l1, a1, y = (columns[name] for name in ("L0", "A0", "L1", "A1", "Y"))
    expected = 0.0
    for first in (0, 1):
        start = (l0 == first) & (a0 == 1)
        for second in (0, 1):
            cell = start & (l1 == second) & (a1 == second)
            expected += np.mean(l0 == first) * np.mean(l1[start] == second) * y[cell].mean()
    saturated = [GLM("L0 * A0", "logit"), GLM("L0 * A0 * L1 * A1", "logit")]
    for rule in ("L1 > 0 & A0 == 1", lambda past: past["L1"]):
        result = ltmle(regime_treated=[1, rule], outcome=saturated, targets="ey1")(columns)
        assert result.estimate == pytest.approx(expected)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("regime", "rules"), [("always", 1), ("dynamic", [1, "L1 > 0"])])
def test_a_large_censored_sample_finds_the_truth(binary, regime, rules):
    truth = Longitudinal(binary=binary, regime=regime).truth()
    for result in ltmle(regime_treated=rules, targets=list(truth))(draw(50_000, binary=binary)):
        assert abs(result.estimate - truth[result.target]) < 3.5 * result.se
        assert abs(result.influence.mean()) < 1e-8


def test_values_after_censoring_play_no_part():
    columns = draw()
    filled = {name: np.nan_to_num(values, nan=77.0) for name, values in columns.items()}
    frame = pl.DataFrame(columns).fill_nan(None)
    assert ltmle()(filled) == ltmle()(columns) == ltmle()(frame)


def test_integer_weights_are_repeated_rows():
    columns, counts = draw(), np.arange(600) % 3
    repeated = {name: np.repeat(values, counts) for name, values in columns.items()}
    result = ltmle()(Sample(columns | {"w": counts}, {"weights": "w"}))
    assert result.estimate == pytest.approx(ltmle()(repeated).estimate)


def test_copies_in_a_cluster_add_no_precision():
    columns = draw() | {"id": np.arange(600)}
    doubled = Sample({name: np.repeat(v, 2) for name, v in columns.items()}, {"cluster": "id"})
    assert ltmle()(doubled).se == pytest.approx(ltmle()(columns).se)


@pytest.mark.parametrize(
    "options",
    [
        {"outcome": LinearRegression()},
        {"outcome": HAL([5], family="logit", n_penalties=10)},
        {"propensity": [0.5, GLM()]},
    ],
)
def test_takes_other_learners(options):
    result = ltmle(**options)(draw(2000))
    assert abs(result.estimate - 2.06) < 3.5 * result.se


def test_a_regime_that_nobody_follows_fails_alone():
    columns = draw(censoring=False)
    columns["A0"] = np.ones(600)
    treated, effect = ltmle(targets=["ey1", "ate"])(columns)
    assert treated.failure is None
    assert "follow regime_control" in str(effect.failure)


def test_a_failed_fit_is_named():
    columns = draw(censoring=False)
    with pytest.raises(NotEstimable, match="separation in the regression of 'A1'"):
        ltmle()(columns | {"A1": 1.0 * (columns["L1"] > 0)})


def test_a_missing_value_before_censoring_is_an_error():
    with pytest.raises(UsageError, match="has a missing or infinite value: row 4"):
        ltmle(censoring=None)(draw())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regime_treated": "L1 > 0"}, "uses 'L1', but the columns known by then are: L0"),
        ({"regime_treated": [1, "L1"]}, "needs a rule giving 0 or 1"),
        ({"regime_treated": [1, 2]}, "is 0, 1, an expression"),
        ({"regime_control": [0]}, "each of the 2 treatments"),
        ({"outcome": GLM("L0 + L1")}, "uses 'L1'"),
        ({"covariates": [["L0"], ["L0", "L1"]]}, "each column once"),
        ({"covariates": [["L0"], ["Y"]], "censoring": ["C0", "C1"]}, "'Y'"),
        ({"targets": "att"}, "has no att"),
    ],
)
def test_names_a_mistake(options, message):
    with pytest.raises(UsageError, match=message):
        ltmle(**options)(draw())
