import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from simstudy import Estimate, NotEstimable, Sample, UsageError
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.sensitivity import (
    causal_gap,
    e_value,
    least_squares,
    paired_difference,
    robustness_value,
    rosenbaum_bounds,
    tipping_point,
)
from simstudy.estimators.tmle import TMLE

SHARE = st.floats(0.05, 0.95)


@pytest.fixture(scope="module")
def fitted():
    data = Overlap(overlap="good", outcome="binary").sample(2000, np.random.default_rng(0))
    return TMLE(targets=["ate", "log_rr", "log_or"])(data)


def confounded(n=500):
    x, u, e1, e2 = np.random.default_rng(2).normal(size=(4, n))
    a = 0.5 * x + 0.5 * u + e1
    return {"X": x, "U": u, "A": a, "Y": a + x + u + e2}


def test_a_fitted_result_is_read_on_its_own_scale(fitted):
    ate, ratio, odds = fitted

    def numbers(result):
        return np.exp(result.estimate), np.exp(result.interval())

    assert vars(e_value(fitted)) == pytest.approx(vars(e_value(*numbers(ratio))))
    assert e_value(odds).limit == pytest.approx(e_value(*numbers(odds), measure="or").limit)
    assert e_value(odds, rare=True).point == pytest.approx(e_value(*numbers(odds)).point)
    assert causal_gap(fitted).critical_gap == ate.lower
    assert causal_gap(fitted, target="log_rr").critical_gap == pytest.approx(np.exp(ratio.lower))
    assert tipping_point(ate, mean_difference=0.5).outcome_effect == 2 * ate.estimate
    tipped = tipping_point(ratio, outcome_effect=2, limit=True)
    assert tipped.mean_difference == pytest.approx(ratio.lower / np.log(2))
    with pytest.warns(UserWarning, match="derived for least squares"):
        assert robustness_value(ate).value == robustness_value(ate.estimate, ate.se, 1998).value


def test_reads_rows_of_a_table(fitted):
    names = ("target", "estimate", "se", "lower", "upper")
    rows = pl.DataFrame([{name: getattr(result, name) for name in names} for result in fitted])
    assert e_value(rows) == e_value(fitted)
    with pytest.raises(NotEstimable, match="separation"):
        e_value({"target": "log_rr", "status": "not_estimable", "message": "separation"})


@given(st.floats(1.01, 50))
def test_a_confounder_at_the_e_value_explains_the_ratio(ratio):
    strength = e_value(ratio).point
    assert strength**2 / (2 * strength - 1) == pytest.approx(ratio)
    assert e_value(1 / ratio).point == pytest.approx(strength)


def test_a_difference_is_standardised():
    standardised = e_value(0.5, [0.2, 0.8], measure="smd")
    result = e_value(Estimate("ate", 1.0, lower=0.4, upper=1.6), sd=2)
    assert vars(result) == pytest.approx(vars(standardised))


def test_adjusting_for_a_hidden_confounders_strength_gives_the_full_regression():
    columns = confounded()

    def partial_r2(response, features):
        roles = {"outcome": response, "treatment": "U", "covariates": features}
        return robustness_value(least_squares(Sample(columns, roles))).partial_r2

    short = robustness_value(least_squares(Sample(columns, {"covariates": ["X"]})))
    adjusted = short.adjusted(partial_r2("A", ["X"]), partial_r2("Y", ["X", "A"]))
    full = least_squares(columns)
    assert (adjusted.estimate, adjusted.se, adjusted.df) == pytest.approx(
        (full.estimate, full.se, full.df)
    )


@given(st.floats(2.5, 30), st.integers(20, 5000))
def test_a_confounder_at_the_robustness_value_removes_the_finding(t, df):
    result = robustness_value(t, 1.0, df)
    assert result.adjusted(result.value, result.value).estimate == pytest.approx(0, abs=1e-9)
    assume(t**2 < df)
    strength = result.significance_value
    assert result.adjusted(strength, strength).interval()[0] == pytest.approx(0, abs=1e-9)


@given(st.sampled_from(["difference", "rr"]), st.floats(1.2, 5), SHARE, SHARE)
def test_each_property_of_the_tipping_confounder_is_recovered(measure, strength, treated, control):
    assume(abs(treated - control) > 0.01)
    effect = strength * (treated - control)
    if measure == "rr":
        effect = (1 + (strength - 1) * treated) / (1 + (strength - 1) * control)
    whole = {
        "outcome_effect": strength,
        "treated_prevalence": treated,
        "control_prevalence": control,
    }
    for name in whole:
        result = tipping_point(effect, measure=measure, **whole | {name: None})
        assert getattr(result, name) == pytest.approx(whole[name])
        assert (result.adjusted, result.confounders) == pytest.approx((float(measure == "rr"), 1))


@pytest.mark.parametrize("test", ["wilcoxon", "sign"])
@pytest.mark.parametrize("alternative", ["greater", "less", "two-sided"])
def test_the_critical_gamma_is_where_significance_ends(test, alternative):
    differences = np.random.default_rng(0).normal(-0.6 if alternative == "less" else 0.6, 1, 200)
    options = {"test": test, "alternative": alternative}
    critical = rosenbaum_bounds(differences, **options).critical_gamma
    assert rosenbaum_bounds(differences, critical, **options).p_upper == pytest.approx([0.05])
    assert rosenbaum_bounds([1, -2, 3, -4], **options).critical_gamma == 1


def test_the_upper_p_value_is_a_valid_test_under_that_much_bias():
    rng = np.random.default_rng(1)
    samples = np.abs(rng.normal(size=(500, 150))) * rng.choice([1, 1, -1], (500, 150))
    rejected = np.mean([rosenbaum_bounds(pairs, 2).p_upper < 0.05 for pairs in samples])
    assert rejected == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / 500))


def test_rosenbaum_bounds_take_a_paired_result_and_see_ties_in_decimals():
    treated, control = np.random.default_rng(0).integers(0, 9, (2, 60))
    pairs = {"pair": np.tile(np.arange(60), 2), "A": np.repeat([1, 0], 60)}
    result = paired_difference(pairs | {"Y": np.append(treated, control) / 10}, "pair")
    assert result.estimate == pytest.approx(np.mean(treated - control) / 10)
    assert rosenbaum_bounds(result).table().equals(rosenbaum_bounds(treated - control).table())


@pytest.mark.parametrize("scale", ["difference", "ratio"])
def test_the_curve_reaches_the_null_at_the_critical_gap(scale):
    gap = causal_gap(2.0, [1.4, 2.9], scale=scale)
    curve = gap.curve([gap.critical_gap, gap.gap_to_point])
    assert (curve["lower"][0], curve["estimate"][1]) == pytest.approx((gap.null, gap.null))
    line = gap.plot().axes[0].lines[0]
    assert np.array_equal(line.get_xydata(), gap.curve().select("gap", "estimate").to_numpy())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: e_value(Estimate("ate", 0.2, 0.1)), "A difference alone"),
        (lambda: e_value(Estimate("ate", 0.2, 0.1), measure="rr"), "not on the scale"),
        (lambda: e_value(-1.0), "must be a number above 0"),
        (lambda: e_value(2.0, [2.5, 3]), "around the estimate"),
        (lambda: e_value([Estimate("log_rr", 1.0)] * 2), "there are 2"),
        (lambda: causal_gap(1.0), "needs an interval"),
        (lambda: causal_gap(Estimate("ate", lower=0, upper=1)), "no single point estimate"),
        (lambda: tipping_point(1.0, outcome_effect=1, treated_prevalence=2), "prevalence must"),
        (lambda: tipping_point(1.0, treated_prevalence=0.5), "at most one"),
        (lambda: tipping_point(Estimate("log_or", 1.0), mean_difference=1), "risk ratio"),
        (lambda: robustness_value(1.0, 0.1), "degrees of freedom"),
        (lambda: robustness_value(least_squares(confounded())).benchmark("X", 50), "kd must be"),
        (lambda: rosenbaum_bounds(Estimate("ate", 1.0)), "need matched pairs"),
        (lambda: rosenbaum_bounds([1, 2], 0.5), "gamma must"),
        (lambda: paired_difference({"A": [1, 1], "Y": [1, 2], "p": [0, 0]}, "p"), "one treated"),
    ],
)
def test_names_a_mistake(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_says_when_no_confounder_tips():
    with pytest.raises(NotEstimable, match="would take a prevalence of 2"):
        tipping_point(1.0, outcome_effect=0.5, control_prevalence=0.0)
    with pytest.raises(NotEstimable, match="no confounder"):
        tipping_point(3.0, measure="rr", treated_prevalence=0.6, control_prevalence=0.3)
