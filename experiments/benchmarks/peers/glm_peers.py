"""CPU microseconds that edi_kernels takes for one regression with its treatment's standard error.

Usage: python glm_peers.py FOLDER

Each file FAMILY.npz in the folder holds data sets: `x` (sets, p, n) and `y` (sets, n). Prints
JSON: for each file, the time of a fit and the first set's estimate and standard error.
"""

import json
import sys
import time
from pathlib import Path

import edi_kernels
import numpy as np


def from_information(regression):
    def fit(x, y):
        result = regression(x, y)
        return result["b"][1], np.sqrt(np.linalg.inv(result["XtWX"])[1, 1])

    return fit


def with_variance(regression):
    def fit(x, y):
        result = regression(x, y, j=2)  # j counts from 1
        return result["b"][1], np.sqrt(result["ssq_b_j"])

    return fit


FITS = {
    "logit": from_information(edi_kernels.fast_logistic_regression),
    "probit": from_information(edi_kernels.fast_probit_regression),
    "poisson": from_information(edi_kernels.fast_poisson_regression),
    "identity": with_variance(edi_kernels.fast_identity_binomial_regression_with_var),
    "log": with_variance(edi_kernels.fast_log_binomial_regression_with_var),
}


def measured(path):
    fit, stored = FITS[path.stem], np.load(path)
    sets = [(x.T, y) for x, y in zip(stored["x"], stored["y"], strict=True)]
    answer, passes = fit(*sets[0]), []
    while len(passes) < 3 or sum(passes) < 0.3:
        start = time.process_time()
        for x, y in sets:
            fit(x, y)
        passes.append(time.process_time() - start)
    return {"microseconds": 1e6 * min(passes) / len(sets), "answer": answer}


if __name__ == "__main__":
    print(json.dumps({path.stem: measured(path) for path in Path(sys.argv[1]).glob("*.npz")}))
