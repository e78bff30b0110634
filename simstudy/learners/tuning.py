"""The folds with which a learner tunes itself."""

from simstudy.core.errors import UsageError
from simstudy.core.protocols import Task
from simstudy.learners.folds import Folds, as_folds


def tuning_folds(folds: Folds | int | str, task: Task | None = None) -> Folds:
    """The folds that an option names. A count gives folds stratified by a binary response."""
    chosen = as_folds(folds) if isinstance(folds, Folds | int | str) else None
    if chosen is None:
        raise UsageError("Cross-validation needs `folds`: a count, or the name of a column.")
    if isinstance(folds, int) and task is not None and task.is_binary:
        return Folds(folds, stratify=task.response)
    return chosen
