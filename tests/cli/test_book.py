import pytest


@pytest.mark.parametrize(("n", "replications"), [(1000, 600), (100_000, 12)])
def test_rows_are_the_same_bits_however_they_are_computed(study, n, replications):
    book = ("run", "experiment=book", f"n={n}", f"replications={replications}", "report=false")
    study.command(*book, "workers=1", "out=one", env={"OPENBLAS_NUM_THREADS": "2"})
    expected = study.rows("one")
    assert expected.height == 9 * replications
    assert set(expected["status"]) == {"ok"}

    process = study.start(*book, "workers=2", "out=two")
    study.wait_until(lambda: study.parts("two"))
    process.kill()
    process.communicate()
    study.command(*book, "workers=2", "out=two")
    assert study.rows("two").equals(expected)

    study.command(*book, "only=e_targeted", "out=only")
    assert study.rows("only").equals(expected.filter(estimator="e_targeted"))
    replayed = study.command("replay", "one", "estimator=d_one_step", "replication=3")
    assert repr(expected.filter(estimator="d_one_step", replication=3)["se"].item()) in replayed
