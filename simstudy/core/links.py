"""The logistic function and its inverse. Importing scipy.special for them costs 0.2 s."""

from typing import Any

import numpy as np


def expit(index: Any) -> Any:
    return 1.0 / (1.0 + np.exp(np.minimum(-index, 709.0)))


def logit(probability: Any) -> Any:
    return np.log(probability / (1 - probability))
