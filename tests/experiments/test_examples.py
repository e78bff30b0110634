"""Each example study runs as written, and shows what theory says that it should."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats
from scipy.special import expit

import simstudy

EXAMPLES = Path(__file__).parents[2] / "experiments" / "examples"


@pytest.fixture
def run(tmp_path):
    def rows(name, *overrides):
        path = EXAMPLES / f"{name}.yaml"
        found = simstudy.run(path, overrides, out=tmp_path, workers=1, report=False)
        assert set(found["status"]) == {"ok"}
        return found

    return rows


def measure(rows, name, estimator, **grid):
    """A measure's value and Monte Carlo SE, where grid keys are named by their last part."""
    summary = simstudy.summarize(rows).rename(lambda key: key.rpartition(".")[2])
    return summary.filter(measure=name, estimator=estimator, **grid).select("value", "mcse").row(0)


def agrees(found, expected):
    return abs(found[0] - expected) < 3.5 * found[1]


def test_welchs_test_keeps_its_size_where_students_does_not(run):
    rows = run("welch", "n=40", "replications=400", "dgp.params.sd=1,2")
    assert rows["estimate"].null_count() == len(rows)
    assert agrees(measure(rows, "rejection_rate", "student", shift=0, sd=1), 0.05)
    assert agrees(measure(rows, "rejection_rate", "welch", shift=0, sd=2), 0.05)
    assert measure(rows, "rejection_rate", "student", shift=0, sd=2)[0] > 0.1
    power = stats.nct.sf(stats.t.ppf(0.975, 38), 38, np.sqrt(10 * 30 / 40))
    assert agrees(measure(rows, "rejection_rate", "student", shift=1, sd=1), power)


def test_imputation_removes_the_bias_of_missingness_at_random(run):
    rows = run("imputation", "replications=300")
    bias = 2 * integrate.quad(lambda x: x * expit(-x) * stats.norm.pdf(x), -9, 9)[0]
    assert agrees(measure(rows, "bias", "complete_cases", mechanism="mcar"), 0)
    assert agrees(measure(rows, "bias", "complete_cases", mechanism="mar"), bias)
    assert agrees(measure(rows, "coverage", "multiple_imputation", mechanism="mar"), 0.95)
    assert measure(rows, "coverage", "single_imputation", mechanism="mar")[0] < 0.85
    assert measure(rows, "bias", "multiple_imputation", mechanism="mnar")[0] < -0.2
    single = rows.filter(estimator="single_imputation")
    wide = single.pivot("dgp.params.mechanism", index="replication", values="estimate")
    assert np.corrcoef(wide["mcar"], wide["mar"])[0, 1] > 0.5  # the mechanisms are paired


def test_one_fit_of_a_cluster_trial_gives_three_t_intervals(run):
    rows = run("cluster_trial", "n=16", "replications=500", "dgp.icc=0.1")
    assert rows["estimator"][:3].to_list() == ["ols.classical", "ols.sandwich", "ols.jackknife"]
    jackknife = rows.filter(estimator="ols.jackknife")
    ratios = (jackknife["upper"] - jackknife["estimate"]) / jackknife["se"]
    assert ratios.to_numpy() == pytest.approx(stats.t.ppf(0.975, 14))
    assert agrees(measure(rows, "coverage", "ols.jackknife"), 0.95)
    assert measure(rows, "coverage", "ols.classical")[0] < 0.8


def test_a_refitted_lasso_nears_the_oracles_prediction_error(run):
    rows = run("lasso", "n=50,200", "replications=60")
    errors = rows.group_by("n", "estimator").agg(pl.col("prediction_error").mean())
    error = {(n, name): value for n, name, value in errors.rows()}
    assert error[200, "refitted"] < error[200, "lasso"] < error[50, "lasso"]
    # With the true support, the error is a chi-square on 5 degrees of freedom over n.
    exact = rows.filter(n=200, estimator="refitted", false_selections=0)["prediction_error"]
    assert len(exact) > 10  # shrinkage inflates the residuals, so about 38% select nothing false
    assert agrees((200 * exact.mean(), np.sqrt(10 / len(exact))), 5)
    assert measure(rows, "bias", "lasso", n=200)[0] < -0.1
