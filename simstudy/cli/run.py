"""Compute the rows that a study lacks, then print its summary and write its report.

Any key of the config can be overridden. Several values (dgp.mean=0,0.5 or
dgp.mean='range(0,1,0.25)') make a key an axis of the grid. ~KEY deletes one.

  n=100,400          sample sizes          out=DIR        default results/NAME
  replications=1000                        workers=4      default: all granted cores
  seed=1                                   backend=slurm  or dask; default local
  level=0.95         of the intervals      shard=0/4      one share of the work
  null_value=0       for rejection rates   timeout=60     seconds for one call
  only=a,b           estimators to compute fresh=true     recompute everything
  report=false       skip tables and plots
  'precision={coverage: 0.003}'  run to these Monte Carlo SEs, up to max_replications"""

import shlex
import sys
from collections.abc import Sequence

from simstudy.core.errors import UsageError

_SWEEP_FLAGS = ("-m", "--multirun")  # Hydra's; a sweep needs no flag here


def main(arguments: Sequence[str]) -> int:
    from simstudy.cli.arguments import split_arguments
    from simstudy.study.api import finish
    from simstudy.study.config.source import load_source
    from simstudy.study.planning import plan_study
    from simstudy.study.running import run_study

    paths, overrides = split_arguments([a for a in arguments if a not in _SWEEP_FLAGS], 1)
    if not paths and not any(o.key in ("experiment", "dgp") for o in overrides):
        raise UsageError("Name a study: a YAML file, or experiment=NAME (see `simstudy list`).")
    plan = plan_study(load_source(paths[0] if paths else None, overrides))
    lasting = [a for a in arguments if not a.startswith(("shard=", "fresh="))]
    outcome = run_study(plan, shlex.join(["simstudy", "run", *lasting]))
    finish(outcome, plan.settings.report)
    for name in outcome.always_failing:
        print(
            f"error: Estimator '{name}' failed in every replication. "
            f"See: {shlex.join(['simstudy', 'status', str(outcome.folder)])}",
            file=sys.stderr,
        )
    return 1 if outcome.always_failing else 0
