"""CPU microseconds for one binomial regression fit with its treatment SE, on one thread.

Usage: python glm_peers.py [CPU seconds per cell, default 0.5]
Needs numpy, scipy, statsmodels, scikit-learn and edi_kernels.

p counts every column, intercept and treatment included. Each library runs at its default
tolerance, except scikit-learn (1e-8 in place of 1e-4). A cell cycles through several data sets
whose MLE is interior and reports the median over passes. The last two columns give the largest
distance from a tightly converged fit, so that a fast but wrong answer shows.
"""

import os

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"

import sys
import time
import warnings
from functools import partial
from importlib.metadata import version

import edi_kernels
import numpy as np
import statsmodels.api as sm
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

SHAPES = [(200, 4, 20), (1000, 7, 10), (100_000, 10, 1)]  # n, p, number of data sets


def draw(link, n, p, rng):
    z = rng.uniform(-1, 1, (n, p - 2))
    w = rng.permutation(np.arange(n) % 2)
    signal = z @ np.resize([1.0, -1.0], p - 2)
    if link == "logit":
        prob = expit(-0.5 + 0.5 * w + signal / np.sqrt(p - 2))
    else:
        prob = 0.4 + 0.15 * w + 0.15 * signal / (p - 2)
    return np.asfortranarray(np.column_stack([np.ones(n), w, z])), 1.0 * (rng.random(n) < prob)


def treatment_se(information):
    return np.sqrt(np.linalg.inv(information)[1, 1])


def edi_logit(X, y):
    fit = edi_kernels.fast_logistic_regression(X, y)
    return fit["b"][1], treatment_se(fit["XtWX"])


def edi_identity(X, y):
    fit = edi_kernels.fast_identity_binomial_regression_with_var(X, y, j=2)  # j counts from 1
    return fit["b"][1], np.sqrt(fit["ssq_b_j"])


def statsmodels_glm(link, X, y, **options):
    link = sm.families.links.Logit() if link == "logit" else sm.families.links.Identity()
    fit = sm.GLM(y, X, family=sm.families.Binomial(link)).fit(**options)
    return fit.params[1], fit.bse[1]


def statsmodels_logit(X, y):
    fit = sm.Logit(y, X).fit(disp=0)
    return fit.params[1], fit.bse[1]


def sklearn_logit(X, y):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", fit_intercept=False, tol=1e-8)
    beta = model.fit(X, y).coef_[0]
    mu = expit(X @ beta)  # scikit-learn gives no variance, so it is computed here and timed
    return beta[1], treatment_se((X.T * (mu * (1 - mu))) @ X)


PEERS = {
    "logit": {
        "edi_kernels": edi_logit,
        "statsmodels GLM": partial(statsmodels_glm, "logit"),
        "statsmodels Logit": statsmodels_logit,
        "scikit-learn": sklearn_logit,
    },
    "identity": {  # scikit-learn has no identity-link binomial model
        "edi_kernels": edi_identity,
        "statsmodels GLM": partial(statsmodels_glm, "identity"),
    },
}


def microseconds(fit, data, budget):
    passes = []
    while len(passes) < 3 or sum(passes) < budget:
        start = time.process_time()
        for X, y in data:
            fit(X, y)
        passes.append(time.process_time() - start)
    return 1e6 * np.median(passes) / len(data)


def main():
    budget = float(sys.argv[1]) if len(sys.argv) > 1 else 0.5
    warnings.simplefilter("ignore")  # statsmodels warns about the identity link on every fit
    print(
        ", ".join(
            f"{m} {version(m)}" for m in ("edi_kernels", "statsmodels", "scikit-learn", "numpy")
        )
    )
    print(f"{'link':9}{'n':>7}{'p':>4}  {'peer':18}{'CPU us/fit':>11}{'est err':>10}{'SE err':>10}")
    for link, peers in PEERS.items():
        for n, p, count in SHAPES:
            rng = np.random.default_rng([n, p])
            data = [draw(link, n, p, rng) for _ in range(count)]
            exact = np.array(
                [statsmodels_glm(link, *d, tol=1e-11, tol_criterion="params") for d in data]
            )
            for name, fit in peers.items():
                err = np.abs(np.array([fit(*d) for d in data]) - exact).max(axis=0)  # also warms up
                cost = microseconds(fit, data, budget)
                print(
                    f"{link:9}{n:7}{p:4}  {name:18}{cost:11.0f}{err[0]:10.0e}{err[1]:10.0e}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
