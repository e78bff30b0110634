"""From a formula and a sample to the columns of a design matrix."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, combinations, product
from typing import Any

import numpy as np

from simstudy.core.columns import is_text, labels, numbers, refuse
from simstudy.core.errors import DataError, UsageError
from simstudy.core.sample import Sample
from simstudy.learners.glm.formula import Factor, Formula, Term
from simstudy.learners.glm.solver import MAX_COLUMNS

MAX_CELLS = 10**9

# What a factor expands to: None for one column, a matrix's width, or its categories.
Shape = None | int | tuple
# A design column is a product of parts: a factor, and which of its columns or categories.
Part = tuple[int, int | None]


@dataclass(frozen=True, eq=False)
class Design:
    """A formula's columns, with the categories of the sample that it was trained on."""

    formula: Formula
    factors: tuple[Factor, ...]
    shapes: tuple[Shape, ...]
    products: tuple[tuple[Part, ...], ...]
    names: tuple[str, ...]

    def columns(self, data: Sample, like: Sample | None = None) -> np.ndarray:
        """The design transposed, (p, n). It may hold NaN: `check` names the cause.

        Expressions whose columns `data` shares with the sample `like` are not evaluated again.
        """
        if like is None:
            values = [_values(factor, data) for factor in self.factors]
        else:
            values = [
                known if _same_inputs(factor, data, like) else _values(factor, data)
                for factor, known in zip(self.factors, _built(self.formula, like)[2], strict=True)
            ]
        return self.assemble(values, data.n_rows)

    def assemble(self, values: list[np.ndarray], n: int) -> np.ndarray:
        """The same, from each factor's values."""
        if len(self.products) * n > MAX_CELLS:
            raise UsageError(
                f"A design of {n:,} rows and {len(self.products)} columns has more than "
                f"{MAX_CELLS:,} entries."
            )
        sources: list[Any] = [1.0]
        for position, shape in enumerate(self.shapes):
            if shape is None and values[position].ndim == 1:
                sources.append(values[position])
            else:
                sources.extend(_expanded(self.factors[position], values[position], shape))
        result = np.empty((len(self.products), n))
        for position, (first, others) in enumerate(self._recipe):
            if not others:
                result[position] = sources[first]
                continue
            row = np.multiply(sources[first], sources[others[0]], result[position], dtype=float)
            for other in others[1:]:
                row *= sources[other]
        result.setflags(False)  # type: ignore[call-arg]  # the keyword takes three times as long
        return result

    @cached_property
    def _recipe(self) -> list[tuple[int, list[int]]]:
        """For each column, the places of its parts among the constant and the factors' columns."""
        widths = [len(s) if isinstance(s, tuple) else 1 if s is None else s for s in self.shapes]
        starts = list(accumulate(widths, initial=1))
        places = [[starts[j] + (which or 0) for j, which in ps] or [0] for ps in self.products]
        return [(first, others) for first, *others in places]

    def offset(self, data: Sample) -> np.ndarray | None:
        if not self.formula.offsets:
            return None
        return np.sum([numbers(f.label, _values(f, data)) for f in self.formula.offsets], axis=0)

    def check(self, data: Sample) -> None:
        """Raise for the first column, or expression, that is not finite."""
        for name in self.formula.names:
            if name in data and not is_text(data[name]):
                data.numbers(name)
        for name, column in zip(self.names, self.columns(data), strict=True):
            numbers(name, column)


Built = tuple[Design, np.ndarray, list[np.ndarray]]


def design_of(formula: Formula, data: Sample) -> tuple[Design, np.ndarray]:
    """The design, and its columns on `data`. All fits to one sample share them."""
    return _built(formula, data)[:2]


def build_design(formula: Formula, data: Sample) -> Built:
    """The design, its columns and its factors' values, for one fit alone."""
    shapes: list[Shape] = []
    values, n = [], data.n_rows
    for factor in formula.factors:
        column = data[factor.column] if factor.column else None
        if column is None or factor.categorical or not _is_plain(column, n):
            column = _values(factor, data)
            shapes.append(_shape(factor, column, data))
        else:
            shapes.append(None)
        values.append(column)
    design = _layout(formula, tuple(shapes))
    return design, design.assemble(values, n), values


def _built(formula: Formula, data: Sample) -> Built:
    return data.shared(formula, lambda: build_design(formula, data))


def _is_plain(values: np.ndarray, n: int) -> bool:
    return values.shape == (n,) and values.dtype.kind in "fiub"


def _same_inputs(factor: Factor, data: Sample, like: Sample) -> bool:
    for name in factor.expression.names:
        if not (name in data and name in like and data[name] is like[name]):
            return False
    return bool(factor.expression.names)


def _values(factor: Factor, data: Sample) -> np.ndarray:
    if factor.column is not None:
        return plain_column(factor.column, data)
    names = factor.expression.names
    inputs = {name: _checked(name, data) for name in names if name in data}
    with np.errstate(all="ignore"):
        values = factor.expression(inputs if len(inputs) == len(names) else data)
    return np.full(data.n_rows, values) if values.ndim == 0 else values


def plain_column(name: str, data: Sample) -> np.ndarray:
    """A column, with the search for missing numbers left to the solver, which does it for free."""
    values = data[name]
    return values if _is_plain(values, data.n_rows) else _checked(name, data)


def _checked(name: str, data: Sample) -> np.ndarray:
    if is_text(data[name]) and data[name].shape == (data.n_rows,):
        return data.shared(("labels", name), lambda: labels(name, data[name]))
    return data.numbers(name)


def _shape(factor: Factor, values: np.ndarray, data: Sample) -> Shape:
    if values.ndim > 2 or (values.ndim == 2 and factor.categorical):
        raise UsageError(f"'{factor.label}' has shape {values.shape}, which a formula cannot take.")
    if not (factor.categorical or is_text(values)):
        return None if values.ndim == 1 else values.shape[1]
    if factor.column is None:
        return tuple(np.unique(labels(factor.label, values)).tolist())
    return tuple(data.levels(factor.column).tolist())


def _expanded(factor: Factor, values: np.ndarray, shape: Shape) -> np.ndarray:
    """A row for each of a factor's columns or categories."""
    if isinstance(shape, tuple):
        matches = np.array(shape)[:, None] == values
        refuse(factor.label, values, ~matches.any(axis=0), "has a category that the fit never saw")
        return matches
    if values.shape[1:] != (shape,):
        raise DataError(f"'{factor.label}' has shape {values.shape}, unlike in training.")
    return values.T


@lru_cache(maxsize=256)
def _layout(formula: Formula, shapes: tuple[Shape, ...]) -> Design:
    factors = formula.factors
    position = {factor: j for j, factor in enumerate(factors)}
    categorical = {f for f, shape in zip(factors, shapes, strict=True) if isinstance(shape, tuple)}
    spanned: set[frozenset[Factor]] = set()
    products: list[tuple[Part, ...]] = []
    for term in formula.terms:
        for coded in _codings(term, categorical, spanned):
            choices = [_parts(position[f], shapes[position[f]], full) for f, full in coded.items()]
            if len(products) + math.prod(map(len, choices)) > MAX_COLUMNS:
                name = ":".join(factor.label for factor in term)
                raise UsageError(f"With '{name}' the design has more than {MAX_COLUMNS} columns.")
            products += [parts[::-1] for parts in product(*choices[::-1])]

    def name_of(j: int, which: int | None) -> str:
        shape = shapes[j]
        if which is None:
            return factors[j].label
        return f"{factors[j].label}[{shape[which] if isinstance(shape, tuple) else which}]"

    names = [":".join(name_of(*part) for part in parts) or "intercept" for parts in products]
    return Design(formula, factors, shapes, tuple(products), tuple(names))


def _codings(
    term: Term, categorical: set[Factor], spanned: set[frozenset[Factor]]
) -> list[dict[Factor, bool]]:
    """Blocks of columns that add to `spanned` what `term` spans, and nothing twice.

    A block maps each factor to whether its first category is kept. With all its categories a
    factor also spans the term without it, so a term is a sum over subsets of its categorical
    factors, each without first categories.
    """
    optional = [factor for factor in term if factor in categorical]
    if len(optional) > 12:
        raise UsageError("A term may hold at most 12 categorical factors.")
    blocks = []
    for size in range(len(optional), -1, -1):
        for left_out in combinations(optional, size):
            present = [factor for factor in term if factor not in left_out]
            if frozenset(present) not in spanned:
                spanned.add(frozenset(present))
                blocks.append(dict.fromkeys(present, False))
    if len(blocks) == 2 ** len(optional):
        return [dict.fromkeys(term, True)]
    if len(blocks) == 2 and blocks[0].keys() < blocks[1].keys():  # nested, as in a / b
        return [{factor: factor not in blocks[0] for factor in blocks[1]}]
    return blocks


def _parts(factor: int, shape: Shape, full: bool) -> list[Part]:
    if shape is None:
        return [(factor, None)]
    which = range(not full, len(shape)) if isinstance(shape, tuple) else range(shape)
    return [(factor, index) for index in which]
