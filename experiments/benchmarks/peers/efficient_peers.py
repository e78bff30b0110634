"""CPU milliseconds per replication for the Python peers (n=800, GLM nuisances, one thread).

Usage: python efficient_peers.py [replications=20] [poor|good]
Data generation, imports and one warm-up call are not timed. The bootstrap
row (200 resamples) runs a tenth as many replications.
"""

import os
import sys
import time
import warnings

for name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{name}_NUM_THREADS"] = "1"

import doubleml
import numpy as np
import pandas as pd
import statspai as sp
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

N = 800
COVARIATES = ["x1", "x2", "x3"]
COLUMNS = {"y": "y", "treat": "a", "covariates": COVARIATES}


def draw(rng, strength):
    x1, x2, x3 = rng.normal(size=(N, 3)).T
    a = rng.binomial(1, expit(strength * (1.8 * x1 - 1.2 * x2)))
    y = a * (1 + 0.5 * x1) + x1 + 0.5 * x3 + rng.normal(size=N)
    return pd.DataFrame({"x1": x1, "x2": x2, "x3": x3, "a": a, "y": y})


def logistic():
    return LogisticRegression(C=np.inf, solver="newton-cholesky")


def tmle(data, **extra):
    # The peer always runs its Super Learner CV; two folds is its cheapest setting.
    return sp.tmle(
        data,
        **COLUMNS,
        outcome_library=[LinearRegression()],
        propensity_library=[logistic()],
        n_folds=2,
        **extra,
    ).estimate


def irm(data):
    frame = doubleml.DoubleMLData(data, "y", "a", COVARIATES)
    return doubleml.DoubleMLIRM(frame, LinearRegression(), logistic(), n_folds=5).fit().coef[0]


PEERS = {
    "statspai tmle": tmle,
    "statspai aipw, no cross-fitting": lambda d: sp.aipw(d, **COLUMNS, cross_fit=False).estimate,
    "statspai aipw, 5 folds": lambda d: sp.aipw(d, **COLUMNS).estimate,
    "statspai ipw, sandwich se": lambda d: sp.ipw(d, **COLUMNS, se_method="sandwich").estimate,
    "statspai ctmle, greedy, 5 folds": lambda d: (
        sp.ctmle(d, **COLUMNS, outcome_library=[LinearRegression()], n_folds=2).estimate
    ),
    "statspai tmle, bootstrap 200": lambda d: tmle(d, se_method="bootstrap", n_boot=200),
    "DoubleML IRM, 5 folds": irm,
}


def main():
    reps = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    overlap = sys.argv[2] if len(sys.argv) > 2 else "poor"
    rng = np.random.default_rng(1)
    samples = [draw(rng, {"poor": 1, "good": 1 / 2.25}[overlap]) for _ in range(reps)]
    warnings.simplefilter("ignore")
    print(
        f"statspai {sp.__version__}, DoubleML {doubleml.__version__}, {overlap} overlap, true ATE 1"
    )
    for label, fit in PEERS.items():
        slow = "bootstrap" in label
        batch = samples[: max(1, reps // 10)] if slow else samples
        (tmle if slow else fit)(batch[0])
        start = time.process_time()
        estimates = [fit(data) for data in batch]
        ms = 1000 * (time.process_time() - start) / len(batch)
        print(f"{label:34s}{ms:9.1f} CPU ms/rep  reps={len(batch)}  mean={np.mean(estimates):.3f}")


if __name__ == "__main__":
    main()
