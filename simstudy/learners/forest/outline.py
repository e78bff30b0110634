"""A tree for people to read: one of a forest's, or a policy."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Leaf:
    """`value` is an estimate or an action; `text` words it."""

    rows: int
    value: float
    text: str

    def __str__(self) -> str:
        return f"{self.text} ({self.rows:,} row{'s' * (self.rows != 1)})"


@dataclass(frozen=True)
class Split:
    """Rows whose `feature`, a column number, is at most `threshold` go left."""

    feature: int
    name: str
    threshold: float
    left: "Split | Leaf"
    right: "Split | Leaf"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        for sign, child in (("<=", self.left), (">", self.right)):
            condition = f"{self.name} {sign} {self.threshold:.6g}"
            if isinstance(child, Leaf):
                yield f"{condition}: {child}"
            else:
                yield condition
                yield from ("    " + line for line in child._lines())
