"""What every built-in estimator, learner, DGP and experiment must do."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import simstudy
from simstudy import Estimate, NotEstimable, Sample, UsageError
from simstudy.study.config import files
from simstudy.study.config.overrides import Override
from simstudy.study.config.source import load_source
from simstudy.study.planning import plan_study

SUITED = {
    "heterogeneous": "causal_forest double_sample_forest propensity_forest knn_effect",
    "longitudinal": "ltmle",
    "encouragement": "manski balke_pearl instrument_bounds",
    "attrition": "lee",
    "imperfect_instrument": "nevo_rosen",
    "local_mean": "dnn_mean",
    "local_effect": "dnn_cate",
    "local_quantile": "dnn_quantile",
    "trial": "risk_difference risk_ratio poisson modified_poisson standardisation odds_ratio "
    "probit randomisation_test exact_difference fisher lin",
}
LAW_OF = {name: law for law, names in SUITED.items() for name in names.split()}
PAIRS = [
    *((LAW_OF.get(name, "overlap"), name, None) for name in files.options("estimator")),
    *(("book", "aipw", learner) for learner in files.options("learner")),
]


def keys_of(law, estimator, learner=None):
    keys = {"dgp": law, "estimators": {"e": estimator}, "n": 150, "replications": 3}
    if law == "trial":
        keys["dgp.tau"] = 0  # where every link's coefficient is known
    if learner:
        keys[f"estimators.e.{'propensity' if 'propensity' in learner else 'outcome'}"] = learner
    return keys


def built(keys):
    cell = plan_study(load_source(None, [Override(k, [v]) for k, v in keys.items()])).cells[0]
    prepare = getattr(cell.dgp, "prepare", None)
    law = prepare(cell.n, np.random.default_rng(0)) if prepare else cell.dgp
    return law, cell.arms[0].estimator


def draw(law, n, seed=1):
    drawn = law.sample(n, np.random.default_rng(seed))
    sample = drawn if isinstance(drawn, Sample) else Sample(drawn, getattr(law, "roles", None))
    return sample.bound(b"key", law)


def numbers(results):
    results = [results] if isinstance(results, Estimate) else results
    return [[r.estimate, r.se, *r.interval(), r.p_value] for r in results]


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair[2] or pair[1])
def test_an_estimator(pair, tmp_path):
    keys = keys_of(*pair)
    rows = simstudy.run(keys, out=tmp_path, workers=1, report=False)
    assert set(rows["status"]) == {"ok"}, rows["message"].drop_nulls()[0]
    assert rows.filter(pl.col("lower") > pl.col("upper")).is_empty()

    law, estimator = built(keys)
    data = draw(law, 150)
    first = numbers(estimator(data, np.random.default_rng(1)))
    np.testing.assert_equal(numbers(estimator(draw(law, 150), np.random.default_rng(1))), first)
    np.testing.assert_equal(dict(data), dict(draw(law, 150)))

    # Too small or degenerate a sample is a stated failure, or else has finite estimates.
    constant = {name: 0.0 for name in data if name[0] == "A"}, {"Y": 1.0}
    for sample in (*(draw(law, n) for n in (1, 2, 5)), *map(data.assign, constant)):
        try:
            results = estimator(sample, np.random.default_rng(1))
        except NotEstimable:
            continue
        for result in [results] if isinstance(results, Estimate) else results:
            assert result.failure or result.estimate is None or np.isfinite(result.estimate).all()


@pytest.mark.parametrize("name", files.options("dgp"))
def test_a_dgp(name, reference):
    keys = keys_of(name, "difference")
    if name == "plasmode":
        keys |= {"dgp.data": str(reference / "efficient/good.csv"), "dgp.covariates": ["x1", "x2"]}
    keys.pop("dgp.tau", None)
    law, n = built(keys)[0], 200_000
    np.testing.assert_equal(dict(draw(law, 50)), dict(draw(law, 50)))
    with pytest.raises(AssertionError):
        np.testing.assert_equal(dict(draw(law, 50)), dict(draw(law, 50, seed=2)))

    data = draw(law, n)
    truth = {**law.truth(), **data.truth}
    assert data.n_rows == n
    assert truth
    if "ate" in truth and hasattr(law, "propensity"):
        # Weighting by the true propensity uses neither the law's regression nor its quadrature.
        a, y, g = data.treatment, data.outcome, law.propensity(data)
        terms = (a / g - (1 - a) / (1 - g)) * (y - y.mean()) - truth["ate"]
        totals = terms if data.clusters is None else np.bincount(data.clusters, terms)
        assert abs(totals.mean()) < 4 * stats.sem(totals)


@pytest.mark.parametrize("name", files.options("experiment"))
def test_an_experiment(name, tmp_path):
    smaller = {"wager_athey": ["params.table=table1", "dgp.d=2"], "schools": ["n=1000"]}
    rows = simstudy.run(
        None, smaller.get(name, []), experiment=name, replications=2, out=tmp_path, workers=1,
        report=False,
    )  # fmt: skip
    assert "error" not in rows["status"], rows.filter(status="error")["message"][0]
    assert rows.filter(pl.col("estimate").is_not_null(), pl.col("truth").is_null()).is_empty()
    assert files.headline(files.option_file("experiment", name))


def test_every_built_in_refuses_a_mistyped_option():
    for law, estimator, _ in PAIRS:
        with pytest.raises(UsageError, match="Unknown option 'zzz'"):
            built(keys_of(law, estimator) | {"estimators.e.zzz": 1})
