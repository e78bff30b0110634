"""What the treatment-effect estimators have in common, against plain twins and exact identities."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import NotEstimable, Sample, UsageError
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.aipw import AIPW
from simstudy.estimators.difference import DifferenceInMeans
from simstudy.estimators.dml import DML
from simstudy.estimators.gcomp import GComputation
from simstudy.estimators.ipw import IPW
from simstudy.estimators.targets import POPULATIONS
from simstudy.estimators.tmle import TMLE
from simstudy.learners.glm import GLM
from simstudy.learners.knn import KNN
from simstudy.learners.supplied import KnownPropensity, Supplied

pytestmark = pytest.mark.filterwarnings("ignore:Poor overlap")
TARGETS = tuple(POPULATIONS)
DIFFERENCES = ("ate", "att", "atc")
ADJUSTED = [
    GComputation(targets=TARGETS),
    IPW(targets=TARGETS),
    IPW(targets=TARGETS, form="horvitz_thompson"),
    AIPW(targets=TARGETS),
    TMLE(targets=TARGETS),
    TMLE(targets=TARGETS, fluctuation="per_arm"),
    TMLE(targets=DIFFERENCES, fluctuation="single"),
]
EVERY = [DifferenceInMeans(TARGETS), *ADJUSTED]
seeds = st.integers(0, 10**6)


def draw(seed=0, n=300, overlap="good", outcome="binary"):
    return dict(Overlap(overlap, outcome).sample(n, np.random.default_rng(seed)))


def weighted(columns, weights):
    return Sample(columns | {"w": weights}, {"weights": "w"})


def figures(results, name="estimate"):
    return np.array([getattr(result, name) for result in results], dtype=float)


@pytest.mark.parametrize(
    "estimator",
    [
        *EVERY[:4],
        GComputation(GLM("A * x1 + x3", "probit"), TARGETS),
        IPW(targets=TARGETS, propensity_bound=0.2),
        IPW(targets=TARGETS, propensity_bound=0.2, bound_rule="floor"),
        IPW(0.4, TARGETS),
        AIPW(targets=TARGETS, se="sandwich", propensity_bound=0.2),
        AIPW(GLM("x3"), targets=TARGETS, se="sandwich", by_arm=False),
    ],
)
def test_influence_is_the_derivative_in_a_rows_weight(estimator):
    columns, n = draw(), 300
    weights = np.random.default_rng(1).uniform(0.5, 2, n)
    curves = figures(estimator(weighted(columns, weights)), "influence")
    for row in range(6):
        step = 1e-3 * weights * (np.arange(n) == row)
        up, down = (figures(estimator(weighted(columns, weights + s))) for s in (step, -step))
        assert curves[:, row] == pytest.approx(n * (up - down) / 2e-3, abs=1e-5)


@pytest.mark.parametrize("estimator", EVERY)
@given(seed=seeds)
def test_whole_weights_act_as_repeated_rows(estimator, seed):
    columns, counts = draw(seed), np.random.default_rng(seed).integers(0, 4, 300)
    repeated = {name: values.repeat(counts) for name, values in columns.items()}
    expected = figures(estimator(repeated))
    assert figures(estimator(weighted(columns, counts))) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("estimator", EVERY)
def test_copies_of_a_row_in_one_cluster_add_no_information(estimator):
    columns = draw()
    copies = {name: np.tile(v, 3) for name, v in (columns | {"id": np.arange(300)}).items()}
    clustered = estimator(Sample(copies, {"cluster": "id"}))
    assert figures(clustered, "se") == pytest.approx(figures(estimator(columns), "se"))


@pytest.mark.parametrize("estimator", [*EVERY, DML(), TMLE(folds=3)])
def test_swapping_the_arms_turns_the_att_into_minus_the_atc(estimator):
    columns = draw(outcome="continuous", overlap="poor")
    att = replace(estimator, targets=["att"])(columns)
    atc = replace(estimator, targets=["atc"])(columns | {"A": 1 - columns["A"]})
    assert (att.estimate, att.se) == pytest.approx((-atc.estimate, atc.se))


@pytest.mark.parametrize("estimator", ADJUSTED)
def test_saturated_fits_give_the_stratified_estimate(estimator):
    drawn = draw(n=600)
    stratum, a, y = np.digitize(drawn["x1"], [-0.4, 0.4]), drawn["A"], drawn["Y"]
    q0, q1 = (
        np.array([y[(stratum == s) & (a == arm)].mean() for s in range(3)])[stratum]
        for arm in (0, 1)
    )
    ey0, ey1, effect = q0.mean(), q1.mean(), q1 - q0
    expected = {
        "ate": ey1 - ey0,
        "att": effect[a == 1].mean(),
        "atc": effect[a == 0].mean(),
        "ey1": ey1,
        "ey0": ey0,
        "log_rr": np.log(ey1 / ey0),
        "log_or": np.log(ey1 / (1 - ey1) * (1 - ey0) / ey0),
    }
    frame = pl.DataFrame({"group": np.array(["low", "mid", "high"])[stratum], "A": a, "Y": y})
    for result in estimator(frame):
        assert result.estimate == pytest.approx(expected[result.target], abs=1e-9)
        if isinstance(estimator, TMLE):
            assert result.details.update.epsilon == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("fluctuation", ["weighted", "per_arm", "single"])
@given(seed=seeds, folds=st.sampled_from([None, 4]), scale=st.sampled_from([1e-6, 1, 1e6]))
def test_tmle_solves_its_equation_and_stays_in_range(fluctuation, seed, folds, scale):
    columns = draw(seed, overlap="poor", outcome="continuous")
    y = columns["Y"] = scale * np.exp(columns["Y"] / 2)
    targets = DIFFERENCES + (() if fluctuation == "single" else ("ey1", "ey0"))
    for result in TMLE(targets=targets, fluctuation=fluctuation, folds=folds)(columns):
        assert abs(result.influence.mean()) < 1e-8 * np.ptp(y)
        assert result.target in DIFFERENCES or y.min() <= result.estimate <= y.max()


@pytest.mark.parametrize("estimator", [e for e in EVERY if getattr(e, "form", "hajek") == "hajek"])
def test_differences_follow_a_change_of_units(estimator):
    columns, estimator = draw(outcome="continuous"), replace(estimator, targets=DIFFERENCES)
    plain, moved = estimator(columns), estimator(columns | {"Y": 1e6 + 3 * columns["Y"]})
    for name in ("estimate", "se"):
        assert figures(moved, name) == pytest.approx(3 * figures(plain, name), rel=1e-7)


def test_difference_in_means_has_the_two_sample_variance():
    columns = draw(outcome="continuous")
    control, treated = (columns["Y"][columns["A"] == arm] for arm in (0, 1))
    result = DifferenceInMeans(ddof=0, level=0.9)(columns)
    assert result.estimate == pytest.approx(treated.mean() - control.mean())
    assert result.se**2 == pytest.approx(sum(y.var() / len(y) for y in (control, treated)))
    assert result.upper - result.estimate == pytest.approx(1.6448536 * result.se)


def test_cross_fitted_ipw_weighs_each_fold_by_the_others_fit():
    from sklearn.linear_model import LogisticRegression

    columns, fold, g = draw(), np.arange(300) % 3, np.empty(300)
    x, a, y = np.column_stack([columns[f"x{j}"] for j in (1, 2, 3)]), columns["A"], columns["Y"]
    for held in range(3):
        model = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12)
        model.fit(x[fold != held], a[fold != held])
        g[fold == held] = model.predict_proba(x[fold == held])[:, 1]
    data = Sample(columns | {"fold": fold}, {"covariates": ["x1", "x2", "x3"]})
    expected = np.average(y, weights=a / g) - np.average(y, weights=(1 - a) / (1 - g))
    assert IPW(folds="fold")(data).estimate == pytest.approx(expected)


def test_repeated_splits_add_their_spread_to_the_variance():
    result = DML(repeats=5)(draw())
    estimates, ses = figures(result.details), figures(result.details, "se")
    assert len(set(estimates)) == 5
    assert result.estimate == np.median(estimates)
    assert result.se**2 == pytest.approx(np.median(ses**2 + (estimates - result.estimate) ** 2))


def test_only_a_fitted_propensity_is_bounded_by_default():
    columns = draw(overlap="poor")
    g = Overlap("poor").propensity(Sample(columns))
    data = Sample(columns | {"g": g}, {"covariates": ["x1"]})
    assert AIPW(propensity=KnownPropensity("g"))(data).details.probabilities.values[1].min() < 0.01
    with pytest.warns(UserWarning, match="Poor overlap"):
        supplied = AIPW(propensity=Supplied("g"))(data)
    assert supplied.details.probabilities.values.min() == 0.025


def test_unbounded_weights_warn_of_poor_overlap_and_fail_at_probability_zero():
    columns = draw(overlap="poor")
    with pytest.warns(UserWarning, match="interval may be too short"):
        IPW()(columns)
    impossible = Sample(columns | {"g": 1 - columns["A"]})
    with pytest.raises(NotEstimable, match="own treatment has probability 0"):
        IPW(Supplied("g"))(impossible)


@pytest.mark.parametrize("kind", [GComputation, IPW])
def test_a_flexible_learner_gets_no_analytic_standard_error(kind):
    with pytest.warns(UserWarning, match="KNN has no valid analytic standard error"):
        assert kind(KNN(k=40), folds=2)(draw()).se is None
    with pytest.raises(UsageError, match="se=sandwich needs GLMs"):
        kind(KNN(k=40), se="sandwich")(draw())


def test_an_exactly_fitted_arm_gets_no_sandwich():
    with pytest.raises(NotEstimable, match="no more rows than coefficients"):
        GComputation()(draw(outcome="continuous") | {"A": np.arange(300) < 4})


@pytest.mark.parametrize("estimator", [AIPW(), DML(repeats=3)])
def test_few_clusters_give_students_interval(estimator):
    result = estimator(Sample(draw() | {"id": np.arange(300) % 10}, {"cluster": "id"}))
    assert result.upper - result.estimate == pytest.approx(2.262157 * result.se)


def test_a_fold_column_is_no_covariate():
    columns = draw() | {"fold": np.arange(300) % 3}
    named = Sample(columns, {"covariates": ["x1", "x2", "x3"]})
    for estimator in (DML(folds="fold"), AIPW(folds="fold", se="sandwich")):
        assert estimator(columns) == estimator(named)


@pytest.mark.parametrize("estimator", [GComputation(), DML(), TMLE(KNN(), KNN(), folds=2)])
def test_a_missing_value_is_named_by_its_row_in_the_whole_sample(estimator):
    columns = draw()
    with pytest.raises(UsageError, match=r"'x2' has a missing.*row 251 "):
        estimator(columns | {"x2": np.where(np.arange(300) == 250, np.nan, columns["x2"])})
    with pytest.raises(UsageError, match="'Y' must hold one number for each row"):
        estimator(columns | {"Y": np.ones((300, 2))})


def test_an_undefined_ratio_fails_alone():
    ate, ratio = AIPW(targets=["ate", "log_rr"])(draw(outcome="continuous"))
    assert ate.failure is None
    assert "log_rr needs an outcome in" in ratio.failure.reason


@pytest.mark.parametrize(
    ("change", "reason", "stage"),
    [
        (lambda c: {"A": 0 * c["A"]}, "treated arm is empty", "data"),
        (lambda c: {"Y": 0 * c["Y"]}, "outcome is constant", "data"),
        (lambda c: {"A": c["x2"] > 0}, "separation", "propensity"),
        (lambda c: {"Y": c["x3"] > 0}, "separation", "outcome"),
    ],
)
@pytest.mark.parametrize("estimator", [AIPW(), DML(), TMLE()])
def test_a_hopeless_sample_is_a_failure_with_its_stage(estimator, change, reason, stage):
    columns = draw()
    with pytest.raises(NotEstimable, match=reason) as failure:
        estimator(columns | change(columns))
    assert failure.value.stage == stage


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (AIPW, {"targets": ["ATE"]}, "Did you mean 'ate'"),
        (AIPW, {"targets": ["ate", "ate"]}, "each once"),
        (AIPW, {"outcome": "A + x1"}, "For a formula give GLM"),
        (AIPW, {"outcome": GLM}, "is the class GLM"),
        (AIPW, {"propensity": 1.5}, "strictly between 0 and 1"),
        (AIPW, {"propensity_bound": 0.5}, "below 0.5"),
        (AIPW, {"level": 95}, "level must be"),
        (AIPW, {"folds": 1}, "at least 2 folds"),
        (IPW, {"se": "robust"}, "Unknown se"),
        (DML, {"folds": None}, "folds must be a count"),
        (DML, {"folds": "fold", "repeats": 3}, "list their columns"),
        (TMLE, {"fluctuation": "single", "targets": "ey1"}, "only a difference"),
        (TMLE, {"outcome_range": [1, 0]}, "low < high"),
    ],
)
def test_a_bad_option_is_refused_at_once(kind, options, message):
    with pytest.raises(UsageError, match=message):
        kind(**options)
