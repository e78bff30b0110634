"""A small study that runs, for a user to edit into their own."""

import keyword
import sys
from importlib.util import find_spec
from pathlib import Path

from simstudy.core.errors import UsageError

_CODE = '''\
"""Is the mean or the median the better estimator of a symmetric law's centre?"""

from dataclasses import dataclass

import numpy as np

from simstudy import Estimate


@dataclass(frozen=True)
class Contaminated:
    """Normal draws, of which a share are outliers with five times the spread."""

    centre: float = 0.0
    outliers: float = 0.0

    def sample(self, n, rng):
        spread = np.where(rng.random(n) < self.outliers, 5, 1)
        return {"y": rng.normal(self.centre, spread)}

    def truth(self):
        return {"centre": self.centre}


def mean(data, rng):
    """The sample mean, with Student's interval."""
    y = data["y"]
    return Estimate("centre", y.mean(), se=y.std(ddof=1) / len(y) ** 0.5, df=len(y) - 1)


def median(data, rng, resamples=50):
    """The sample median, with a bootstrap standard error."""
    y = data["y"]
    medians = np.median(rng.choice(y, (resamples, len(y))), axis=1)
    return Estimate("centre", np.median(y), se=medians.std(ddof=1))
'''
_CONFIG = """\
title: Mean or median?
dgp: {_target_: NAME.Contaminated, centre: 0.0}
estimators:
  mean: {_target_: NAME.mean}
  median: {_target_: NAME.median, resamples: 50}
n: [50, 200]
replications: 1000
seed: 1
grid: {dgp.outliers: [0.0, 0.1]}
"""


def write_starter(name: str) -> tuple[Path, Path]:
    """Write NAME.py and NAME.yaml. NAME may have a folder before it."""
    path = Path(name).expanduser()
    module = path.name.removesuffix(".yaml").removesuffix(".py").replace("-", "_")
    if not module.isidentifier() or keyword.iskeyword(module):
        raise UsageError(f"'{path.name}' cannot name a Python module. Try one like my_study.")
    code, config = path.with_name(f"{module}.py"), path.with_suffix(".yaml")
    for file in (code, config):
        if file.exists():
            raise UsageError(f"{file} exists already. Choose another name.")
    if module in sys.stdlib_module_names - {"test"} or (module != "test" and find_spec(module)):
        raise UsageError(f"'{module}' would hide an installed module. Choose another name.")
    code.parent.mkdir(parents=True, exist_ok=True)
    code.write_text(_CODE)
    config.write_text(_CONFIG.replace("NAME", module))
    return code, config
