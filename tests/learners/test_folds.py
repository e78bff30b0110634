import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import NotEstimable, Sample, UsageError
from simstudy.learners.folds import Folds, as_folds


def sample(n, key=b"key", **roles):
    rows = np.arange(n)
    return Sample({"A": rows % 3 == 0, "group": rows // 4}, roles).bound(key)


@given(st.integers(2, 7), st.integers(7, 60))
def test_folds_partition_the_rows_evenly_within_each_stratum(k, n):
    data = sample(n)
    masks = np.array(Folds(k, stratify="A").held_out(data))
    assert masks.shape == (k, n)
    assert (masks.sum(axis=0) == 1).all()
    for rows in (masks, masks & data["A"], masks & ~data["A"]):
        assert np.ptp(rows.sum(axis=1)) <= 1


def test_clusters_and_a_resamples_copies_stay_together():
    assert not np.ptp(Folds(3).of(sample(40, cluster="group")).reshape(-1, 4), axis=1).any()
    copies = sample(40).resample(np.repeat(np.arange(20), 2))
    assert not np.ptp(Folds(3).of(copies).reshape(-1, 2), axis=1).any()


def test_folds_depend_on_the_sample_and_the_repeat_alone():
    first = Folds(4).of(sample(40))
    for k in (4, 4.0, np.int64(4)):
        assert np.array_equal(as_folds(k).of(sample(40)), first)
    assert not np.array_equal(Folds(4, repeat=1).of(sample(40)), first)
    assert not np.array_equal(Folds(4).of(sample(40, b"other")), first)


def test_a_column_may_name_the_folds():
    assert as_folds("f").of(Sample({"f": ["y", "x", "y"]})).tolist() == [1, 0, 1]


@pytest.mark.parametrize("k", [1, 2.5, True, [5]])
def test_a_bad_count_is_refused(k):
    with pytest.raises(UsageError, match="at least 2 folds"):
        as_folds(k)


def test_too_few_units_are_not_estimable():
    with pytest.raises(NotEstimable, match="2 independent units cannot fill 5"):
        Folds().of(sample(8, cluster="group"))
