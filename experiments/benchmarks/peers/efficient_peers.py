"""CPU milliseconds per replication for the Python peers (GLM nuisances, one thread).

Usage: python efficient_peers.py [replications=20] [poor|good] [rows=800] [covariates=3] [pattern]
Data generation, imports and one warm-up call are not timed. The bootstrap row (200 resamples)
runs a tenth as many replications. Only peers whose label matches the regular expression run.
"""

# ruff: noqa: E402  (threads are limited before numpy is imported)
import os
import re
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


def draw(rng, strength, rows, covariates):
    x = rng.normal(size=(rows, covariates))
    a = rng.binomial(1, expit(strength * (1.8 * x[:, 0] - 1.2 * x[:, 1])))
    y = a * (1 + 0.5 * x[:, 0]) + x[:, 0] + 0.5 * x[:, -1] + rng.normal(size=rows)
    return pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(covariates)]).assign(a=a, y=y)


def roles(data):
    return {"y": "y", "treat": "a", "covariates": list(data.columns[:-2])}


def logistic():
    return LogisticRegression(C=np.inf, solver="newton-cholesky")


def tmle(data, **extra):
    # The peer always runs its Super Learner CV; two folds is its cheapest setting.
    return sp.tmle(
        data,
        **roles(data),
        outcome_library=[LinearRegression()],
        propensity_library=[logistic()],
        n_folds=2,
        **extra,
    ).estimate


def irm(data):
    frame = doubleml.DoubleMLData(data, "y", "a", roles(data)["covariates"])
    return doubleml.DoubleMLIRM(frame, LinearRegression(), logistic(), n_folds=5).fit().coef[0]


PEERS = {
    "statspai tmle": tmle,
    "statspai aipw, no cross-fitting": lambda d: sp.aipw(d, **roles(d), cross_fit=False).estimate,
    "statspai aipw, 5 folds": lambda d: sp.aipw(d, **roles(d)).estimate,
    "statspai ipw, sandwich se": lambda d: sp.ipw(d, **roles(d), se_method="sandwich").estimate,
    "statspai ctmle, greedy, 5 folds": lambda d: (
        sp.ctmle(d, **roles(d), outcome_library=[LinearRegression()], n_folds=2).estimate
    ),
    "statspai tmle, bootstrap 200": lambda d: tmle(d, se_method="bootstrap", n_boot=200),
    "DoubleML IRM, 5 folds": irm,
}


def main(replications=20, overlap="poor", rows=800, covariates=3, pattern=""):
    rng, strength = np.random.default_rng(1), {"poor": 1, "good": 1 / 2.25}[overlap]
    samples = [draw(rng, strength, int(rows), int(covariates)) for _ in range(int(replications))]
    warnings.simplefilter("ignore")
    print(f"statspai {sp.__version__}, DoubleML {doubleml.__version__}, true ATE 1")
    for label, fit in PEERS.items():
        if not re.search(pattern, label):
            continue
        slow = "bootstrap" in label
        batch = samples[: max(1, len(samples) // 10)] if slow else samples
        (tmle if slow else fit)(samples[0].head(2000))
        start = time.process_time()
        estimates = [fit(data) for data in batch]
        ms = 1000 * (time.process_time() - start) / len(batch)
        print(f"{label:34s}{ms:9.2f} CPU ms/rep  reps={len(batch)}  mean={np.mean(estimates):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
