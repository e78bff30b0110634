import os
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import psutil
import pytest

CODE = """\
import ctypes, os, random, time, warnings
from dataclasses import dataclass

import numpy as np

from simstudy import Estimate, NotEstimable


def log(name):
    with open("calls.log", "a") as stream:
        print(name, file=stream)
    time.sleep(float(os.environ.get("PAUSE", 0)))


@dataclass(frozen=True)
class Normal:
    mean: float = 0.0

    def sample(self, n, rng):
        return {"y": rng.normal(self.mean, 1, n)}

    def truth(self):
        return {"mean": self.mean}


def sample_mean(data, rng, ddof=1):
    log("mean")
    y = data["y"]
    return Estimate("mean", y.mean(), se=y.std(ddof=ddof) / len(y) ** 0.5)


def noisy(data, rng):
    log("noisy")
    noise = rng.normal() + np.random.normal() + random.random()
    return Estimate("mean", data["y"].mean() + noise / 100, se=1.0)


def fragile(data, rng, how="raise"):
    y = data["y"]
    if y[0] > 1 and not os.environ.get("HEALED"):
        if how == "raise":
            raise ZeroDivisionError(f"first value {y[0]}")
        if how == "crash":
            ctypes.string_at(0)
        if how == "exit":
            os._exit(3)
        if how == "killed":
            os.kill(os.getpid(), 9)
        if how == "hang":
            ctypes.PyDLL(None).sleep(600)  # holds the interpreter's lock
        if how == "memory":
            np.ones(10**15)
    return Estimate("mean", y.mean(), se=1.0)
"""
CONFIG = """\
dgp: {_target_: my_study.Normal, mean: 0.0}
estimators:
  mean: {_target_: my_study.sample_mean}
  noisy: {_target_: my_study.noisy}
n: [20, 50]
replications: 10
seed: 1
grid: {dgp.mean: [0.0, 0.5]}
report: false
"""


class Study:
    """A user's folder, and the command line as they would use it there."""

    def __init__(self, folder):
        self.folder = folder
        self.write("my_study.py", CODE)
        self.write("my_study.yaml", CONFIG)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def start(self, *arguments, env=None, cwd=None, **options):
        return subprocess.Popen(
            [Path(sys.executable).with_name("simstudy"), *map(str, arguments)],
            cwd=cwd or self.folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def command(self, *arguments, code=0, **options):
        process = self.start(*arguments, **options)
        output = process.communicate(timeout=300)[0]
        assert process.returncode == code, output
        return output

    def run(self, *overrides, **options):
        return self.command("run", "my_study.yaml", *overrides, **options)

    def launch(self, *overrides, pause=0.01, env=None, **options):
        """Starts a run that is slow enough to be interrupted."""
        slow = {"PAUSE": str(pause)} | (env or {})
        return self.start("run", "my_study.yaml", *overrides, env=slow, **options)

    def rows(self, out="results/my_study"):
        return pl.read_parquet(self.folder / out / "replications.parquet").drop("seconds")

    def parts(self, out="results/my_study"):
        return sorted((self.folder / out / "store").glob("part-*"))

    def calls(self):
        """The calls made since this was last asked."""
        log = self.folder / "calls.log"
        made = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return made

    def processes(self):
        """The live worker processes of this folder's runs."""
        return [
            process
            for process in psutil.process_iter(["cwd", "cmdline", "status"])
            if process.info["cwd"] == str(self.folder)
            and process.info["status"] != psutil.STATUS_ZOMBIE
            and "simstudy.runner.worker" in " ".join(process.info["cmdline"] or ())
        ]

    @staticmethod
    def wait_until(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The rows of the first `count` replications, from a plain run on one worker."""
    study = Study(tmp_path_factory.mktemp("undisturbed"))
    study.run("replications=1000", "workers=1")
    rows = study.rows()
    return lambda count: rows.filter(pl.col("replication") < count)
