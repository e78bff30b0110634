import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import UsageError
from simstudy.core.expressions import parse

COLUMNS = {
    "K": np.array([1, 2, 3]),
    "flag": np.array([True, False, True]),
    "site": np.array(["a^b", "in", "x.y"], dtype=object),
    "W": np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 9]]),
    "X.1": np.array([5, 6, 7]),
    "lambda": np.array([0.5, 1, 2]),
    "body mass": np.array([60, 70, 80]),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("K^2", [1, 4, 9]),
        ("-K^2 + 2*K**-1", [1, -3, -9 + 2 / 3]),
        ("2^K^2", [2, 16, 512]),
        ("flag + flag - 1.e0*(K > 1)", [2, -1, 1]),
        ("K > 1 & K < 3 | K == 1", [1, 1, 0]),
        ("!K == 2 && flag", [1, 0, 1]),
        ("1 < K <= 2", [0, 1, 0]),
        ("(site == 'a^b') + 2*(site != \"in\") + 4*(site == 'x.y')", [3, 0, 6]),
        ("ifelse(flag, max(K, 2), plogis(0))", [2, 0.5, 3]),
        ("X.1 + lambda + `body mass`", [65.5, 77, 89]),
        ("cos(pi * K)", [-1, 1, -1]),
        ("W[0] + sum(W[1:])", [6, 15, 24]),
        ("W @ [1, 0, -1] + [K, 1, 0] @ W", [1, 11, 27]),
        ("W * K", [[1, 2, 3], [8, 10, 12], [21, 24, 27]]),
        ("K +\n 1", [2, 3, 4]),
        (" + ".join(["K"] * 300), [300, 600, 900]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_values(text, expected):
    expression = parse(text)
    assert expression(COLUMNS) == pytest.approx(np.array(expected))


def test_an_expression_survives_pickling():
    copy = pickle.loads(pickle.dumps(parse("X.1 * K + X.1")))
    assert (copy.names, list(copy(COLUMNS))) == (("X.1", "K"), [10, 18, 28])


@given(st.floats(0.1, 9), st.floats(-3, 3), st.floats(0.1, 9))
def test_precedence_is_that_of_arithmetic(a, b, c):
    value = parse("a - b / c * a^b - -c")({"a": a, "b": b, "c": c})
    assert value == pytest.approx(a - b / c * a**b + c)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k + 1", "Did you mean 'K'"),
        ("sqroot(K)", "Did you mean 'sqrt'"),
        ("log(K, K)", "takes 1 argument"),
        ("K +", "Cannot read"),
        ("(K).real", "not allowed"),
        ("{K}", "not allowed"),
        ("K[0]", "need a vector"),
        ("W[3]", "elements 0 to 2"),
        ("W[0:4]", "elements 0 to 2"),
        ("W[K]", "whole number"),
        ("site * 2", "text can only be compared"),
        ("1 / 0", "division by zero"),
        (" + ".join(["K"] * 5000), "too many terms"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        parse(text)(COLUMNS)
