"""Why rows that were stored no longer count, from a study's last two manifests."""

from collections.abc import Iterable, Mapping
from typing import Any

from simstudy.core.identity import describe
from simstudy.core.phrases import few


def changes(
    old: Mapping[str, Any], new: Mapping[str, Any], missing: Iterable[int]
) -> dict[str, list[str]]:
    """Why series that had rows have none now: for each cause, the estimators that it affects."""
    earlier = {
        (describe(view["at"]), view["n"], name): series
        for view in old.get("views", ())
        for name, series in view["series"].items()
    }
    wanted, causes = set(missing), dict[str, dict[str, None]]()
    for view in new["views"] if earlier else ():
        for name, series in view["series"].items():
            before = earlier.get((describe(view["at"]), view["n"], name), series)
            if series in wanted and before != series:
                cause = _cause(old, new, old["series"][str(before)], new["series"][str(series)])
                causes.setdefault(cause, {})[name] = None
    return {cause: list(names) for cause, names in causes.items() if cause}


def _cause(old: Mapping[str, Any], new: Mapping[str, Any], was: Any, now: Any) -> str:
    found = [
        key
        for key in ("seed", "level", "null_value", "common_random")
        if old["config"].get(key) != new["config"].get(key)
    ]
    if was["metrics"].keys() != now["metrics"].keys():
        found.append("the metrics")
    pairs = [
        ("the DGP", was["dgp"], now["dgp"]),
        ("the estimator", was["estimator"], now["estimator"]),
    ]
    pairs += [
        (f"metric {k}", v, now["metrics"][k])
        for k, v in was["metrics"].items()
        if k in now["metrics"]
    ]
    for who, before, after in pairs:
        text, own, code = old["components"][before]
        new_text, new_own, new_code = new["components"][after]
        parts, new_parts = old["code"][code], new["code"][new_code]
        edited = [name for name, digest in new_parts.items() if parts.get(name, digest) != digest]
        found += dict.fromkeys("simstudy" if n.startswith("simstudy.") else n for n in edited)
        if text != new_text:
            found.append(f"{who}'s options")
        elif not edited and (own, code) != (new_own, new_code):
            found.append(f"{who}'s code or values")
    return few(list(dict.fromkeys(found)), 4)
