"""A GLM's fits on folds and arms, from one design matrix.

Fitting each subset as a sample of its own costs far more in copies and bookkeeping than in
arithmetic. This route takes the regular case only, and leaves the rest, with its warnings and
failures, to `learners.fitting.predictions`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from simstudy.core.errors import DataError, NotEstimable
from simstudy.core.sample import Sample
from simstudy.estimators.targets import arm_indicators
from simstudy.learners.folds import Folds
from simstudy.learners.glm import GLM, solve
from simstudy.learners.glm.design import design_of
from simstudy.learners.glm.families import FAMILIES
from simstudy.learners.glm.formula import parse_formula
from simstudy.learners.glm.learner import check_inputs


def glm_predictions(
    learner: GLM,
    data: Sample,
    response: str,
    features: tuple[str, ...],
    folds: Folds | None,
    by_arm: bool,
    arms: Sequence[int | None],
) -> np.ndarray | None:
    """(arms, rows): the predictions with the treatment set to each of `arms`, or left as it is."""
    formula = parse_formula(learner.formula or ".", features)
    check_inputs(formula, response, data)
    y, treatment = data.numbers(response), data.roles.treatment
    fold = None if folds is None else folds.of(data)
    groups: list[Any] = [None]
    if by_arm:
        groups = [member.nonzero()[0] for member in arm_indicators(data) > 0]
    family, telling = _family(learner, y)
    try:
        design, columns = design_of(formula, data)
        offset = design.offset(data)
        weights = None if data.roles.weights is None else data.weights
        fits = [
            _coefficients(columns, y, family, weights, offset, _training_rows(rows, fold), telling)
            for rows in groups
        ]
        index = np.empty((len(arms), len(y)))
        for position, arm in enumerate(arms):
            if arm is not None and treatment in formula.names:
                points = data.assign({treatment: float(arm)})
                columns, offset = design.columns(points), design.offset(points)
            coefficients = fits[position if by_arm else 0]
            if fold is None:
                np.dot(coefficients[0], columns, out=index[position])
            else:
                by_row = np.array(coefficients).T.take(fold, axis=1)
                np.einsum("ji,ji->i", by_row, columns, out=index[position])
            if offset is not None:
                index[position] += offset
    except (NotEstimable, DataError):
        return None
    means = FAMILIES[family].mean(index)
    return means if math.isfinite(np.vdot(index, means)) else None  # a quick check of both


def _family(learner: GLM, y: np.ndarray) -> tuple[str, np.ndarray | None]:
    """The family and, if a subset might look binary and choose another, the rows that show not."""
    if learner.family != "auto":
        return learner.family, None
    telling = y * y != y
    count = np.count_nonzero(telling)
    return "linear" if count else "logit", telling if 0 < count < len(y) else None


def _training_rows(rows: np.ndarray | None, fold: np.ndarray | None) -> Iterator[Any]:
    if fold is None:
        yield rows
        return
    own = fold if rows is None else fold.take(rows)
    for held in range(fold.max() + 1):
        kept = (own != held).nonzero()[0]
        yield kept if rows is None else rows.take(kept)


def _coefficients(
    columns: np.ndarray,
    y: np.ndarray,
    family: str,
    weights: np.ndarray | None,
    offset: np.ndarray | None,
    subsets: Iterator[np.ndarray],
    telling: np.ndarray | None,
) -> list[np.ndarray]:
    found: list[np.ndarray] = []
    for rows in subsets:
        solution = solve(
            columns.take(rows, axis=1).T,
            y.take(rows),
            family,
            None if weights is None else weights.take(rows),
            None if offset is None else offset.take(rows),
            found[-1] if found and family != "linear" else None,
        )
        if len(solution.root) < len(columns) or not (telling is None or telling[rows].any()):
            raise NotEstimable("this subset needs a model of its own")
        found.append(solution.coefficients)
    return found
