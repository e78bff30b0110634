import pytest

from simstudy.core.threads import available, one_thread


@pytest.mark.parametrize("name", ["SLURM_CPUS_PER_TASK", "NSLOTS", "LOKY_MAX_CPU_COUNT"])
def test_a_schedulers_grant_limits_the_cores(monkeypatch, name):
    monkeypatch.setenv(name, "1")
    assert available() == 1


def test_a_replication_gets_one_core():
    with one_thread():
        assert available() == 1
