from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from simstudy import NotEstimable, Sample, UsageError
from simstudy.core.streams import generator, swap_global
from simstudy.learners.fitting import fit, predictions
from simstudy.learners.folds import Folds


@dataclass(frozen=True)
class Constant:
    """Predicts a summary of the response, plus noise from both sources of chance."""

    summary: object = np.mean
    noise: float = 0.0

    def train(self, task, rng):
        value = self.summary(task.y) + self.noise * (rng.normal() + np.random.normal())
        return SimpleNamespace(predict=lambda data: np.full(data.n_rows, value))


def sample(key=b"key"):
    w, noise = np.random.default_rng(0).normal(size=(2, 30))
    a = np.arange(30) % 2
    return Sample({"W": w, "A": a, "Y": w + a + noise}).bound(key)


def test_equal_fits_are_shared_and_others_are_not():
    data = sample()
    first = fit(Constant(noise=1), data, "Y", ["W"])
    assert fit(Constant(noise=1.0), data, "Y", ("W",)) is first
    assert fit(LinearRegression(), data, "Y", ["W"]) is fit(LinearRegression(), data, "Y", ["W"])
    others = [
        fit(Constant(noise=2), data, "Y", ["W"]),
        fit(Constant(noise=1), data, "A", ["W"]),
        fit(Constant(noise=1), data, "Y", ["W", "A"]),
        fit(Constant(noise=1), data.with_roles(weights="A"), "Y", ["W"]),
        fit(Constant(noise=1), data.assign({"Y": 0}), "Y", ["W"]),
    ]
    assert first not in others
    assert not first.predict(data).flags.writeable


def test_two_lambdas_are_two_learners():
    data = sample()
    learners = [Constant(lambda y: y.min()), Constant(lambda y: y.max())]
    fitted = [predictions(learner, data, "Y", [])[0] for learner in learners]
    assert fitted == [data["Y"].min(), data["Y"].max()]


def test_a_callers_results_do_not_depend_on_who_fitted_first():
    def caller(data, key):
        outer = swap_global(generator(key).bit_generator)
        results = (
            np.random.normal(),
            predictions(Constant(noise=1), data, "Y", [])[0],
            np.random.normal(),
        )
        swap_global(outer)
        return results

    shared = sample()
    caller(shared, b"first")
    assert caller(shared, b"second") == caller(sample(), b"second")
    assert caller(sample(b"other"), b"second")[1] != caller(shared, b"second")[1]


def test_cross_fitting_agrees_with_a_plain_loop():
    data, folds = sample(), Folds(3)
    trained = data["W"] > -1
    x = np.column_stack([np.ones(30), data["W"], data["A"]])
    expected = np.empty(30)
    for held in folds.held_out(data):
        b = np.linalg.lstsq(x[trained & ~held], data["Y"][trained & ~held])[0]
        expected[held] = b[0] + b[1] * data["W"][held] + b[2]
    found = predictions(
        LinearRegression(), data, "Y", ["W", "A"], folds=folds, where=trained, at={"A": 1}
    )
    assert found == pytest.approx(expected)


def test_no_rows_are_not_estimable_and_a_non_learner_is_refused():
    with pytest.raises(NotEstimable, match="no rows to fit 'Y'"):
        predictions(Constant(), sample(), "Y", [], where=np.zeros(30, dtype=bool))
    with pytest.raises(UsageError, match="is not a learner"):
        fit("glm", sample(), "Y", [])
