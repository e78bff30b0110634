import getpass
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

PATH = os.environ["PATH"] + ":/usr/sbin"
CONFIG = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
SlurmUser={user}
SlurmdUser={user}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=100000
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
"""
SLURM = ("backend=slurm", "backend.tasks=2", "backend.partition=main", "backend.memory=1")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.fixture(scope="module", autouse=True)
def cluster():
    """A real one-node Slurm on loopback."""
    programs = [shutil.which(name, path=PATH) for name in ("munged", "slurmctld", "slurmd")]
    if not all(programs):
        pytest.skip("Slurm is not installed")
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        folder = Path(scratch)
        (folder / "munge.key").write_bytes(os.urandom(1024))
        (folder / "munge.key").chmod(0o400)
        settings = {
            "folder": folder,
            "user": getpass.getuser(),
            "ports": [free_port(), free_port()],
        }
        (folder / "slurm.conf").write_text(CONFIG.format(**settings))
        (folder / "spool").mkdir()
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        munge = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
        options = [["-F", "-f", *munge], ["-D"], ["-D", "-N", "localhost"]]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        daemons = [
            subprocess.Popen([program, *own], **quiet)
            for program, own in zip(programs, options, strict=True)
        ]
        try:
            yield
        finally:
            slurm("scancel", "--partition=main")
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


@pytest.fixture(autouse=True)
def idle_node(study):
    study.wait_until(lambda: "idle" in slurm("sinfo", "--noheader", "--format=%T"))


def test_a_sweep_with_a_task_cancelled_midway(study, undisturbed):
    run = (*SLURM, "replications=300")
    job = re.search(r"Slurm job (\d+), in 2 tasks", study.run(*run, env={"PAUSE": "0.05"}))[1]
    assert "in Slurm's queue already" in study.run(*run)
    study.wait_until(lambda: len(study.parts()) >= 5 and len(study.processes()) == 2)
    slurm("scancel", f"{job}_0")
    study.wait_until(lambda: f"{job}_0" not in slurm("squeue", "--array"))
    status = study.command("status", "results/my_study")
    assert "1 running, 1 dead" in status
    left = re.search(rf"Task {job}_0 is dead with ([\d,]+) results", status)[1]
    assert f"Submitted {left} as" in study.run(*run)

    slurm("scancel", f"{job}_1")
    study.run(*run, "backend.wait=true")
    assert study.rows().equals(undisturbed(300))
    assert "computing 0" in study.run(*run)


def test_code_edited_in_the_queue_yields_no_rows(study, undisturbed):
    job = re.search(r"Slurm job (\d+)", study.run(*SLURM, "backend.options={hold:true}"))[1]
    stored = study.parts()
    study.edit("my_study.py", "noise / 100", "noise / 200")
    slurm("scontrol", "release", job)
    study.wait_until(lambda: not slurm("squeue", "--noheader"))
    assert study.parts() == stored
    assert "my_study.noisy differs" in study.command("status", "results/my_study")

    assert "Slurm refused" in study.run(*SLURM, "backend.partition=none", code=2)
    study.edit("my_study.py", "noise / 200", "noise / 100")
    study.run()
    assert study.rows().equals(undisturbed(10))
