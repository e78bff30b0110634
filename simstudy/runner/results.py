"""From what an estimator returned to checked numbers, one set for each target."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.estimate import Estimate
from simstudy.runner.batch import TEXT, Note

_FIELDS = ("estimate", "se", "df", "lower", "upper", "p_value")
_SINGLE = (str, float, int)
_ROUNDING = 1e-9  # a sum of probabilities may pass 1 by this much
NO_NUMBERS = (None,) * 5


def group_labels(result: Estimate) -> list[Any] | None:
    """The labels of a group of targets; None for a single target."""
    if result.labels is not None:
        return list(result.labels)
    for value in (result.estimate, result.p_value, result.lower, result.upper):
        if value is not None:
            is_single = isinstance(value, float) or not np.asarray(value).ndim
            return None if is_single else list(range(len(value)))
    return None


def members(
    result: Estimate, labels: list[Any], extras: Mapping[str, Any], level: float
) -> Iterable[tuple[Estimate, dict[str, Any]]]:
    """A group's results one by one, each with its own extras."""
    size = len(labels)

    def spread(name: str, values: Any) -> list[Any]:
        if values is None or isinstance(values, _SINGLE):
            return [values] * size
        values = np.asarray(values)
        if values.shape == (size,):
            return values.tolist()
        if values.ndim:
            raise UsageError(
                f"'{result.target}' is a group of {size} targets, but its {name} has shape "
                f"{values.shape}."
            )
        return [values.item()] * size

    fields = {name: spread(name, getattr(result, name)) for name in _FIELDS}
    if result.df is not None and result.se is not None and result.estimate is not None:
        # Student's quantile is slow one at a time.
        arrays = {name: np.array(fields[name], dtype=float) for name in ("estimate", "se", "df")}
        lower, upper = replace(result, **arrays).interval(level)  # type: ignore[arg-type]
        fields |= {"lower": spread("lower", lower), "upper": spread("upper", upper)}
    columns = {name: spread(name, values) for name, values in extras.items()}
    for position, numbers in enumerate(zip(*fields.values(), strict=True)):
        member = Estimate(f"{result.target}[{labels[position]}]", *numbers)
        member.failure = result.failure
        yield member, {name: values[position] for name, values in columns.items()}


def checked(result: Estimate, level: float) -> tuple[tuple, Note | None]:
    """The estimate, SE, limits and p-value of one target, or why they cannot stand."""
    if result.failure is not None:
        kept = result.estimate if isinstance(result.estimate, float) else None
        return (kept, *NO_NUMBERS[1:]), note_of(result.failure, "estimate")._replace(whole=False)
    try:
        estimate = None if result.estimate is None else float(result.estimate)
        se = None if result.se is None else float(result.se)
        p_value = None if result.p_value is None else float(result.p_value)
        if estimate is not None and not -inf < estimate < inf:
            return _unsound(f"the estimate is {estimate}")
        if se is not None and not 0 <= se < inf:
            return _unsound(f"the standard error is {'negative' if se < 0 else se}")
        lower, upper = result.interval(level)
        lower = None if lower is None else float(lower)
        upper = None if upper is None else float(upper)
    except (TypeError, ValueError):
        raise UsageError(f"An Estimate's fields must be numbers, but it is {result}.") from None
    if lower != lower or upper != upper:
        return _unsound("a limit of the interval is nan")
    if lower is not None and upper is not None and lower > upper:
        return _unsound("the lower limit is above the upper")
    if p_value is not None:
        if not 0 <= p_value <= 1 + _ROUNDING:
            return _unsound(f"the p-value is {p_value}")
        p_value = min(p_value, 1.0)
    elif estimate is None and lower is None and upper is None and not result.extras:
        raise UsageError(f"The Estimate of '{result.target}' has no estimate, limits or p-value.")
    return (estimate, se, lower, upper, p_value), None


def _unsound(reason: str) -> tuple[tuple, Note]:
    return NO_NUMBERS, Note("error", "result", reason)


def stored_extras(extras: Mapping[str, Any], reserved: Iterable[str]) -> dict[str, Any]:
    stored: dict[str, Any] = {}
    for name, value in extras.items():
        if name in reserved or not isinstance(name, str) or name[:1] in ("_", ""):
            raise UsageError(f"An extra or metric cannot be named {name!r}; choose another name.")
        if isinstance(value, str):
            stored[name + TEXT] = value
        elif value is not None:
            try:
                stored[name] = float(value)
            except (TypeError, ValueError):
                raise UsageError(
                    f"'{name}' must be a number or text, not {type(value).__name__}."
                ) from None
    return stored


def flat_truth(truth: Any) -> dict[str, float | None]:
    """A number or None for each target, with a group's members as `target[label]`."""
    if not isinstance(truth, Mapping):
        raise UsageError(f"A DGP's truth must be a dict such as {{'ate': 0.5}}, not {truth!r:.60}.")
    flat: dict[str, float | None] = {}
    for target, value in truth.items():
        try:
            if value is None:
                flat[target] = None
            elif hasattr(value, "items"):
                flat |= flat_truth({f"{target}[{k}]": member for k, member in value.items()})
            elif isinstance(value, float) or np.ndim(value) == 0:
                flat[target] = float(value)
            else:
                values = map(float, np.asarray(value).tolist())
                flat |= {f"{target}[{k}]": member for k, member in enumerate(values)}
        except (TypeError, ValueError):
            raise UsageError(f"The truth of '{target}' must be a number: {value!r:.60}") from None
    return flat


def note_of(failure: BaseException, stage: str) -> Note:
    if isinstance(failure, NotEstimable):
        own_stage = failure.stage if stage == "estimate" else stage
        return Note("not_estimable", own_stage, str(failure), whole=True)
    message = f"{type(failure).__name__}: {failure}"[:2000]
    if "read-only" in message and isinstance(failure, ValueError):
        message += " (the sample is shared: copy a column before changing it)"
    # Memory and disks are the machine's doing, not the sample's.
    is_external = isinstance(failure, MemoryError | OSError)
    return Note("error", stage, message, whole=True, retry=is_external)
