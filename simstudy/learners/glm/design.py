"""From a formula and a sample to the columns of a design matrix."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, product

import numpy as np

from simstudy.core.columns import is_text, labels, numbers, refuse
from simstudy.core.errors import DataError, UsageError
from simstudy.core.sample import Sample
from simstudy.learners.glm.formula import Factor, Formula, Term
from simstudy.learners.glm.solver import MAX_COLUMNS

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

    def columns(self, data: Sample, values: list[np.ndarray] | None = None) -> np.ndarray:
        """The design transposed, (p, n). It may hold NaN: `check` names the cause."""
        if values is None:
            values = [_values(factor, data) for factor in self.factors]
        blocks = [
            column if shape is None and column.ndim == 1 else _expanded(factor, column, shape)
            for factor, column, shape in zip(self.factors, values, self.shapes, strict=True)
        ]
        result = np.empty((len(self.products), data.n_rows))
        for position, parts in enumerate(self.products):
            if not parts:
                result[position] = 1.0
                continue
            factor, which = parts[0]
            result[position] = blocks[factor] if which is None else blocks[factor][which]
            for factor, which in parts[1:]:
                result[position] *= blocks[factor] if which is None else blocks[factor][which]
        result.setflags(write=False)
        return result

    def offset(self, data: Sample) -> np.ndarray | None:
        offsets = [numbers(f.label, _values(f, data)) for f in self.formula.offsets]
        return np.sum(offsets, axis=0) if offsets else None

    def check(self, data: Sample) -> None:
        """Raise for the first column, or expression, that is not finite."""
        for name in self.formula.names:
            if name in data and not is_text(data[name]):
                data.numbers(name)
        for name, column in zip(self.names, self.columns(data), strict=True):
            numbers(name, column)


def design_of(formula: Formula, data: Sample) -> tuple[Design, np.ndarray]:
    """The design, and its columns on `data`."""
    factors = _factors(formula)
    values = [_values(factor, data) for factor in factors]
    shapes = [_shape(factor, column, data) for factor, column in zip(factors, values, strict=True)]
    design = _layout(formula, tuple(shapes))
    return design, design.columns(data, values)


@cache
def _factors(formula: Formula) -> tuple[Factor, ...]:
    return tuple(dict.fromkeys(factor for term in formula.terms for factor in term))


def _values(factor: Factor, data: Sample) -> np.ndarray:
    name = factor.column
    if name is None:
        inputs = {name: _checked(name, data) for name in factor.expression.names if name in data}
        with np.errstate(all="ignore"):
            values = factor.expression(
                inputs if len(inputs) == len(factor.expression.names) else data
            )
        return np.full(data.n_rows, values) if np.ndim(values) == 0 else values
    values = data[name]
    if values.dtype.kind in "fiub" and values.shape[:1] == (data.n_rows,):
        return values
    return _checked(name, data)


def _checked(name: str, data: Sample) -> np.ndarray:
    if is_text(data[name]):
        return data.levels(name)[data.indicators(name, data.levels(name)).argmax(axis=1)]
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
    factors = _factors(formula)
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
