import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest

import simstudy
from simstudy import Estimate, NotEstimable, Sample

SCRIPT = """
import os, sys
import simstudy

class Coin:
    def sample(self, n, rng):
        return {"y": rng.random(n) < 0.3}
    def truth(self):
        return {"p": 0.3}

prior = float(sys.argv[2])

def shrunk(data, rng):
    estimate = (data["y"].sum() + prior) / (len(data["y"]) + 2 * prior)
    return simstudy.Estimate("p", estimate, extras={"process": os.getpid()})

rows = simstudy.run(
    dgp=Coin(), estimators={"shrunk": shrunk}, n=30, replications=200,
    workers=int(sys.argv[1]), out=sys.argv[3], report=False,
)
print("here" if set(rows["process"]) == {os.getpid()} else "in workers")
"""


def test_a_scripts_objects_run_on_workers_and_follow_its_values(tmp_path):
    def script(*arguments):
        command = [sys.executable, "-c", SCRIPT, *arguments]
        output = subprocess.check_output(command, cwd=tmp_path, text=True)
        return output, simstudy.load(tmp_path / arguments[-1])["estimate"]

    (here, alone), (there, shared) = script("1", "1", "a"), script("2", "1", "b")
    assert here.endswith("here\n")
    assert there.endswith("in workers\n")
    assert alone.equals(shared)
    assert "computing 0" in script("2", "1", "b")[0]
    output, changed = script("2", "2", "b")
    assert "prior changed" in output
    assert not changed.equals(shared)


def write(data, rng):
    data["y"][:] = 0


def warn(data, rng):
    warnings.warn("look out", stacklevel=1)
    return Estimate("mean", 0.0)


def refuse(data, rng):
    raise NotEstimable("no")


def meddle(data, rng):
    np.random.seed(0)
    np.seterr(all="raise")
    warnings.simplefilter("error")
    return Estimate("mean", 0.0)


def legacy(data, rng):
    return Estimate("mean", data["y"].mean() + np.random.normal() + 1 / np.exp(np.float64(800)))


@pytest.mark.filterwarnings("ignore:Estimator 'other' failed")
@pytest.mark.parametrize(
    ("other", "status", "words"),
    [
        (write, "error", "read-only"),
        (warn, "ok", "look out"),
        (refuse, "not_estimable", "no"),
        (meddle, "ok", None),
        (lambda data, rng: Estimate("mean", np.nan), "error", "nan"),
        (lambda data, rng: Estimate("mean", 0.0, se=-1), "error", "negative"),
        (lambda data, rng: sys.exit(3), "error", "SystemExit"),
    ],
)
def test_one_estimator_cannot_spoil_another(run, other, status, words):
    alone = run(estimators={"legacy": legacy}, out="alone")
    assert alone["estimate"].n_unique() == 5
    rows = run(estimators={"other": other, "legacy": legacy})
    assert rows.filter(estimator="legacy").equals(alone)
    own = rows.filter(estimator="other")
    assert own["status"].to_list() == [status] * 5
    assert words is None or own["message"].str.contains(words).all()


def test_a_failed_call_counts_against_every_method(run):
    def two(data, rng):
        if data["y"][0] > 0:
            raise NotEstimable("positive")
        return [Estimate("mean", 0.0, method=method) for method in "ab"]

    rows = run(estimators={"two": two}, replications=30)
    first, second = rows.partition_by("estimator")
    assert (first["estimator"][0], second["estimator"][0]) == ("two.a", "two.b")
    assert first["replication"].to_list() == list(range(30))
    assert first["status"].equals(second["status"])
    assert set(first["status"]) == {"ok", "not_estimable"}


def test_truths_may_depend_on_the_sample_and_metrics_see_what_is_hidden(run):
    class Latent:
        def sample(self, n, rng):
            u = rng.normal(size=n)
            return Sample({"y": u + 1}, truth={"mean": u.mean()}, hidden={"u": u})

        def truth(self):
            return {}

    metrics = {"latent": lambda result, data, dgp: data.hidden["u"].mean()}
    rows = run(dgp=Latent(), metrics=metrics)
    np.testing.assert_allclose(rows["estimate"] - rows["truth"], 1)
    assert rows["latent"].equals(rows["truth"])


def test_an_estimator_that_declares_the_level_gets_the_studys(run):
    def echo(data, rng, level=0.95):
        return Estimate("mean", level, se=1.0)

    rows = run(estimators={"echo": echo}, level=0.9)
    assert rows.select("estimate", pl.col("upper") - 0.9).row(0) == pytest.approx((0.9, 1.6448536))
