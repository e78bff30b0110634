from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from simstudy import NotEstimable, Sample, UsageError
from simstudy.dgps.unidentified import Attrition, Encouragement, ImperfectInstrument
from simstudy.estimators.bounds import (
    BalkePearl,
    Bounds,
    InstrumentBounds,
    Lee,
    Manski,
    NevoRosen,
    imbens_manski,
)

CELLS = np.array(list(product((0, 1), repeat=3)))  # z, a, y
KNOWN = [
    (Encouragement(), Manski(), (-0.34, 0.66)),
    (Encouragement(), Manski(assumption="mts_mtr"), (0, 0.32)),
    (Encouragement(), BalkePearl(), (-0.04, 0.46)),
    (Encouragement(), InstrumentBounds(), (-0.04, 0.46)),
    (Encouragement(), Lee(assignment="Z", response="wage"), (1, 1.4)),
    (Attrition(), Lee(), (1, 1.4)),
    (Attrition(-0.2), Lee(), (0.6, 1)),
    (ImperfectInstrument(-1), NevoRosen(), (0.75, 1.1515)),
    (ImperfectInstrument(1), NevoRosen(), (-np.inf, 1.1667)),
]


def from_counts(counts):
    return dict(zip("ZAY", np.repeat(CELLS, counts, axis=0).T, strict=True))


def linear_programme(counts):
    """The extremes of the effect over the 16 response types, or None if none fit."""
    types = np.array(list(product((0, 1), repeat=4)))  # A(0), A(1), Y(0), Y(1)
    produces = [(types[:, z] == a) & (types[:, 2 + a] == y) for z, a, y in CELLS]
    shares = np.reshape(counts, (2, 4)) / np.reshape(counts, (2, 4)).sum(axis=1, keepdims=True)
    effect = types[:, 3] - types[:, 2]
    low, high = (linprog(sign * effect, A_eq=produces, b_eq=shares.ravel()) for sign in (1, -1))
    return (low.fun, -high.fun) if low.success else None


@pytest.mark.parametrize("seed", range(40))
def test_balke_pearl_solves_the_linear_programme(seed):
    counts = 1 + np.random.default_rng(seed).integers(0, 7, 8) ** 3
    expected, data = linear_programme(counts), from_counts(counts)
    if expected is None:
        with pytest.raises(NotEstimable, match="contradicts the instrument"):
            BalkePearl()(data)
        return
    sharp, looser = BalkePearl()(data).details, InstrumentBounds()(data).details
    assert sharp[:2] == pytest.approx(expected, abs=1e-9)
    assert looser.lower - 1e-12 <= sharp.lower <= sharp.upper <= looser.upper + 1e-12


@pytest.mark.parametrize(("law", "estimator", "ends"), KNOWN)
def test_finds_the_identified_set_with_honest_errors_and_covers(law, estimator, ends):
    rng, count = np.random.default_rng(5), 300
    results = [estimator(law.sample(2000, rng)) for _ in range(count)]
    found = np.array([result.details for result in results])
    for end in np.flatnonzero(np.isfinite(ends)):
        spread = found[:, end].std()
        assert found[:, end].mean() == pytest.approx(ends[end], abs=4 * spread / count**0.5)
        assert found[:, 2 + end].mean() == pytest.approx(spread, rel=4 / (2 * count) ** 0.5)
    truth = law.truth()[results[0].target]
    covered = np.mean([result.lower <= truth <= result.upper for result in results])
    assert covered > 0.95 - 3 * np.sqrt(0.95 * 0.05 / count)
    assert results[0].estimate is None


@pytest.mark.parametrize(("law", "estimator", "_"), KNOWN)
def test_weights_repeat_rows_and_copies_in_a_cluster_add_nothing(law, estimator, _):
    columns, counts = dict(law.sample(900, np.random.default_rng(1))), np.arange(900) % 3

    def repeated(times):
        return {k: np.repeat(v, times) for k, v in (columns | {"id": np.arange(900)}).items()}

    weighted = estimator(Sample(columns | {"w": counts}, {"weights": "w"})).details
    assert weighted[:2] == pytest.approx(estimator(repeated(counts)).details[:2])
    clustered = estimator(Sample(repeated(2), {"cluster": "id"})).details
    assert clustered == pytest.approx(estimator(columns).details, rel=5e-3)


@given(st.floats(0, 20), st.floats(0.5, 0.999))
def test_the_interval_has_its_level_at_an_end_of_the_set(width, level):
    from scipy.special import ndtr

    lower, upper = imbens_manski(Bounds(0, width, 1, 1), level)
    assert ndtr(upper) - ndtr(lower) == pytest.approx(level)


def test_a_negative_direction_mirrors_the_bounds():
    columns = dict(ImperfectInstrument(1).sample(500, np.random.default_rng(0)))
    result = NevoRosen(direction="negative")(columns | {"Y": -columns["Y"]})
    assert result.interval() == (-NevoRosen()(columns).upper, np.inf)


def test_bounds_scale_with_a_known_range():
    columns = dict(Encouragement().sample(500, np.random.default_rng(0)))
    for method in (Manski, InstrumentBounds):
        scaled = method(outcome_range=[5, 15])(columns | {"Y": 5 + 10 * columns["Y"]})
        assert scaled.interval() == pytest.approx(10 * np.array(method()(columns).interval()))


@pytest.mark.parametrize(
    ("estimator", "change", "error", "message"),
    [
        (Manski(), {"Y": np.arange(8.0)}, UsageError, "need outcome_range"),
        (Manski([0, 5]), {"Y": np.arange(8.0)}, UsageError, r"must lie in \[0, 5\]"),
        (Manski(assumption="mts_mtr"), {"Y": 1 - CELLS[:, 1]}, NotEstimable, "contradicts"),
        (BalkePearl(), {"Z": np.arange(8) // 2}, UsageError, "must be binary"),
        (BalkePearl(), {"Z": np.ones(8)}, NotEstimable, "two or more values"),
        (Lee(), {"Y": np.where(CELLS[:, 1], 1, np.nan)}, NotEstimable, "fewer than two"),
        (Lee("Z"), {"Y": np.full(8, np.nan)}, UsageError, "missing"),
        (NevoRosen("A"), {}, NotEstimable, "the treatment itself"),
    ],
)
def test_names_what_is_wrong(estimator, change, error, message):
    with pytest.raises(error, match=message):
        estimator(from_counts(1) | change)


@pytest.mark.parametrize("method", [Manski, InstrumentBounds])
def test_refuses_a_backward_range(method):
    with pytest.raises(UsageError, match="low < high"):
        method(outcome_range=[1, 0])
