"""Command-line overrides, in Hydra's grammar."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from simstudy.core.errors import UsageError

MOST_SCENARIOS = 100_000
_VERBATIM = ("out", "title", "aims")  # paths and prose, whose commas and brackets mean nothing
_GRAMMAR = re.compile(
    r"[\[{'\"]|(range|choice|sort|shuffle|interval|glob|tag|int|float|str|bool)\("
)


@dataclass(frozen=True)
class Override:
    """`prefix` is "+" to add or "~" to delete. A sweep has several `values`, or came from one."""

    key: str
    values: list[Any]
    is_sweep: bool = False
    prefix: str = ""

    @property
    def value(self) -> Any:
        """What a key that holds a list makes of it."""
        if not self.is_sweep:
            return self.values[0]
        return self.values


def parse_override(text: str) -> Override:
    found = re.fullmatch(r"(~|\+\+?)?([^=]+)(?:=(.*))?", text, re.DOTALL)
    if found is None or (found[3] is None and found[1] != "~"):
        raise UsageError(
            f"Expected key=value, not '{text}'. Put quotes around an override that has spaces."
        )
    prefix, key, value = (found[1] or "")[:1], found[2].strip(), found[3]
    if prefix == "~":
        return Override(key, [None], prefix=prefix)
    if key in _VERBATIM and value[:1] not in ("'", '"'):
        return Override(key, [value], prefix=prefix)
    return Override(key, *_values(key, value), prefix=prefix)


def _values(key: str, text: str) -> tuple[list[Any], bool]:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import OverrideParseException

    try:
        parsed = OverridesParser.create().parse_overrides([f"key={text}"])[0]
    except OverrideParseException as failure:
        if not _GRAMMAR.match(text):
            return [text], False  # a formula, an equation or a path
        reason = str(failure).splitlines()[0]
        raise UsageError(
            f"Cannot read {key}={text} ({reason}). Put quotes around an override that has spaces."
        ) from None
    if not parsed.is_sweep_override():
        return [parsed.value()], False
    if parsed.is_range_sweep():
        return _decimal_range(key, parsed.value()), True
    if not parsed.is_choice_sweep() or text.startswith("glob"):
        raise UsageError(f"{key}={text}: a sweep is a list of values or a range(...).")
    return [_plain(value) for value in parsed.sweep_iterator()], True


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    return getattr(value, "text", value)


def _decimal_range(key: str, sweep: Any) -> list[Any]:
    limits = sweep.start, sweep.stop, sweep.step
    if not sweep.step or not all(map(math.isfinite, limits)):
        raise UsageError(f"The range of {key} needs finite limits and a step that is not 0.")
    start, stop, step = (Decimal(str(limit)) for limit in limits)
    count = math.ceil((stop - start) / step)
    if not 0 < count <= MOST_SCENARIOS:
        raise UsageError(
            f"The range of {key} has {max(count, 0):,} values; it needs 1 to {MOST_SCENARIOS:,}."
        )
    kind = int if all(isinstance(limit, int) for limit in limits) else float
    return [kind(start + index * step) for index in range(count)]
