"""The right-hand side of a model formula, in R's notation, as a list of terms."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

from simstudy.core.errors import UsageError
from simstudy.core.expressions import Expression, parse

MAX_TERMS = 5000
_NAME = re.compile(r"`[^`]+`|[^\W\d][\w.]*|\.[^\W\d][\w.]*")
_NUMBER = re.compile(r"\d[\d.]*")


@dataclass(frozen=True, eq=False)
class Factor:
    """A column or an expression of columns. `categorical` if it was wrapped in C()."""

    label: str
    expression: Expression
    categorical: bool = False

    @cached_property
    def column(self) -> str | None:
        """The column's name, if the factor is nothing more."""
        names = self.expression.names
        return names[0] if names and self.expression.text.strip("` ") == names[0] else None


Term = tuple[Factor, ...]  # a product of factors; the intercept is ()


@dataclass(frozen=True, eq=False)
class Formula:
    """Terms in R's order: the intercept, main effects, then interactions by degree."""

    terms: tuple[Term, ...]
    offsets: tuple[Factor, ...] = ()

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The columns that it reads."""
        factors = [factor for term in (*self.terms, self.offsets) for factor in term]
        return tuple(dict.fromkeys(name for f in factors for name in f.expression.names))


@cache
def parse_formula(text: str, features: tuple[str, ...] = ()) -> Formula:
    """`.` stands for the sum of `features`."""
    try:
        return _Parser(text, features).formula()
    except RecursionError:
        raise UsageError(f"The formula '{text[:40]}...' is nested too deeply.") from None


def _column(name: str) -> Factor:
    if not name or "`" in name:
        raise UsageError(f"A column named '{name}' cannot enter a formula.")
    return Factor(name, parse(f"`{name}`"))


class _Parser:
    """Recursive descent. From loosest to tightest: `+ -`, `* /`, `:`, `^`."""

    def __init__(self, text: str, features: tuple[str, ...]) -> None:
        self.text, self.features = text, features
        self.rest = text.strip().removeprefix("~").lstrip()
        self.intercept = True
        self.negated = False
        self.offsets: list[Factor] = []
        self.factors: dict[str, Factor] = {}

    def formula(self) -> Formula:
        if "~" in re.sub(r"""`[^`]*`|"[^"]*"|'[^']*'""", "", self.rest):
            raise self.error("give only the right-hand side; the estimator knows the response")
        terms = self.sum()
        if self.rest:
            raise self.error(f"expected an operator before '{self.rest}'")
        terms = sorted([term for term in terms if term], key=len)
        if not (terms or self.intercept):
            raise self.error("it has no term")
        return Formula(((),) * self.intercept + tuple(terms), tuple(self.offsets))

    def sum(self) -> list[Term]:
        terms = [] if self.rest.startswith(("-", "+")) else self.product()
        while sign := self.take("+", "-"):
            self.negated ^= sign == "-"
            other = self.product()
            self.negated ^= sign == "-"
            if sign == "+":
                terms = self.distinct(terms + other)
            else:
                removed = set(map(frozenset, other))
                terms = [term for term in terms if frozenset(term) not in removed]
        return terms

    def product(self) -> list[Term]:
        terms = self.interaction()
        while operator := self.take("*", "/"):
            other = self.interaction()
            if operator == "*":
                terms = self.distinct(terms + other + self.crossed(terms, other))
            else:
                whole = tuple(factor for term in terms for factor in term)
                terms = self.distinct(terms + self.crossed([whole], other))
        return terms

    def interaction(self) -> list[Term]:
        terms = self.power()
        while self.take(":"):
            terms = self.crossed(terms, self.power())
        return terms

    def power(self) -> list[Term]:
        terms = group = self.atom()
        if self.take("^", "**"):
            degree = self.match(_NUMBER)
            if len(group) == 1:  # R would silently ignore the power
                name = ":".join(factor.label for factor in group[0])
                raise self.error(f"write a power as I({name}^{degree or 2})")
            if not degree.isdecimal() or int(degree) < 1:
                raise self.error("the degree of interactions after ^ must be 1, 2, ...")
            for _ in range(min(int(degree), len(group)) - 1):
                terms = self.distinct(terms + self.crossed(group, terms))
        return terms

    def atom(self) -> list[Term]:
        if self.take("("):
            terms = self.sum()
            if not self.take(")"):
                raise self.error("a bracket is not closed")
            return terms
        if name := self.match(_NAME):
            return self.variable(name)
        if self.take("."):
            return [(self.factors.setdefault(name, _column(name)),) for name in self.features]
        number = self.match(_NUMBER)
        if number not in ("0", "1"):
            found = f"'{number or self.rest}'" if number or self.rest else "the end"
            raise self.error(f"expected a term but found {found}; arithmetic goes inside I()")
        self.intercept = (number == "1") != self.negated
        return [()] if number == "1" else []

    def variable(self, name: str) -> list[Term]:
        if not self.rest.startswith(("(", "[")):
            factor = _column(name.strip("`"))
        elif name in ("C", "factor", "as.factor", "offset"):
            inside = self.bracketed()
            factor = Factor(name + inside, parse(inside[1:-1]), categorical=name != "offset")
        else:
            label = name + self.bracketed()
            factor = Factor(label, parse(label))
        if name == "offset" and factor.label != name:
            self.offsets.append(factor)
            return []
        key = factor.label if factor.column == factor.label else factor.label.replace(" ", "")
        return [(self.factors.setdefault(key, factor),)]

    def bracketed(self) -> str:
        depth = 0
        for token in re.finditer(r"""`[^`]*`|"[^"]*"|'[^']*'|[][()]""", self.rest):
            depth += (token[0] in "([") - (token[0] in ")]")
            if depth == 0:
                inside, self.rest = self.rest[: token.end()], self.rest[token.end() :].lstrip()
                return inside
        raise self.error("a bracket is not closed")

    def crossed(self, left: list[Term], right: list[Term]) -> list[Term]:
        if len(left) * len(right) > 100 * MAX_TERMS:
            raise self.error(f"it expands to more than {MAX_TERMS} terms")
        return self.distinct([tuple(dict.fromkeys(a + b)) for a in left for b in right])

    def distinct(self, terms: list[Term]) -> list[Term]:
        first: dict[frozenset[Factor], Term] = {}
        for term in terms:
            first.setdefault(frozenset(term), term)
        if len(first) > MAX_TERMS:
            raise self.error(f"it expands to more than {MAX_TERMS} terms")
        return list(first.values())

    def take(self, *symbols: str) -> str:
        for symbol in symbols:
            if self.rest.startswith(symbol):
                self.rest = self.rest[len(symbol) :].lstrip()
                return symbol
        return ""

    def match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.rest)
        return self.take(found[0]) if found else ""

    def error(self, problem: str) -> UsageError:
        return UsageError(f"In the formula '{self.text}': {problem}.")
