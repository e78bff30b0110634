# A Dask cluster; rows come back to this machine, so no shared disk is needed
_target_: simstudy.runner.backends.dask.Dask
address: null  # a scheduler such as tcp://host:8786; null starts a cluster here
patience: 30  # seconds to wait for the scheduler and its first worker
