# Worker processes on this machine
_target_: simstudy.runner.backends.local.Local
