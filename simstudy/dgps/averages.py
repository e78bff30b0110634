"""The average effects of a law whose covariates are given as points with masses."""

import numpy as np


def average_effects(effect: np.ndarray, chance: np.ndarray, mass: np.ndarray) -> dict[str, float]:
    """Over everyone, the treated, the controls, and weighted by overlap."""
    tilts = {"ate": 1.0, "att": chance, "atc": 1 - chance, "overlap": chance * (1 - chance)}
    return {name: float(np.average(effect, weights=mass * tilt)) for name, tilt in tilts.items()}
