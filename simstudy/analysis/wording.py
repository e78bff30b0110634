"""Numbers rounded to what their Monte Carlo error supports, and the names of scenarios."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from simstudy.analysis.measures import catalogue

_MOST_DIGITS = 8


def rounded(value: float | None, mcse: float | None = None) -> tuple[str, str]:
    """A value and its error as text. The error keeps one digit, or two if the first is 1 or 2."""
    if value is None or math.isnan(value):
        return "", ""
    if math.isinf(value):
        return str(value), ""
    if not mcse or not math.isfinite(mcse) or mcse < abs(value) * 10.0**-_MOST_DIGITS:
        whole = value == round(value) and abs(value) < 1e9
        return f"{value + 0:.0f}" if whole else f"{value:.4g}", ""
    leading, exponent = f"{mcse:.1e}".split("e")
    place = int(exponent) - (float(leading) < 3)
    power = math.floor(math.log10(max(abs(value), mcse)))
    if (place < -6 and power < -3) or power > 6:
        decimals = max(power - place, 0)
        return tuple(f"{x / 10.0**power:z.{decimals}f}e{power}" for x in (value, mcse))  # type: ignore[return-value]
    return tuple(f"{round(x, -place):z.{max(-place, 0)}f}" for x in (value, mcse))  # type: ignore[return-value]


def percent(share: float | None, mcse: float | None = None) -> tuple[str, str]:
    """To one decimal, or more where the error is smaller or the share would pass for 0 or 100."""
    if share is None or math.isnan(share):
        return "", ""
    finest = min((x for x in (mcse, share, 1 - share) if x and x > 1e-12), default=1)
    decimals = max(1, math.ceil(-math.log10(200 * finest)))
    return f"{100 * share:z.{decimals}f}", "" if mcse is None else f"{100 * mcse:.{decimals}f}"


def p_value(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def measured(measure: str, value: float | None, mcse: float | None) -> tuple[str, str]:
    """As tables show it: shares in per cent."""
    if measure in catalogue.P_VALUES:
        return p_value(value), ""
    return percent(value, mcse) if measure in catalogue.SHARES else rounded(value, mcse)


def heading(measure: str) -> str:
    return catalogue.title(measure) + (", %" if measure in catalogue.SHARES else "")


def nominal(level: float) -> str:
    return f"{100 * level:.6g}%"


def value_text(value: Any) -> str:
    """A grid value or a name, on one line."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def short_keys(keys: Collection[str]) -> dict[str, str]:
    """`dgp.mean` becomes `mean`, unless another key ends alike."""
    ends = [key.rpartition(".")[2] for key in keys]
    taken = [*ends, "estimator", "target"]
    return {key: end if taken.count(end) == 1 else key for key, end in zip(keys, ends, strict=True)}


def scenario_text(scenario: Mapping[str, Any], keys: Sequence[str] | None = None) -> str:
    """Such as "mean = 0.5, n = 100"; of `keys` only, if they are given."""
    names = short_keys(scenario)
    shown = scenario if keys is None else keys
    return ", ".join(f"{value_text(names[key])} = {value_text(scenario[key])}" for key in shown)
