"""The experiments against long runs of independent implementations."""

import math

import polars as pl
import pytest

import simstudy


@pytest.fixture
def summary_of(tmp_path):
    def summary(experiment, replications, *overrides):
        keys = {"replications": replications, "out": tmp_path, "workers": 1, "report": False}
        return simstudy.summarize(simstudy.run(None, overrides, experiment=experiment, **keys))

    return summary


def check(summary, their_count, estimator, **expected):
    """Within 3.5 standard errors of the difference, and their rounding."""
    own = summary.filter(estimator=estimator)
    count = own.filter(measure="n_attempted")["value"].item()
    for measure, theirs in expected.items():
        value, mcse = own.filter(measure=measure).select("value", "mcse").row(0)
        margin = 3.5 * mcse * math.sqrt(1 + count / their_count) + 0.0005
        assert abs(value - theirs) < margin, (estimator, measure, value)


def test_likelihood_intervals_use_every_fit_on_the_boundary(summary_of):
    summary = summary_of("risk_difference_boundary", 600, "dgp.tau=0.1")
    check(summary, 2000, "wald", failure_rate=0.557, bias=-0.023, coverage=0.946)
    for name, coverage in {"score": 0.959, "gradient": 0.951, "lr": 0.942}.items():
        check(summary, 2000, name, failure_rate=0, empirical_se=0.080, coverage=coverage)
    check(summary, 2000, "lr", bias=-0.006, boundary=0.557, rejection_rate=0.228)


def test_the_tests_of_an_interior_risk_difference(summary_of):
    summary = summary_of("risk_difference", 600, "dgp.tau=0.15")
    for name in ("wald", "score", "gradient", "lr"):
        check(summary, 2000, name, bias=0.002, empirical_se=0.068, coverage=0.952)
    check(summary, 2000, "lr", rejection_rate=0.603)


@pytest.mark.parametrize(
    ("design", "plain", "two_scale"),
    [
        ("dgp1_linear", (0.002, 0.191, 0.192, 0.942), (0.003, 0.259, 0.261, 0.940)),
        ("dgp2_nonlinear", (-0.020, 0.200, 0.198, 0.940), (0.001, 0.271, 0.269, 0.939)),
        ("dgp3_sparse_overlap", (-0.022, 0.192, 0.192, 0.943), (-0.002, 0.260, 0.261, 0.941)),
        ("dgp4_clustered", (-0.001, 0.197, 0.198, 0.947), (-0.001, 0.268, 0.269, 0.943)),
        ("dgp5_correlated", (-0.069, 0.207, 0.203, 0.927), (-0.013, 0.280, 0.276, 0.941)),
        ("dgp6_nuisance_efficiency", (-0.017, 0.193, 0.194, 0.939), (0.000, 0.262, 0.263, 0.939)),
    ],
)
def test_nearest_neighbours_in_six_designs(summary_of, design, plain, two_scale):
    summary = summary_of("dnn_cate", 3000, f"dgp.design={design}")
    for name, row in (("dnn", plain), ("two_scale", two_scale)):
        measures = dict(zip(("bias", "empirical_se", "mean_se", "coverage"), row, strict=True))
        check(summary, 10_000, name, **measures)


def test_efficient_estimators_under_poor_overlap(summary_of):
    summary = summary_of("overlap", 1000, "dgp.overlap=poor", "only=aipw,tmle,tmle_single")
    table = {
        "ate": {"aipw": (0.932, 0.116), "tmle": (0.928, 0.120), "tmle_single": (0.899, 0.125)},
        "att": {"aipw": (0.931, 0.152), "tmle": (0.900, 0.158), "tmle_single": (0.838, 0.172)},
    }
    for target, rows in table.items():
        for name, (coverage, spread) in rows.items():
            own = summary.filter(pl.col("target") == target)
            check(own, 2000, name, coverage=coverage, empirical_se=spread)
