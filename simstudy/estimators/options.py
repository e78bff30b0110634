"""Checks of the options that treatment-effect estimators have in common."""

import math
from typing import Any

from simstudy.core.errors import UsageError, check_choice, check_level, check_number
from simstudy.estimators.targets import POPULATIONS
from simstudy.learners.fitting import as_learner
from simstudy.learners.folds import Folds, as_folds
from simstudy.learners.supplied import KnownPropensity


def check_options(estimator: Any, several_folds: bool = False) -> None:
    """Validate whichever standard options a frozen estimator has, and make them canonical."""
    options = vars(estimator)
    if "targets" in options:
        options["targets"] = _targets(options["targets"])
    if "propensity" in options:
        options["propensity"] = as_propensity(options["propensity"])
    if "outcome" in options:
        _check_learner("outcome", options["outcome"])
    if options.get("folds") is not None and not several_folds:
        check_folds(options["folds"])
    if options.get("propensity_bound") is not None:
        check_bound("propensity_bound", options["propensity_bound"])
    if options.get("outcome_range") is not None:
        options["outcome_range"] = check_range("outcome_range", options["outcome_range"])
    check_level(options.get("level", 0.95))
    choices = {
        "bound_rule": ("clip", "floor"),
        "by_arm": (True, False, None),
        "ddof": (0, 1),
        "se": getattr(estimator, "se_choices", None),
    }
    for name, valid in choices.items():
        if name in options and valid:
            check_choice(name, options[name], valid)


def as_propensity(given: Any) -> Any:
    """A learner as it is, or a number as the design's known probability."""
    if isinstance(given, int | float):
        return KnownPropensity(given)
    _check_learner("propensity", given)
    return given


def check_bound(name: str, value: Any) -> None:
    check_number(name, value, 0, 0.5, "[)")


def check_range(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise UsageError(f"{name} must be [low, high] with low < high, not {given!r}.")
    return low, high


def check_folds(folds: Any) -> None:
    if not isinstance(folds, int | str | Folds):
        raise UsageError(f"folds must be a count or a column's name, not {folds!r}.")
    as_folds(folds)


def _targets(targets: Any) -> tuple[str, ...]:
    names = (targets,) if isinstance(targets, str) else tuple(targets or ())
    for name in names:
        check_choice("target", name, POPULATIONS)
    if not names or len(set(names)) < len(names):
        raise UsageError(f"targets must name one or more targets, each once, not {list(names)}.")
    return names


def _check_learner(option: str, learner: Any) -> None:
    if isinstance(learner, str | list | tuple):
        raise UsageError(
            f"{option}={learner!r} is not a learner. For a formula give GLM(formula); for columns "
            "of the data give Supplied(columns) or KnownPropensity(column)."
        )
    if isinstance(learner, type):
        raise UsageError(f"{option} is the class {learner.__name__}; give {learner.__name__}().")
    as_learner(learner)
