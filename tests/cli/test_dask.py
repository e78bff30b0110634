import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

pytest.importorskip("distributed")


@contextmanager
def cluster(study, workers):
    """A scheduler, and workers that have a folder and a copy of the code of their own."""
    remote, contact = study.folder / "remote", study.folder / "remote" / "scheduler.json"
    remote.mkdir()
    shutil.copy(study.folder / "my_study.py", remote)
    options = ["--host=127.0.0.1", f"--scheduler-file={contact}", "--no-dashboard"]
    options.append("--dashboard-address=127.0.0.1:0")

    def start(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *options],
            cwd=remote,
            env=os.environ | {"PYTHONPATH": str(remote), "PAUSE": "0.01"},
            stderr=subprocess.DEVNULL,
        )

    processes = [start("scheduler", "--port=0")]
    processes += [start("worker", "--nthreads=1", "--no-nanny") for _ in range(workers)]
    try:
        study.wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        yield ("backend=dask", f"backend.address={address}"), processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_local_cluster(study, undisturbed):
    study.run("backend=dask", "workers=2")
    assert study.rows().equals(undisturbed(10))
    assert not study.processes()


def test_remote_workers_one_killed_midway_and_then_with_other_code(study, undisturbed):
    with cluster(study, workers=2) as (backend, workers):
        process = study.launch(*backend, "replications=60", pause=0)
        study.wait_until(lambda: len(study.parts()) >= 3)
        workers[0].kill()
        assert process.wait() == 0, process.stdout.read()
        assert study.rows().equals(undisturbed(60))
        assert len(study.calls()) == 2

        study.edit("remote/my_study.py", "noise / 100", "noise / 200")
        output = study.run(*backend, "replications=70", code=2)
        assert "refused: my_study.noisy differs" in output
    study.run("replications=70")
    assert study.rows().equals(undisturbed(70))
