"""One-thread CPU time of econml.grf.CausalForest: fit, then predict with variance at 1000 points.

Usage: python forest_peers.py [n=2000] [trees=2000] [d=10]     (trees must be even)
Design "both" of shared/methods/forests.md. Prints one line per mode:
  supplied  Y and W centred with the true m(x), e(x)
  default   centred with out-of-bag predictions of two honest regression forests, as grf does

Settings follow grf's defaults where econml has a counterpart. It has no "5 rows per arm in each
child" rule, so MIN_LEAF = 10 rows stands in for it; tree sizes are alike but not equal.
"""

import os

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"

import math
import sys
import time

import econml
import numpy as np
from econml.grf import CausalForest, RegressionForest

MIN_LEAF = 10


def effect(x):
    return np.prod(1 + 1 / (1 + np.exp(-20 * (x[:, :2] - 1 / 3))), axis=1)


def main(n=2000, trees=2000, d=10):
    rng = np.random.default_rng(1)
    x, query = rng.random((n, d)), rng.random((1000, d))
    e = (1 + 20 * x[:, 0] * (1 - x[:, 0]) ** 3) / 4
    w = (rng.random(n) < e).astype(float)
    y = 2 * x[:, 0] - 1 + (w - 0.5) * effect(x) + rng.standard_normal(n)
    m = 2 * x[:, 0] - 1 + (e - 0.5) * effect(x)
    common = dict(
        max_samples=0.5,
        honest=True,
        min_balancedness_tol=0.45,
        n_jobs=1,
        random_state=1,
        max_features=min(d, math.ceil(math.sqrt(d) + 20)),
    )

    def out_of_bag(target):
        forest = RegressionForest(
            n_estimators=max(50, trees // 4),
            inference=False,
            min_samples_split=6,
            min_samples_leaf=1,
            **common,
        )
        return forest.fit(x, target).oob_predict(x).ravel()

    for mode in ("supplied", "default"):
        t0 = time.process_time()
        y_hat, w_hat = (m, e) if mode == "supplied" else (out_of_bag(y), out_of_bag(w))
        forest = CausalForest(
            n_estimators=trees,
            criterion="het",
            inference=True,
            subforest_size=2,
            min_samples_split=2 * MIN_LEAF,
            min_samples_leaf=MIN_LEAF,
            **common,
        )
        forest.fit(x, w - w_hat, y - y_hat)
        t1 = time.process_time()
        tau, var = forest.predict_and_var(query)
        t2 = time.process_time()
        err = tau.ravel() - effect(query)
        coverage = np.mean(np.abs(err) <= 1.959964 * np.sqrt(var.ravel()))
        print(
            f"econml {econml.__version__} mode={mode} n={n} d={d} trees={trees} fit_cpu_s={t1 - t0:.2f} "
            f"predict_cpu_s={t2 - t1:.2f} total_cpu_s={t2 - t0:.2f} "
            f"rmse={np.sqrt(np.mean(err**2)):.3f} coverage={coverage:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
