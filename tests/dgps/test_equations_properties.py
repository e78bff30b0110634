"""Random systems, whose closed forms must agree with plain averages over a large sample."""

from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy import NotEstimable
from simstudy.dgps.equations import Equations

TERMS = ["{a}", "{a} - {b}/2", "{a}*{b}/2", "sin({a}) + {b}", "ifelse({a} > 0.5, {b}, 1)"]
FAMILIES = ["{}", "normal({}, 1)", "{} + uniform(0, 2)", "poisson(abs({}))", "bernoulli(expit({}))"]
TREATMENTS = ["bernoulli(expit(({})/4))", "({})/4 + logistic() > 0"]
ROWS = 40_000


@st.composite
def laws(draw):
    variables = {"U": "uniform(0, 2)", "V": "bernoulli(0.4)"}
    for name in ("W", "A", "M", "Y"):
        a, b = (draw(st.sampled_from(list(variables)[::-1])) for _ in range(2))
        term = draw(st.sampled_from(TERMS)).format(a=a, b=b)
        variables[name] = draw(st.sampled_from(TREATMENTS if name == "A" else FAMILIES)).format(
            term
        )
    hidden = draw(st.lists(st.sampled_from(["U", "V", "W", "M"]), unique=True))
    return Equations(variables, hidden=hidden, targets={"mean": "Y"}, draws=ROWS)


def is_centred(values, error=0.0):
    return abs(values.mean()) <= 5 * np.hypot(values.std() / len(values) ** 0.5, error) + 1e-9


@settings(max_examples=40)
@given(laws())
def test_truths_and_regressions_agree_with_a_large_sample(law):
    data = law.sample(ROWS, np.random.default_rng(0))
    y0, y1, treated = data.hidden["Y0"], data.hidden["Y1"], data["A"] == 1
    effect = y1 - y0
    plain = {
        "ey0": y0,
        "ey1": y1,
        "att": effect[treated],
        "atc": effect[~treated],
        "mean": data["Y"],
    }
    for target, values in plain.items():
        assert is_centred(values - law.truth()[target], law.truth_mcse()[target]), target
    given = [np.ones(ROWS), *(data[name] for name in data.covariates)]
    with suppress(NotEstimable):
        residuals = data["A"] - law.propensity(data)
        assert all(is_centred(residuals * column) for column in given)
    with suppress(NotEstimable):
        residuals = data["Y"] - law.outcome_regression(data)
        assert all(is_centred(residuals * column) for column in [*given, data["A"]])
