import numpy as np
import pytest

from simstudy import Sample
from simstudy.dgps.diagnostics import known_columns
from simstudy.dgps.overlap import Overlap
from simstudy.estimators.aipw import AIPW
from simstudy.estimators.bootstrap import Bootstrap
from simstudy.estimators.difference import DifferenceInMeans
from simstudy.estimators.dml import DML
from simstudy.estimators.error_split import error_split
from simstudy.estimators.gcomp import GComputation
from simstudy.estimators.ipw import IPW
from simstudy.estimators.targets import POPULATIONS
from simstudy.estimators.tmle import TMLE
from simstudy.learners.glm import GLM
from simstudy.learners.oracle import Oracle

LAW = Overlap(outcome="binary")
WRONG_Q, WRONG_G = GLM("x3"), GLM("x2")


def draw(seed=0, n=400, law=LAW):
    return law.sample(n, np.random.default_rng(seed)).bound(str(seed).encode(), law)


@pytest.mark.parametrize("kind", [GComputation, IPW, AIPW, DML, TMLE])
def test_terms_sum_to_the_error_and_begin_with_the_true_curve(kind):
    data, truth = draw(), LAW.truth()
    known = known_columns(data, truth)
    share = {"att": data["A"].mean() / 0.5, "atc": (1 - data["A"].mean()) / 0.5}
    for result in kind(targets=list(POPULATIONS))(data):
        terms = error_split(result, data, LAW)
        assert sum(terms.values()) == pytest.approx(result.estimate - truth[result.target])
        efficient = terms["error_efficient"] * share.get(result.target, 1)
        assert efficient == pytest.approx(known[result.target]["true_influence_mean"])
        assert (abs(terms["error_plug_in"]) < 1e-8) == (kind is not GComputation)


def test_the_plug_in_bias_is_what_the_one_step_removes():
    data = draw()
    plug_in, one_step = GComputation(WRONG_Q)(data), AIPW(WRONG_Q, propensity_bound=0)(data)
    removed = {"error_plug_in": plug_in.estimate - one_step.estimate}
    expected = error_split(one_step, data, LAW) | removed
    assert error_split(plug_in, data, LAW, propensity=GLM()) == pytest.approx(expected)


@pytest.mark.parametrize("learners", [(Oracle(), WRONG_G), (WRONG_Q, Oracle())])
def test_one_true_nuisance_leaves_no_remainder(learners):
    data = draw()
    for result in AIPW(*learners, targets=["ate", "att", "atc"])(data):
        assert error_split(result, data, LAW)["error_remainder"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("kind", [AIPW, DML, TMLE])
def test_two_wrong_nuisances_put_the_lasting_bias_in_the_remainder(kind):
    law = Overlap()
    data = draw(n=40_000, law=law)
    for result in kind(WRONG_Q, WRONG_G, targets=["ate", "att", "atc"])(data):
        terms = error_split(result, data, law, points=40_000)
        assert terms["error_remainder"] > 0.5
        assert abs(terms["error_empirical_process"]) < 0.05


def test_a_bootstrap_is_split_as_the_estimator_inside_it():
    data = draw()
    expected = error_split(TMLE()(data), data, LAW)
    assert error_split(Bootstrap(TMLE(), 5)(data), data, LAW) == expected


def test_there_is_no_split_without_nuisances_or_without_the_law():
    data = draw()
    assert error_split(DifferenceInMeans()(data), data, LAW) is None
    real = Sample(dict(data))
    assert error_split(AIPW()(real), real, None) is None
