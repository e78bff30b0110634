"""The points at which an estimator reports a function, as a group of targets."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from simstudy.core.errors import UsageError
from simstudy.core.sample import Sample

T = TypeVar("T", np.ndarray, list[list[float]])


def chosen_points(data: Sample, points: Any, coordinates: Callable[[Any], T]) -> T:
    """The coordinates of the estimator's own points, else of those that came with the sample."""
    offered = data.context.get("points")
    if points is None and offered is None:
        raise UsageError("The estimator needs target points: give points=[[x1, x2, ...], ...].")
    chosen = coordinates(offered if points is None else points)
    may_conflict = data.law is not None and offered is not None and points is not None
    if may_conflict and not np.array_equal(chosen, coordinates(offered)):
        raise UsageError(
            "The estimator's points differ from the DGP's, at which the truth is known. "
            "Set the DGP's points instead."
        )
    return chosen


def varying_coordinate(points: Any) -> int | None:
    """The one covariate along which rows of points lie, if there is such a one."""
    if len(points) == 1:
        return None
    varying = np.flatnonzero(np.ptp(points, axis=0))
    return int(varying[0]) if len(varying) == 1 else None


def positions(points: np.ndarray) -> dict[str, np.ndarray]:
    """The extra `at` of points that lie along one covariate; else no extra."""
    along = varying_coordinate(points)
    return {} if along is None else {"at": points[:, along]}
