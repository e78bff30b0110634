import numpy as np
import pytest
from scipy import stats

from simstudy.core.errors import NotEstimable, UsageError
from simstudy.core.sample import Sample
from simstudy.estimators.gaussian_gcomp import GaussianGComputation
from simstudy.learners.glm import GLM

RNG = np.random.default_rng(0)
W, A = RNG.beta(0.5, 1, 300), RNG.integers(2, size=300)


def test_the_effect_is_integrated_over_the_restricted_law():
    mean, spread = W.mean(), W.std()
    expected = stats.truncnorm(-mean / spread, (1 - mean) / spread, mean, spread).expect(np.sqrt)
    estimator = GaussianGComputation(GLM("sqrt(W)", "linear"), support=[0, 1])
    result = estimator({"W": W, "A": A, "Y": A * np.sqrt(W)})
    assert result.estimate == pytest.approx(expected, abs=2e-4)
    assert abs(result.estimate - np.sqrt(W).mean()) > 0.05


def test_the_law_has_the_weighted_covariance_of_the_covariates():
    x, weights = RNG.normal(size=(300, 2)) + 3 * W[:, None], RNG.uniform(0.1, 2, 300)
    data = Sample({"X": x, "W": W, "A": A, "Y": A * x[:, 1] * W, "w": weights}, {"weights": "w"})
    result = GaussianGComputation(GLM("I(X[1] * W)", "linear"))(data)
    assert result.estimate == pytest.approx(np.average(x[:, 1] * W, weights=weights), abs=2e-3)


def test_a_wrong_support_is_named():
    with pytest.raises(NotEstimable, match="within the support"):
        GaussianGComputation(support=[5, 6])({"W": W, "A": A, "Y": W})
    with pytest.raises(UsageError, match="low < high"):
        GaussianGComputation(support=[1, 0])
