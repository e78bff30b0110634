import numpy as np
import pandas as pd
import polars as pl
import pytest

from simstudy import NotEstimable, Sample, UsageError
from simstudy.core.sample import as_sample

COLUMNS = {
    "W": [0.5, 1.5, 2.5, 3.5],
    "site": ["b", "a", "c", "a"],
    "A": [0, 1, 0, 1],
    "Y": [1.0, 2.0, 3.0, 4.0],
    "w": [1, 1, 2, 4],
}


@pytest.mark.parametrize("container", [dict, pl.DataFrame, pd.DataFrame])
def test_any_table_gives_the_same_design_matrix(container):
    data = Sample(container(COLUMNS), {"weights": "w"})
    assert data.covariates == ("W", "site")
    assert data.matrix_names(data.covariates) == ["W", "site[b]", "site[c]"]
    assert data.matrix(data.covariates).tolist() == [
        [0.5, 1, 0],
        [1.5, 0, 0],
        [2.5, 0, 1],
        [3.5, 0, 0],
    ]
    assert data.weights.tolist() == [0.5, 0.5, 1, 2]


def test_nothing_that_a_sample_hands_out_can_be_written_to():
    own = np.arange(4.0)
    data = Sample(COLUMNS | {"Y": own}, hidden={"U": own})
    part = data.take(np.array([0, 1]))
    handed = [data["Y"], data.hidden["U"], data.treatment, data.weights, data.matrix(["W"])]
    for values in (*handed, part["Y"], part.hidden["U"], data.assign({"A": 1})["A"]):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 9
    assert own.flags.writeable


def test_a_subset_keeps_the_categories_and_a_new_one_is_refused():
    data = Sample(COLUMNS)
    assert data.take(np.array([1, 2])).matrix(["site"]).tolist() == [[0, 0], [0, 1]]
    with pytest.raises(UsageError, match="never saw: row 2 holds z"):
        Sample({"site": ["a", "z"]}).matrix(["site"], like=data)


def test_an_assigned_column_is_no_covariate_and_leaves_the_original():
    data = Sample(COLUMNS)
    changed = data.assign(
        {"A": 1, "extra": np.ones(4), "site": np.array(list("aabb"), dtype=object)}
    )
    assert changed.covariates == data.covariates
    assert (changed.treatment.sum(), data.treatment.sum()) == (4, 2)
    assert changed["site"].tolist() == list("aabb")


def test_a_derived_sample_does_not_depend_on_who_asked_first():
    def luck(*values):
        data = Sample(COLUMNS).bound(b"key")
        last = [data.assign({"A": value}) for value in values][-1]
        return last.stream().random(), last["A"].dtype

    assert luck(1, 1.0) == luck(1.0) == luck(np.float64(1), True, 1.0)


def test_a_resample_keeps_a_rows_copies_in_one_unit():
    rows = np.array([2, 2, 0, 3])
    assert Sample(COLUMNS).resample(rows).take(np.array([0, 1, 2])).units.tolist() == [2, 2, 0]
    again = Sample(COLUMNS, {"cluster": "site"}).resample(rows, np.arange(4))
    assert (again.clusters.tolist(), again.units.tolist()) == ([0, 1, 2, 3], [2, 2, 1, 0])


def test_streams_depend_on_the_sample_and_the_purpose_alone():
    one, same, other = (as_sample(COLUMNS, seed) for seed in (1, 1, 2))
    draws = [
        one.stream("x"),
        one.stream("y"),
        other.stream("x"),
        one.take(np.arange(3)).stream("x"),
    ]
    assert len({rng.random() for rng in draws}) == 4
    assert one.stream("x").random() == same.stream("x").random()
    assert as_sample(one, 7) is one


@pytest.mark.parametrize(
    ("changes", "read", "message"),
    [
        ({"Y": [1, None, 2, 3]}, "outcome", "'Y' has a missing.*row 2"),
        ({"Y": [1, 2, np.inf, 3]}, "outcome", "row 3 holds inf"),
        ({"Y": list("abcd")}, "outcome", "must hold numbers"),
        ({"Y": [1, 2]}, "outcome", "has shape"),
        ({"A": [0, 1, 1, 2]}, "treatment", "binary.*row 4 holds 2"),
        ({"w": [1, -1, 1, 1]}, "weights", "negative weight: row 2"),
        ({"site": ["a", "b", None, "a"]}, "clusters", "'site' has a missing value: row 3"),
    ],
)
def test_a_bad_value_is_named_with_its_row(changes, read, message):
    with pytest.raises(UsageError, match=message):
        getattr(Sample(COLUMNS | changes, {"weights": "w", "cluster": "site"}), read)


def test_other_mistakes_are_named():
    with pytest.raises(KeyError, match="Did you mean 'Y'"):
        Sample(COLUMNS)["y"]
    with pytest.raises(UsageError, match="Did you mean 'outcome'"):
        Sample(COLUMNS, {"outcomes": "Y"})
    with pytest.raises(UsageError, match="named columns"):
        Sample(np.zeros(3))
    with pytest.raises(NotEstimable, match="every weight is zero"):
        _ = Sample({"w": [0, 0]}, {"weights": "w"}).weights
