from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from simstudy.core.identity import describe, describe_call


@dataclass(frozen=True)
class Law:
    mean: float = 0.0
    weights: dict = field(default_factory=dict)
    inner: object = None


class Plain:
    def __init__(self, size=3):
        self.size = size


def estimator(data, rng, ddof=1, trim=0.0):
    pass


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Law(), Law(0, {}, None)),
        (Law(2), Law(np.float64(2))),
        (Law(-0.0), Law(0)),
        (Law(weights={"a": 1, "b": [2]}), Law(weights={"b": (2.0,), "a": 1})),
        (estimator, partial(estimator, ddof=1.0)),
        (partial(estimator, trim=1, ddof=0), partial(partial(estimator, ddof=0), trim=1)),
        (Ridge(), Ridge(alpha=1)),
    ],
)
def test_equal_options_have_one_description(one, other):
    assert describe(one) == describe(other)


def test_different_options_have_different_descriptions():
    values = [None, "1", 1, True, 0.1, 0.1 + 1e-16, np.nan, np.inf, [1], np.ones(2), np.ones(3)]
    values += [Law(), Law(1), Plain(), Plain(4), Ridge(), Ridge(2), partial(estimator, ddof=0)]
    assert len({describe(Law(inner=value)) for value in values}) == len(values)


def test_a_config_and_the_object_that_it_builds_agree():
    options = {"weights": {}, "mean": 2.0, "inner": Plain(4)}
    assert (
        describe_call(Law, options) == describe(Law(**options)) == "Law(inner=Plain(size=4),mean=2)"
    )
