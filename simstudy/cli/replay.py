"""Rerun one call of one estimator in this process, on the very sample that it had.

Give the grid's keys too, such as dgp.mean=0.5. A failure shows its traceback, and
--pdb opens the debugger there. Nothing is stored."""

import traceback
from collections.abc import Sequence

from simstudy.core.errors import UsageError


def main(arguments: Sequence[str]) -> int:
    from simstudy.cli.arguments import one_path
    from simstudy.study.replay import prepare_replay

    folder, overrides = one_path([a for a in arguments if a != "--pdb"], "a study's folder")
    if any(override.is_sweep for override in overrides):
        raise UsageError("Replay runs one call: give one value for each key.")
    call = prepare_replay(folder, {override.key: override.value for override in overrides})
    try:
        rows = call()
    except (Exception, SystemExit) as failure:
        traceback.print_exception(failure)
        if "--pdb" in arguments:
            import pdb

            pdb.post_mortem(failure.__traceback__)
        return 1
    for row in rows.iter_rows(named=True):
        name = f"{row.pop('estimator')}, {row.pop('target')}"
        print(name, *(f"  {k:<9} {v}" for k, v in row.items() if v is not None), sep="\n")
    return int((rows["status"] != "ok").any())
