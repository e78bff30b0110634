"""Cells stacked as matrices, and the term that each replication adds to a measure."""

from collections.abc import Callable

import numpy as np

from simstudy.analysis.cells import Cells
from simstudy.core.estimate import critical_value


class Block:
    """Cells that are alike. `block[name]` is a column or a term, as (cells, replications)."""

    def __init__(self, cells: Cells, index: np.ndarray, rows: np.ndarray | None = None) -> None:
        self.cells, self.index = cells, index
        self.rows = cells.rows_of(index) if rows is None else rows
        self.count: int = self.rows.shape[1]
        self._known: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._known:
            derived = name in TERMS and not self.cells.pooled
            self._known[name] = TERMS[name](self) if derived else self.stored(name)
        return self._known[name]

    def stored(self, name: str) -> np.ndarray:
        column = self.cells.read(name)
        return np.full(self.rows.shape, np.nan) if column is None else column.take(self.rows)

    def sorted(self, name: str) -> np.ndarray:
        key = f"sorted {name}"
        if key not in self._known:
            self._known[key] = np.sort(self[name], axis=1)
        return self._known[key]

    def spare_memory(self) -> None:
        """Drop the terms of one huge cell, which would outweigh its rows several times."""
        if self.rows.size * len(self._known) > 20_000_000:
            self._known.clear()

    def has(self, *needs: str) -> bool:
        """Whether the cells report all of these traits; "a|b" asks for either."""
        return all(any(map(self._has, need.split("|"))) for need in needs)

    def _has(self, need: str) -> bool:
        if need == "n":
            return "n" in self.cells.keys.columns and self.cells.keys["n"].dtype.is_numeric()
        if need.startswith("true_influence"):
            return self.cells.read(need) is not None
        return self.cells.report(self.index[0], need)

    @property
    def n(self) -> np.ndarray:
        return self.cells.keys["n"].to_numpy()[self.index].astype(float)

    @property
    def attempted(self) -> np.ndarray:
        return self.cells.attempted[self.index]

    @property
    def alpha(self) -> float:
        return round(1 - self.cells.level, 12)  # so that p = 0.1 rejects at the level 0.9

    @property
    def truth_mcse(self) -> np.ndarray | float:
        if self.cells.read("truth_mcse") is None:
            return 0.0
        return np.nan_to_num(self["truth_mcse"]).mean(axis=1)


def centred(values: np.ndarray) -> np.ndarray:
    shifted = values - values[:, :1]  # makes equal values give exactly zero
    shifted -= shifted.mean(axis=1, keepdims=True)
    return shifted


def _limit(block: Block, name: str, sign: int) -> np.ndarray:
    """The estimator's own limit; infinite if it gave only the other; else the one from its SE."""
    own = block.stored(name)
    missing = np.isnan(own)
    if not missing.any():
        return own
    quantile = critical_value(block.cells.level)
    if block.cells.read("df") is not None:
        df = block["df"]
        quantile = np.where(np.isnan(df), quantile, critical_value(block.cells.level, df))
    implied = block["estimate"] + sign * quantile * block["se"]
    one_sided = ~np.isnan(block.stored("lower" if name == "upper" else "upper"))
    return np.where(missing, np.where(one_sided, sign * np.inf, implied), own)


def _holds(block: Block, value: np.ndarray | float) -> np.ndarray:
    return (block["lower"] <= value) & (value <= block["upper"])


def _rejected(block: Block) -> np.ndarray:
    if block.has("p_value"):
        return block["p_value"] <= block.alpha
    return ~_holds(block, block.cells.null_value)


def _squared_deviation(block: Block) -> np.ndarray:
    """Its mean is the variance across replications, with divisor R - 1."""
    correction = block.count / (block.count - 1) if block.count > 1 else np.nan
    return block["deviation"] ** 2 * correction


TERMS: dict[str, Callable[[Block], np.ndarray]] = {
    "lower": lambda b: _limit(b, "lower", -1),
    "upper": lambda b: _limit(b, "upper", 1),
    "error": lambda b: b["estimate"] - b["truth"],
    "squared_error": lambda b: b["error"] ** 2,
    "deviation": lambda b: centred(b["error" if b.has("truth") else "estimate"]),
    "squared_deviation": _squared_deviation,
    "variance": lambda b: b["se"] ** 2,
    "z": lambda b: b["error"] / b["se"],
    "width": lambda b: b["upper"] - b["lower"],
    "covered": lambda b: _holds(b, b["truth"]),
    "covered_without_bias": lambda b: _holds(b, b["truth"] + b["error"].mean(1, keepdims=True)),
    "rejected": _rejected,
}
