import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simstudy import UsageError, summarize
from simstudy.analysis import compare
from simstudy.analysis.measures.catalogue import WITHOUT_MCSE
from simstudy.analysis.measures.exact import binomial_p_value, clopper_pearson, holm
from simstudy.study.reporting import report_file

Z = stats.norm.ppf(0.975)


def plain_measures(t, s, truth, n):
    """Morris, White and Crowther's formulas, one at a time."""
    r, e, spread, model = len(t), t - truth, t.std(ddof=1), np.sqrt(np.mean(s**2))

    def mean(terms):
        return terms.mean(), terms.std(ddof=1) / r**0.5

    def share(hits):
        return hits.mean(), np.sqrt(hits.mean() * (1 - hits.mean()) / r)

    ratio_error = np.sqrt(np.var(s**2, ddof=1) / (4 * r * model**4) + 1 / (2 * (r - 1)))
    mse = mean(e**2)
    return {
        "bias": mean(e),
        "relative_bias": mean(e / truth),
        "root_n_bias": mean(n**0.5 * e),
        "mean_z": mean(e / s),
        "mse": mse,
        "rmse": (mse[0] ** 0.5, mse[1] / (2 * mse[0] ** 0.5)),
        "empirical_se": (spread, spread / np.sqrt(2 * (r - 1))),
        "model_se": (model, np.sqrt(np.var(s**2, ddof=1) / (4 * r * model**2))),
        "se_ratio": (model / spread, model / spread * ratio_error),
        "coverage": share(abs(e) <= Z * s),
        "bias_eliminated_coverage": share(abs(t - t.mean()) <= Z * s),
        "rejection_rate": share(abs(t) >= Z * s),
        "width": mean(2 * Z * s),
    }


def test_measures_match_their_definitions_in_any_row_order(make_rows, figure_of):
    rows = make_rows(3, 2, sizes=(4, 100))
    summary = summarize(rows.sample(fraction=1, shuffle=True, seed=1))
    for (b, n, name), cell in rows.group_by("dgp.b", "n", "estimator"):
        own = summary.filter(pl.col("dgp.b") == b, n=n, estimator=name)
        expected = plain_measures(cell["estimate"].to_numpy(), cell["se"].to_numpy(), 1.0, n)
        for measure, pair in expected.items():
            assert figure_of(own, measure) == pytest.approx(pair, abs=1e-12), measure
    needing = summary.filter(~pl.col("measure").is_in(WITHOUT_MCSE))
    assert needing["mcse"].is_finite().all(ignore_nulls=False)


def test_another_programs_file_gives_rsimsums_published_values(public_data, tmp_path, figure_of):
    case = json.loads(public_data("measures/expected.json").read_text())
    columns = {"estimate": "b", "se": "se", "estimator": "method", "replication": "dataset"}
    report_file(public_data("measures/MIsim.csv"), columns=columns, truth=0.5, out=tmp_path)
    summary = pl.read_csv(tmp_path / "summary.csv")
    for row in case["expected"]:
        value, mcse = figure_of(summary, row["measure"], estimator=row["method"])
        assert value == pytest.approx(row["value"], abs=1e-6), row
        assert row["mcse"] is None or mcse == pytest.approx(row["mcse"], abs=1e-6), row


@pytest.mark.parametrize("law", ["normal", "exponential"])
def test_stated_errors_match_the_spread_of_many_independent_studies(law):
    studies, replications, n = 500, 1000, 25
    rng = np.random.default_rng(1)
    size = studies * replications
    curve = rng.normal(size=size) if law == "normal" else rng.exponential(size=size) - 1
    study = {"study": np.arange(size) // replications, "n": n, "replication": np.arange(size)}
    first = study | {
        "estimator": "first",
        "truth": 1.0,
        "estimate": 1 + (curve + 0.05 + 0.2 * rng.normal(size=size)) / n**0.5,
        "se": np.sqrt(rng.chisquare(n, size)) / n,
        "true_influence_mean": curve / n**0.5,
        "true_influence_square": rng.chisquare(n, size) / n,
    }
    second = first | {
        "estimator": "second",
        "estimate": first["estimate"] + rng.normal(0, 0.1, size),
    }
    summary = summarize(pl.concat(map(pl.DataFrame, (first, second))))
    ratios = (
        summary.filter(pl.col("mcse") > 0, estimator="second")
        .group_by("measure")
        .agg((pl.col("mcse") ** 2).mean().sqrt() / pl.col("value").std(), pl.len())
        .filter(pl.col("len") == studies)
    )
    assert {"bias_sharpened", "se_ratio", "iqr", "relative_precision_pct"} < set(ratios["measure"])
    # The spread of 500 studies is itself good to 3%. The kurtosis's error rests on eighth moments.
    off = ratios.filter(~pl.col("mcse").is_between(0.87, 1.13), pl.col("measure") != "kurtosis")
    assert off.is_empty(), off


def test_the_exact_test_and_interval_of_coverage(figure_of):
    estimate = np.where(np.arange(1000) < 943, 0.0, 5.0)
    summary = summarize({"truth": np.zeros(1000), "estimate": estimate, "se": np.ones(1000)})
    found = [figure_of(summary, f"coverage_{end}")[0] for end in ("p_value", "lower", "upper")]
    assert found == pytest.approx([0.309190, 0.926777, 0.956546], abs=1e-6)


@given(st.integers(1, 3000), st.floats(0, 1), st.sampled_from([0.05, 0.5, 0.9, 0.95]))
def test_binomial_inference_is_scipys(trials, share, nominal):
    count = round(share * trials)
    expected = stats.binomtest(count, trials, nominal)
    assert binomial_p_value(count, trials, nominal) == pytest.approx(expected.pvalue, abs=1e-10)
    assert clopper_pearson(count, trials) == pytest.approx(expected.proportion_ci(), abs=1e-9)


def test_holms_adjustment():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.5]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.5])


def test_failures_are_counted_left_out_and_bound_the_coverage(make_rows, figure_of):
    rows, r = make_rows(), pl.col("replication")
    is_second = pl.col("estimator") == "e1"
    damaged = rows.with_columns(
        status=pl.when(is_second & (r < 10)).then(pl.lit("error")).otherwise(pl.lit("ok")),
        estimate=pl.when(is_second & r.is_between(10, 14)).then(np.nan).otherwise("estimate"),
        se=pl.when(is_second & r.is_between(15, 19)).then(-1.0).otherwise("se"),
    )
    summary, clean = summarize(damaged), summarize(rows.filter(r >= 20))
    assert figure_of(summary, "failure_rate", estimator="e0") == (0, 0)
    own = summary.filter(estimator="e1")
    assert figure_of(own, "failure_rate") == pytest.approx((0.1, (0.09 / 200) ** 0.5))
    assert figure_of(own, "bias") == pytest.approx(figure_of(clean, "bias", estimator="e1"))
    covered = 180 * figure_of(own, "coverage")[0]
    assert figure_of(own, "coverage_worst_case")[0] == pytest.approx(covered / 200)
    assert figure_of(own, "coverage_best_case")[0] == pytest.approx((covered + 20) / 200)
    common = figure_of(summarize(damaged, common=True), "mse", estimator="e0")
    assert common == pytest.approx(figure_of(clean, "mse", estimator="e0"))


def test_an_interval_without_a_standard_error_is_no_failure(make_rows, figure_of):
    estimate, early = pl.col("estimate"), pl.col("replication") < 150
    whole = make_rows(1).with_columns(lower=estimate - 0.2, upper=estimate + 0.2)
    partly = whole.with_columns(se=pl.when(early).then("se"))
    summary = summarize(partly)
    assert (figure_of(summary, "n_failed")[0], figure_of(summary, "n_without_se")[0]) == (0, 50)
    for rows, measures in ((whole, "bias coverage"), (whole.filter(early), "se_ratio mean_z")):
        for name in measures.split():
            assert figure_of(summary, name) == pytest.approx(figure_of(summarize(rows), name))
    assert figure_of(summarize(partly.drop("lower", "upper")), "n_failed")[0] == 50


def test_comparisons_join_on_the_replication(make_rows):
    rows = make_rows().filter((pl.col("estimator") == "e0") | (pl.col("replication") % 7 > 0))
    wide = rows.pivot("estimator", index="replication", values="estimate").drop_nulls()
    change = ((wide["e1"] - 1) ** 2 - (wide["e0"] - 1) ** 2).to_numpy()
    found = compare(rows.sample(fraction=1, shuffle=True, seed=1), "e0").filter(measure="mse")
    expected = change.mean(), stats.sem(change), len(change), stats.ttest_1samp(change, 0).pvalue
    assert found.select("value", "mcse", "n_pairs", "p_value").row(0) == pytest.approx(expected)


def test_a_groups_errors_are_taken_across_replications(figure_of):
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(50, 1)) + 0.1 * rng.normal(size=(50, 4))
    rows = {
        "replication": np.repeat(range(50), 4),
        "target": [f"cate[{k}]" for k in range(4)] * 50,
        **{"truth": np.zeros(200), "estimate": errors.ravel(), "se": np.ones(200)},
    }
    summary = summarize(rows).filter(target="cate")
    for measure, terms in {"mse": errors**2, "coverage": abs(errors) <= Z}.items():
        means = terms.mean(axis=1)
        assert figure_of(summary, measure) == pytest.approx((means.mean(), stats.sem(means)))


def test_a_simulated_truths_error_joins_that_of_the_bias(make_rows, figure_of):
    rows = make_rows(1)
    plain = figure_of(summarize(rows), "bias")[1]
    joined = figure_of(summarize(rows.with_columns(truth_mcse=0.01)), "bias")[1]
    assert joined == pytest.approx(np.hypot(plain, 0.01))


def test_one_replication_has_no_spread(make_rows, figure_of):
    summary = summarize(make_rows(1, replications=1))
    assert figure_of(summary, "empirical_se") == (None, None)
    assert figure_of(summary, "bias")[1] is None


def test_a_replication_given_twice_is_refused(make_rows):
    with pytest.raises(UsageError, match="eplication"):
        summarize(pl.concat([make_rows(), make_rows()]))
