from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit

from simstudy import NotEstimable, Sample, UsageError
from simstudy.learners.fitting import fit
from simstudy.learners.hal import HAL
from simstudy.learners.hal.basis import StepBasis, choose_knots


def dense_basis(x, counts):
    """The basis matrix as it is defined, the constant first."""
    columns = [np.ones(len(x))]
    for degree, count in enumerate(counts, 1):
        for block in combinations(range(x.shape[1]), degree):
            for knots in product(*(choose_knots(x[:, j], count) for j in block)):
                columns.append(1.0 * (x[:, block] >= knots).all(axis=1))
    return np.array(columns).T


def draw(n=200, p=3, binary=False, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    x[:, -1] = np.round(x[:, -1])
    y = np.sin(2 * x[:, 0]) + (x[:, 0] > 0) * x[:, -1] + rng.normal(size=n)
    return {"X": x, "Y": 1.0 * (y > 0) if binary else y, "w": rng.integers(0, 3, n)}


def trained(learner, columns, **roles):
    data = Sample(columns, roles)
    result = fit(learner, data, "Y", ["X"])
    return result.model, result.predict(data)


@given(st.integers(2, 40), st.integers(1, 4), st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_products_with_the_basis_equal_those_of_its_matrix(n, p, counts):
    rng, x = np.random.default_rng(0), draw(n, p)["X"]
    basis, dense = StepBasis(x, counts), dense_basis(x, counts)
    cells, weights, coefficients = basis.cells(x), rng.random(n), rng.normal(size=basis.size)
    assert np.array_equal(basis.columns(x, np.arange(basis.size)), dense)
    assert np.allclose(basis.combine(cells, coefficients), dense @ coefficients)
    assert np.allclose(basis.totals(cells, weights), weights @ dense)
    assert np.allclose(basis.gram(cells, weights), dense.T * weights @ dense)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("n", "p"), [(30, 3), (200, 3), (150, 14)])
@pytest.mark.parametrize("penalty", [0.02, 0.001])
def test_the_fit_meets_the_lassos_optimality_conditions(binary, n, p, penalty):
    columns = draw(n, p, binary)
    model, fitted = trained(HAL(penalty=penalty), columns, weights="w")
    residuals = columns["w"] / columns["w"].sum() * (columns["Y"] - fitted)
    score = residuals @ dense_basis(columns["X"], (20, 5)) / penalty
    signs = np.sign(model.coefficients[1:])
    assert abs(score[0]) < 1e-5
    assert np.abs(score).max() < 1 + 1e-5
    assert score[1:][signs != 0] == pytest.approx(signs[signs != 0], abs=1e-5)


def test_cross_validation_agrees_with_scikit_learn():
    columns = draw() | {"fold": np.arange(200) % 5}
    options = {"knots": (8, 2), "n_penalties": 20, "penalty_ratio": 0.01, "folds": "fold"}
    model, fitted = trained(HAL(patience=None, **options), columns)
    dense = dense_basis(columns["X"], (8, 2))[:, 1:]
    folds = PredefinedSplit(columns["fold"])
    peer = LassoCV(alphas=model.penalties, cv=folds, tol=1e-10, max_iter=100_000)
    peer.fit(dense, columns["Y"])
    assert model.penalty == pytest.approx(peer.alpha_)
    assert 2 * model.cv_risk == pytest.approx(peer.mse_path_.mean(axis=1), rel=2e-3)
    assert fitted == pytest.approx(peer.predict(dense), abs=1e-5)


@pytest.mark.parametrize("binary", [False, True])
def test_stopping_early_finds_the_same_penalty(binary):
    early, whole = (trained(HAL(patience=p), draw(binary=binary))[0] for p in (25, None))
    assert early.penalty == whole.penalty
    assert len(early.penalties) < len(whole.penalties) == 100


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1.0), (0.0, 1e-9), (-5.0, 1e9)])
def test_units_and_monotone_changes_of_the_features_do_not_matter(shift, scale):
    columns = draw()
    changed = {"X": np.exp(columns["X"]), "Y": shift + scale * columns["Y"]}
    moved = (trained(HAL(), changed)[1] - shift) / scale
    assert moved == pytest.approx(trained(HAL(), columns)[1], abs=1e-5)


def test_with_nothing_to_learn_it_is_the_mean():
    columns = draw()
    assert trained(HAL(), columns | {"Y": np.full(200, 3.5)})[1] == pytest.approx(3.5)
    assert trained(HAL(), columns | {"X": np.ones(200)})[1] == pytest.approx(columns["Y"].mean())
    data = Sample(columns)
    assert fit(HAL(), data, "Y", []).predict(data) == pytest.approx(columns["Y"].mean())


def test_names_what_is_wrong():
    with pytest.raises(NotEstimable, match="constant"):
        trained(HAL(), draw() | {"Y": np.ones(200)})
    with pytest.raises(UsageError, match="the limit is 250,000"):
        trained(HAL(), draw(50, 200))
    with pytest.raises(UsageError, match="positive counts"):
        HAL(knots=[20, 0])
    with pytest.raises(UsageError, match="penalty"):
        HAL(penalty="cv")
