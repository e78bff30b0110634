# One Slurm job array, whose tasks write into the study's folder on a shared disk
_target_: simstudy.runner.backends.slurm.Slurm
tasks: 10
cores: 1  # for each task
time: 60  # minutes, or Slurm's own form in quotes, such as "2:00:00"
memory: null  # for each task: gigabytes, or Slurm's own form, such as 500M
partition: null
account: null
setup: []  # shell lines to run first, such as "module load python"
options: {}  # more sbatch options, such as {qos: long}
wait: false  # true stays until the tasks end, and then reports
