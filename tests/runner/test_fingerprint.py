import threading

import numpy as np
import pytest

from simstudy.runner.fingerprint.code import Fingerprinter

CELL = """
import functools
import numpy as np

SCALE = 2
TABLE = np.arange(3.0)
UNUSED = 1

@functools.cache
def helper(x, power=1):
    return SCALE * x**power

class Model:
    offset = 0
    def predict(self, x):
        return helper(x) + self.offset + TABLE[1]

def make(shift):
    return lambda data, rng: Model().predict(data) + shift

estimator = make(0.5)
"""


def fingerprint(value):
    found = Fingerprinter().of(value)
    return found.own, found.code


def of_cell(text):
    space = {"__name__": "__main__"}
    exec(text, space)
    return fingerprint(space["estimator"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE = 2", "SCALE = 3"),
        ("arange(3.0)", "arange(1.0, 4.0)"),
        ("power=1", "power=2"),
        ("SCALE * x", "SCALE + x"),
        ("offset = 0", "offset = 1"),
        ("make(0.5)", "make(0.6)"),
    ],
)
def test_whatever_a_function_reaches_counts(old, new):
    assert of_cell(CELL.replace(old, new)) != of_cell(CELL)


@pytest.mark.parametrize(("old", "new"), [("UNUSED = 1", "UNUSED = 2"), ("class", "# A\n\nclass")])
def test_comments_and_neighbours_do_not(old, new):
    assert of_cell(CELL.replace(old, new)) == of_cell(CELL)


def test_a_file_named_in_the_options_counts_by_its_contents(tmp_path):
    path = tmp_path / "design.txt"
    path.write_text("1")
    before = fingerprint({"design": str(path)})
    path.write_text("2")
    assert fingerprint({"design": str(path)}) != before


def test_a_large_array_counts_whole():
    values = np.zeros(100_000)
    before = fingerprint(values)
    values[50_000] = 1e-300
    assert fingerprint(values) != before


def test_what_cannot_be_read_is_named():
    assert Fingerprinter().of(threading.Lock()).unreadable == ("a lock",)
