import resource
import shlex
import signal
from collections import Counter

import polars as pl
import pytest

import simstudy

FRAGILE = "+estimators.fragile={_target_:my_study.fragile}"


def test_a_result_depends_only_on_its_coordinates(study, undisturbed):
    study.run("workers=2", "dgp.mean=7,0.5,0", "n=50,20", "estimators.mean.ddof=1", FRAGILE)
    rows = study.rows().filter(pl.col("estimator") != "fragile", pl.col("dgp.mean") < 7)
    assert rows.sort("dgp.mean", "n", maintain_order=True).equals(undisturbed(10))

    study.edit("my_study.py", '    log("noisy")', '    print("hello")')
    assert "hello" in study.run("only=noisy", "out=alone")
    assert study.rows("alone").equals(undisturbed(10).filter(estimator="noisy"))

    study.run("seed=2", "out=other")
    assert not set(study.rows("other")["estimate"]) & set(undisturbed(1000)["estimate"])


def test_only_missing_work_is_done(study, undisturbed):
    study.run("only=mean")
    assert Counter(study.calls()) == {"mean": 40}
    assert "Reusing 40 stored results; computing 56" in study.run("replications=12")
    assert Counter(study.calls()) == {"mean": 8, "noisy": 48}
    study.run("n=20,30", "dgp.mean=0,1")
    assert Counter(study.calls()) == {"mean": 30, "noisy": 30}

    stored = {part: part.read_bytes() for part in study.parts()}
    study.run("replications=3")
    assert study.rows().equals(undisturbed(3))
    study.run("replications=12")
    assert study.rows().equals(undisturbed(12))
    assert not study.calls()
    assert stored == {part: part.read_bytes() for part in study.parts()}

    study.run("fresh=true", "only=noisy")
    assert Counter(study.calls()) == {"noisy": 40}
    assert study.rows().equals(undisturbed(10))


def test_nothing_stale_is_reused(study):
    study.write("helpers.py", "SHIFT = 0\n\ndef shift():\n    return SHIFT\n")
    study.edit("my_study.py", 'Estimate("mean", y.mean(), se=y', 'Estimate("mean", off(y), se=y')
    study.edit("my_study.py", "def noisy", "off = lambda y: y.mean() + shift()\n\ndef noisy")
    study.edit("my_study.py", "import numpy as np", "import numpy as np\nfrom helpers import shift")
    study.run()
    before = study.rows().filter(estimator="mean")["estimate"]
    study.calls()

    study.edit("helpers.py", "SHIFT = 0", "SHIFT = 5")
    study.command("report", "results/my_study")
    assert not study.calls()
    assert "Recomputing mean: helpers.SHIFT changed" in study.run()
    assert set(study.calls()) == {"mean"}
    assert (study.rows().filter(estimator="mean")["estimate"] == before + 5).all()

    study.edit("my_study.py", "noise / 100", "noise / 200")
    study.edit("my_study.py", "def sample_mean", "# A comment changes nothing.\ndef sample_mean")
    assert "Recomputing noisy: my_study.noisy changed" in study.run()
    assert set(study.calls()) == {"noisy"}
    assert "Recomputing mean, noisy: level changed" in study.run("level=0.9")


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_finished_work_survives_a_signal(study, undisturbed, sent):
    process = study.launch("replications=1000", "workers=2")
    study.wait_until(lambda: len(study.parts()) >= 3)
    process.send_signal(sent)
    output = process.communicate()[0]
    assert process.returncode == (-sent if sent == signal.SIGKILL else 128 + sent)
    assert "Traceback" not in output
    study.wait_until(lambda: not study.processes(), seconds=10)

    stored = simstudy.load(study.folder / "results/my_study").height
    assert stored > 2
    assert f"{stored:,} of 8,000 results" in study.command("status", "results/my_study")
    study.calls()
    study.run("replications=1000")
    assert len(study.calls()) == 8000 - stored
    assert study.rows().equals(undisturbed(1000))


def test_finished_work_survives_a_full_disk(study, undisturbed):
    study.run()

    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    (study.folder / "calls.log").unlink()
    (study.folder / "calls.log").symlink_to("/dev/null")
    output = study.run("replications=1000", code=1, preexec_fn=cramped)
    assert "disk is full" in output
    assert "Traceback" not in output
    assert study.rows().equals(undisturbed(10))
    assert not list(study.folder.rglob("*.tmp"))
    study.run("replications=1000")
    assert study.rows().equals(undisturbed(1000))


def test_a_failure_is_a_row_that_can_be_replayed(study, undisturbed):
    output = study.run(FRAGILE)
    rows = study.rows()
    failed = rows.filter(pl.col("status") != "ok")
    assert rows.height == 120
    assert rows.filter(pl.col("estimator") != "fragile").equals(undisturbed(10))
    assert set(failed.select("estimator", "status", "stage").rows()) == {
        ("fragile", "error", "estimate")
    }
    assert failed["truth"].equals(failed["dgp.mean"])
    assert f"{failed.height} x fragile" in study.command("status", "results/my_study")

    assert output.count("ZeroDivisionError") == 1
    message, command = output[output.index("ZeroDivisionError") :].splitlines()[:2]
    replayed = study.command(*shlex.split(command)[1:], code=1)
    assert message in replayed
    assert "in fragile" in replayed

    at = ["estimator=noisy", "n=50", "replication=7"]
    assert "Add dgp.mean" in study.command("replay", "results/my_study", *at, code=2)
    stored = rows.filter(pl.col("dgp.mean") == 0.5, estimator="noisy", n=50, replication=7)
    elsewhere = {"cwd": study.folder / "results"}
    replayed = study.command("replay", "my_study", *at, "dgp.mean=0.5", **elsewhere)
    assert repr(stored["estimate"].item()) in replayed


def test_an_estimator_that_always_fails_ends_the_run_with_an_error(study):
    output = study.run(FRAGILE, "dgp.mean=100", code=1)
    assert "'fragile' failed in every replication" in output
    assert study.rows().filter(status="error").height == 20


def test_every_reported_figure_has_its_error(study):
    elsewhere = study.folder / "elsewhere"
    elsewhere.mkdir()
    study.command("run", "../my_study.yaml", "report=true", "replications=50", cwd=elsewhere)
    summary = pl.read_csv(elsewhere / "results/my_study/summary.csv")
    figures = ["bias", "root_n_bias", "mean_z", "se_ratio", "coverage", "rmse", "failure_rate"]
    reported = summary.filter(pl.col("measure").is_in(figures))
    assert reported.height == 8 * len(figures)
    assert reported["mcse"].is_finite().all(ignore_nulls=False)
    assert (elsewhere / "results/my_study/report.html").stat().st_size


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('y = data["y"]', 'y = data["Y"]', "Unknown column 'Y'. Did you mean 'y'?"),
        ('Estimate("mean", y', 'Estimate("maen", y', "Unknown target 'maen'. Did you mean 'mean'?"),
        ('Estimate("mean", y.mean(), se=y', "(y.mean(), y", "must return an Estimate"),
    ],
)
def test_a_mistake_in_code_stops_the_run_at_once(study, old, new, words):
    study.edit("my_study.py", old, new)
    output = study.run("replications=100000000", code=2)
    assert words in output
    assert len(output.splitlines()) <= 3
    assert study.calls() == ["mean"]
    assert not (study.folder / "results").exists()
