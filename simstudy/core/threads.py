"""How many cores this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# What Slurm, Grid Engine, PBS and LSF say they granted, for sites that do not pin cores.
_GRANTS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC")

_inside_study = False


def available() -> int:
    """The cores granted by the machine, container and scheduler; 1 inside a replication."""
    if _inside_study:
        return 1
    from joblib import cpu_count

    grants = [os.environ.get(name, "") for name in _GRANTS]
    return min([cpu_count(), *(int(grant) for grant in grants if grant.isdigit() and int(grant))])


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS, OpenMP and our own kernels to one thread, since thread counts change sums."""
    global _inside_study
    from threadpoolctl import threadpool_limits

    was_inside, _inside_study = _inside_study, True
    before = {name: os.environ.get(name) for name in THREAD_SETTINGS}
    # The limit reaches libraries that are loaded; the environment, those that load later.
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, "1"))
    try:
        with threadpool_limits(1):
            yield
    finally:
        _inside_study = was_inside
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
