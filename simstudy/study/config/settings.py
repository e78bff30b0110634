"""The keys that control a run, checked."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from simstudy.core.errors import UsageError, check_count, check_level, check_number

MOST_N = 10**9
MOST_REPLICATIONS = 10**9
MOST_WORKERS = 1024


@dataclass(frozen=True)
class Settings:
    n: Any = None
    replications: int = 1000
    seed: int = 1
    level: float = 0.95
    null_value: float = 0.0
    common_random: Any = ()
    precision: Mapping[str, float] = field(default_factory=dict)
    max_replications: int = 100_000
    only: Any = ()
    fresh: bool = False
    workers: int | None = None
    backend: Any = None
    shard: Any = None
    timeout: float | None = None
    out: Any = None
    report: bool = True
    columns: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    title: str | None = None
    aims: str | None = None

    def __post_init__(self) -> None:
        for name in ("replications", "max_replications", "seed", "workers"):
            self._set(name, whole(getattr(self, name)))
        for name in ("only", "common_random"):
            self._set(name, tuple(map(str, as_list(getattr(self, name)))))
        check_count("replications", self.replications, 1, MOST_REPLICATIONS)
        check_count("max_replications", self.max_replications, 1, MOST_REPLICATIONS)
        check_count("seed", self.seed, -(2**128), 2**128)
        if self.workers is not None and self.workers != -1:
            check_count("workers", self.workers, 1, MOST_WORKERS)
        check_level(self.level)
        check_number("null_value", self.null_value)
        if self.timeout is not None:
            check_number("timeout", self.timeout, 0, 10**8, "(]")
        for name in ("fresh", "report"):
            if not isinstance(getattr(self, name), bool):
                raise UsageError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        self._check_precision()
        if self.shard is not None:
            self._set("shard", _shard(self.shard))
            if self.fresh:
                raise UsageError(
                    "With fresh=true each shard would undo the others; use a new out=."
                )

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _check_precision(self) -> None:
        if not isinstance(self.precision, Mapping):
            raise UsageError("precision gives Monte Carlo SEs by measure, as in {coverage: 0.003}.")
        for measure, error in self.precision.items():
            check_number(f"precision.{measure}", error, 0, ends="()")
        if self.precision and self.replications > self.max_replications:
            raise UsageError(
                f"With precision, replications ({self.replications:,}) is the floor and cannot "
                f"exceed max_replications ({self.max_replications:,})."
            )


CONTROLS = tuple(control.name for control in fields(Settings))


def sizes(n: Any) -> list[int]:
    """The sample sizes, each once."""
    if not as_list(n):
        raise UsageError("The study has no sample size. Add one or several, as in n: [100, 400].")
    found = list(map(whole, as_list(n)))
    for size in found:
        check_count("n", size, 1, MOST_N)
    return list(dict.fromkeys(map(int, found)))


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]


def whole(value: Any) -> Any:
    """1e4 as 10000; anything else as it is."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return int(value) if is_number and math.isfinite(value) and value == int(value) else value  # type: ignore[call-overload]


def _shard(text: Any) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", str(text))
    if found is None or int(found[1]) >= int(found[2]):
        raise UsageError(f"shard is K/N with K from 0 to N - 1, as in shard=0/4, not {text}.")
    return int(found[1]), int(found[2])
