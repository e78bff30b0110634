import polars as pl

from simstudy import summarize

ASKED = {"precision": {"coverage": 0.01, "bias": 0.005}, "replications": 50, "n": [10, 400]}


def test_each_cell_runs_until_its_errors_are_met(run):
    summary = summarize(run(**ASKED))
    for measure, most in ASKED["precision"].items():
        assert summary.filter(measure=measure)["mcse"].max() <= most
    small, large = summary.filter(measure="n_attempted")["value"]
    assert 3500 < small < 5000  # 0.1 / 0.005^2 is 4000
    assert 300 < large < 900  # 0.95 * 0.05 / 0.01^2 is 475


def test_the_outcome_does_not_depend_on_what_was_stored_before(run):
    expected = run(**ASKED, out="direct")
    for earlier in (77, 6000):
        run(n=[10, 400], replications=earlier, out="resumed")
        assert run(**ASKED, out="resumed").equals(expected)


def test_the_floor_and_the_cap(run, capsys):
    rows = run(precision={"bias": 0.01}, replications=60, max_replications=200, n=[10, 10_000])
    counts = rows.group_by("n", maintain_order=True).agg(pl.len())
    assert counts.rows() == [(10, 200), (10_000, 60)]
    assert "reached max_replications" in "".join(capsys.readouterr())
