"""Measures every built-in estimator's coverage, and rewrites the table of docs/validation.md.

Arguments name settings of validation.yaml, or are overrides; either leaves the page as it is.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl
import yaml

import simstudy
from simstudy.analysis import analyse, wording

ROOT = Path(__file__).parents[1]
SETTINGS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
REPLICATIONS = 5000
HEADER = (
    "| Setting | n | Estimator | Target | Coverage, % | SE ratio | Failed | |\n"
    "|---|--:|---|---|--:|--:|--:|---|\n"
)


@dataclass(frozen=True)
class ClusterTrial:
    """`n` clusters of 5 to 15 rows, each treated or not as a whole."""

    roles: ClassVar = simstudy.Roles(cluster="cluster")

    def sample(self, n: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        cluster = np.repeat(np.arange(n), rng.integers(5, 16, n))
        a, x = (rng.random(n) < 0.5)[cluster], rng.normal(size=len(cluster))
        y = rng.normal(a + x + rng.normal(0, 0.5, n)[cluster])
        return {"cluster": cluster, "X": x, "A": a, "Y": y}

    def truth(self) -> dict[str, float]:
        return {"ate": 1.0}


def config_of(setting: dict[str, Any]) -> dict[str, Any]:
    config = {"replications": REPLICATIONS, "report": False} | setting
    if isinstance(config["estimators"], list):
        config["estimators"] = {name: name for name in config["estimators"]}
    for option, value in config.pop("options", {}).items():
        config |= {f"estimators.{name}.{option}": value for name in config["estimators"]}
    return config


def table_lines(title: str, rows: pl.DataFrame) -> Iterator[str]:
    cells = analyse(rows).headline.group_by("n", "estimator", "target", maintain_order=True)
    for (n, estimator, target), cell in cells:
        found = {name: pair for name, *pair in cell["measure", "value", "mcse"].rows()}
        if "coverage" in found:
            share, error = found["coverage"]
        else:
            share, error = 1 - found["rejection_rate"][0], found["rejection_rate"][1]
        ratio = wording.rounded(*found["se_ratio"])[0] if "se_ratio" in found else ""
        is_off = abs(share - 0.95) > 3 * max(error, (0.0475 / REPLICATIONS) ** 0.5)
        flag = "" if not is_off else "**short**" if share < 0.95 else "conservative"
        coverage = "{} ({})".format(*wording.percent(share, error))
        yield (
            f"| {title} | {n:,} | `{estimator}` | `{target}` | {coverage} | {ratio} "
            f"| {found['n_failed'][0]:.0f} | {flag} |\n"
        )
        title = ""


def main(arguments: Sequence[str]) -> None:
    overrides = [argument for argument in arguments if "=" in argument]
    table = HEADER
    for name in [argument for argument in arguments if "=" not in argument] or SETTINGS:
        out = ROOT / "results" / "validation" / name
        rows = simstudy.run(config_of(SETTINGS[name]), overrides, out=out)
        table += "".join(table_lines(SETTINGS[name]["title"], rows))
    print(f"\n{table}")
    if not arguments:
        page = ROOT / "docs" / "validation.md"
        page.write_text(re.sub(r"(?m)^\| Setting .*\n(\|.*\n)*", lambda _: table, page.read_text()))


if __name__ == "__main__":
    main(sys.argv[1:])
