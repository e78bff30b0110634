import numpy as np
import pytest

import simstudy
from simstudy import UsageError


def values(rows, key):
    return rows[key].unique(maintain_order=True).to_list()


def test_a_sweep_becomes_an_axis_and_any_override_replaces_one(run):
    grid = {"dgp.mean": [0, 5], "dgp.sd": [1, 2]}
    rows = run("dgp.mean=range(0,0.4,0.1)", "dgp.sd=3", "n=10,30", grid=grid)
    assert values(rows, "dgp.mean") == [0, 0.1, 0.2, 0.3]
    assert values(rows, "dgp.sd") == [3]
    assert values(rows, "n") == [10, 30]
    assert rows["truth"].equals(rows["dgp.mean"])


def test_listed_scenarios_are_crossed_with_the_grid(run):
    listed = [{"dgp.mean": 1, "n": 10}, {"dgp.mean": 2, "n": 40}]
    rows = run(scenarios=listed, grid={"dgp.sd": [1, 2]}, replications=1)
    assert rows.select("dgp.mean", "dgp.sd", "n").rows() == [
        *((1, 1, 10), (1, 2, 10), (2, 1, 40), (2, 2, 40))
    ]


def test_an_estimators_axis_keeps_the_samples(run):
    rows = run("estimators.mean.ddof=0,1")
    first, second = rows.partition_by("estimators.mean.ddof")
    assert first["estimate"].equals(second["estimate"])
    np.testing.assert_allclose(first["se"] / second["se"], (19 / 20) ** 0.5)


def test_common_random_shares_the_draws(run):
    for common, is_shared in (([], False), (["dgp.mean"], True)):
        first, second = run("dgp.mean=0,1", common_random=common).partition_by("dgp.mean")
        assert np.allclose(second["estimate"] - first["estimate"], 1) == is_shared


def test_equal_options_are_one_stream_however_they_are_spelt(run):
    assert run("dgp.sd=1", "dgp.mean=0", out="a").equals(run(out="b"))


def test_interpolations_resolve_after_the_grid(run):
    rows = run("dgp.mean=${params.shift}", params={"shift": 0}, grid={"params.shift": [1, 2]})
    assert values(rows, "truth") == [1, 2]


def test_a_key_that_a_nested_interpolation_reaches_can_be_overridden(run):
    dgp = {"dgp.mean": "${params.${params.case}.shift}"}
    rows = run("params.low.shift=3", params={"case": "low", "low": {"shift": 1}}, **dgp)
    assert values(rows, "truth") == [3]


def test_a_users_groups_compose_and_hide_built_in_namesakes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for group in ("dgp", "experiment"):
        (tmp_path / "configs" / group).mkdir(parents=True)
    law = "_target_: simstudy.dgps.trial.Trial\ntau: 0.125\n"
    (tmp_path / "configs/dgp/book.yaml").write_text(law)
    study = (
        "defaults: [{/dgp: book}, _self_]\nestimators: {d: difference}\nn: 50\nreplications: 2\n"
    )
    (tmp_path / "configs/experiment/book.yaml").write_text(f"# @package _global_\n{study}")
    keys = {"experiment": "book", "workers": 1, "report": False}
    assert simstudy.run(**keys)["truth"].to_list() == pytest.approx([0.125] * 2)
    rows = simstudy.run(overrides="dgp=book,trial", **keys)
    assert values(rows, "dgp") == ["book", "trial"]
    assert values(rows, "truth") == pytest.approx([0.125, 0.15])


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("replicatons=5", "Did you mean 'replications'"),
        ("dgp.meen=1", "Did you mean 'mean'"),
        ("estimators.mean.dof=0", "Did you mean 'ddof'"),
        ("dgp.meen=1,2", "'~grid.dgp.meen' removes it"),
        ("only=maen", "Did you mean 'mean'"),
        ("dgp=bok", "Did you mean 'book'"),
        ("seed=1,2", "takes one value"),
        ("level=95", "above 0 and below 1"),
        ("shard=4/4", "K from 0"),
        ("precision={coverge:0.01}", "Did you mean 'coverage'"),
        ("n=1e10", "1,000,000,000"),
        ("replications=1e12", "1,000,000,000"),
        ("dgp.mean=range(0,1e9)", "100,000"),
    ],
)
def test_mistakes_and_excesses_are_named(run, override, words):
    with pytest.raises(UsageError, match=words):
        run(override)
