import numpy as np
import pytest

from simstudy.core.errors import UsageError
from simstudy.dgps.heterogeneous import DESIGNS, Heterogeneous
from simstudy.dgps.schools import Schools


@pytest.mark.parametrize("law", [*(Heterogeneous(design, 2) for design in DESIGNS), Schools(2)])
def test_truths_and_nuisances_agree_with_a_large_sample(law):
    data = law.sample(200_000, np.random.default_rng(0))
    effect, a, e = data.hidden["Y1"] - data.hidden["Y0"], data["A"], law.propensity(data)
    for target, weights in {"ate": None, "att": a, "atc": 1 - a, "overlap": (a - e) ** 2}.items():
        mean = np.average(effect, weights=weights)
        assert mean == pytest.approx(law.truth()[target], abs=0.015 * effect.std() + 1e-12)
    terms = np.column_stack([np.ones(len(a)), data.matrix(data.covariates)])
    for residual in (a - e, data["Y"] - law.outcome_regression(data)):
        products = terms * residual[:, None]
        assert np.abs(products.mean(axis=0) / products.std(axis=0)).max() < 0.012


def test_effects_at_listed_points():
    assert Heterogeneous("smooth", 2, [1 / 3, 1 / 3]).truth()["cate"] == pytest.approx([2.25])
    assert Heterogeneous("spike", 2, [[0.5, 0.5]]).truth()["cate"] == pytest.approx([1])
    with pytest.raises(UsageError, match="needs 3 coordinates"):
        Heterogeneous(d=3, points=[[0.5, 0.5]])


@pytest.mark.parametrize("points", ["drawn", "fixed", "line"])
def test_only_drawn_points_change_between_samples(points):
    law = Heterogeneous(points=points)
    first, second = (law.sample(5, np.random.default_rng(seed)) for seed in (0, 1))
    at = first.context["points"]
    assert np.array_equal(at["X1"], second.context["points"]["X1"]) == (points != "drawn")
    assert (law.truth() | first.truth)["cate"] == pytest.approx(law.effect(at["X1"], at["X2"]))


def test_rescaling_gives_unit_spread():
    law, x = Heterogeneous("both", rescale=True), np.random.default_rng(0).random((2, 100_000))
    assert [law.effect(*x).std(), law.baseline(x[0]).std()] == pytest.approx([1, 1], abs=0.01)


@pytest.mark.parametrize("n", [1, 49, 1000])
def test_schools_hold_n_students(n):
    data = Schools().sample(n, np.random.default_rng(0))
    assert (data.n_rows, data.clusters.max() + 1) == (n, max(1, round(n / 50)))
