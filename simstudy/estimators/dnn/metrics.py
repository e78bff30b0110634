"""What only a simulation can say about a DNN estimate."""

from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.sample import Sample
from simstudy.estimators.dnn.fit import LocalFit


def smoothing_error(result: Estimate, data: Sample, dgp: Any) -> dict[str, np.ndarray] | None:
    """Splits the error at each point into smoothing bias and noise.

    It needs each row's true value in the hidden column named like the target.
    """
    fit = result.details
    if not isinstance(fit, LocalFit) or result.target not in data.hidden:
        return None
    nears = map(fit.localiser.around, fit.points)
    localised = np.array([near.weights @ data.hidden[result.target][near.rows] for near in nears])
    truth = (data.truth if result.target in data.truth else dgp.truth())[result.target]
    return {
        "localized_truth": localised,
        "smoothing_bias": localised - truth,
        "noise": result.estimate - localised,
    }
