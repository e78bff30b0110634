import numpy as np
import pytest

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.sample import Roles, Sample
from simstudy.estimators.forest.averages import AVERAGES, Effects

BLOCKS = ("no_clusters", "clusters", "clusters_equalised")


def effects(rows, block="no_clusters", propensity=None, **options):
    data = Sample(rows, Roles("y", "w", cluster=None if block == "no_clusters" else "cluster"))
    e = data["w_hat"] if propensity is None else propensity
    return Effects.of(data, data["y_hat"], e, data["tau_oob"], "equalised" in block, **options)


@pytest.mark.parametrize("block", BLOCKS)
def test_averages_match_grf(grf, rows, block):
    found, expected = effects(rows, block), grf["deterministic"][block]
    assert found.scores() == pytest.approx(rows["dr_score"].to_numpy(), abs=1e-10)
    results = {target: found.average(target, se="grf") for target in AVERAGES}
    results["ate_subset_x1_positive"] = found.within(rows["x1"] > 0).average()
    for name, result in results.items():
        pair = {"estimate": result.estimate, "se": result.se}
        assert pair == pytest.approx(expected[name], abs=1e-10), name


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("se", ["hc3", "hc1"])
def test_regressions_match_grf(grf, rows, block, se):
    found = effects(rows, block)
    covariates = {name: rows[name].to_numpy() for name in ("x1", "x3")}
    results = {"calibration": found.calibration(se), "blp_x1_x3": found.projection(covariates, se)}
    for name, result in results.items():
        expected = grf["deterministic"][block][f"{name}_{se}"]
        assert result.estimate == pytest.approx(expected["coef"], abs=1e-10)
        assert result.se == pytest.approx(expected["se"], abs=1e-10)
        assert result.p_value == pytest.approx(expected["p"], rel=1e-8, abs=0)


def test_copying_each_row_within_its_cluster_leaves_the_standard_errors(rows):
    once, twice = effects(rows, "clusters"), effects(rows.vstack(rows), "clusters")
    for target in ("ate", "att", "atc"):
        assert twice.average(target).se == pytest.approx(once.average(target).se)


def test_subsets(rows):
    found, mask = effects(rows, "clusters"), (rows["x1"] > 0).to_numpy()
    assert found.within(np.flatnonzero(mask)).average() == found.within(mask).average()
    for bad in (mask[:10], [400], [-1], mask.astype(int), [0.5]):
        with pytest.raises(UsageError, match="subset"):
            found.within(bad)
    with pytest.raises(NotEstimable, match="empty"):
        found.within(mask & ~mask)
    for target in AVERAGES:
        with pytest.raises(NotEstimable, match="independent unit"):
            found.within(rows["cluster"] == 1).average(target)


def test_extreme_propensities(rows):
    e = rows["w_hat"].to_numpy().copy()
    e[rows["w"].arg_max()] = 0
    with pytest.warns(UserWarning, match="Poor overlap"), pytest.raises(NotEstimable):
        effects(rows, propensity=e).average()
    assert np.isfinite(effects(rows, propensity=e, propensity_bound=0.05).average().se)
    assert np.isfinite(effects(rows, propensity=e).average("overlap").se)


def test_a_redundant_or_lonely_term_is_refused(rows):
    x = rows["x1"].to_numpy()
    with pytest.raises(NotEstimable, match="'twice' is a linear combination"):
        effects(rows).projection({"x": x, "twice": 2 * x + 1})
    for block in BLOCKS[:2]:
        with pytest.raises(NotEstimable, match="HC3 is undefined"):
            effects(rows, block).projection({"first": 1.0 * (np.arange(400) == 0)})
