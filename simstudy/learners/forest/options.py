"""Checks of the options that forests have in common."""

import math
from typing import Any

from simstudy.core.errors import UsageError, check_choice, check_count, check_number

TUNABLE = (
    "sample_fraction",
    "mtry",
    "min_node_size",
    "honesty_fraction",
    "prune",
    "alpha",
    "imbalance_penalty",
)
_COUNTS = {
    "trees": 1_000_000,
    "bag_size": 100,
    "mtry": 1_000_000,
    "min_node_size": 1_000_000_000,
    "min_leaf": 1_000_000_000,
    "subsample": 1_000_000_000,
}
_RANGES = {
    "sample_fraction": (0, 1, "(]"),
    "honesty_fraction": (0, 1, "()"),
    "level": (0, 1, "()"),
    "alpha": (0, 0.5, "[)"),
    "imbalance_penalty": (0, math.inf, "[)"),
}
_SWITCHES = ("honesty", "prune", "stabilize_splits", "equalize_clusters", "ignore_clusters")


def check_forest(forest: Any) -> None:
    """Validate whichever of these options a frozen forest has, and make `tune` a tuple."""
    options = vars(forest)
    for name, value in options.items():
        if name in _COUNTS and not (value is None and getattr(type(forest), name) is None):
            check_count(name, value, 1, _COUNTS[name])
        elif name in _RANGES:
            check_number(name, value, *_RANGES[name])
        elif name in _SWITCHES:
            check_choice(f"value of {name}", value, (True, False))
    if options.get("bag_size", 1) > 1 and options["sample_fraction"] > 0.5:
        raise UsageError(
            "A variance needs a sample_fraction of at most 0.5. Lower it, or set bag_size=1."
        )
    if "tune" in options:
        options["tune"] = _tuned_names(options["tune"])


def _tuned_names(tune: Any) -> tuple[str, ...]:
    if tune is True or tune == "all":
        return TUNABLE
    names = tune if isinstance(tune, list | tuple) else [tune] if tune else []
    for name in names:
        check_choice("option to tune", name, TUNABLE)
    return tuple(name for name in TUNABLE if name in names)
