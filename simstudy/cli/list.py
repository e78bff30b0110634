"""List the built-in configs, a line each.

GROUP is experiment, dgp, estimator, learner, design or backend."""

import shutil
import textwrap
from collections.abc import Sequence

from simstudy.core.errors import check_choice
from simstudy.study.config.files import headline, options

_USES = {
    "experiment": "simstudy run experiment=NAME",
    "dgp": "dgp: NAME",
    "estimator": "estimators: {mine: NAME}",
    "learner": "outcome: NAME or propensity: NAME, in an estimator",
    "design": "design: NAME, in a trial's DGP",
    "backend": "backend=NAME",
}


def main(arguments: Sequence[str]) -> int:
    groups = [name if name in _USES else name.removesuffix("s") for name in arguments]
    for group in groups:
        check_choice("group", group, _USES)
    width = shutil.get_terminal_size((200, 24)).columns
    for group in groups or _USES:
        found = options(group)
        print(f"{group} ({_USES[group]})")
        for name, path in found.items():
            lead = f"  {name:<{max(map(len, found))}}  "
            print(textwrap.fill(lead + headline(path), width, subsequent_indent=" " * len(lead)))
        print()
    return 0
