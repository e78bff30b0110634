"""Seconds that statspai takes on the data sets in a folder, printed as JSON.

Usage: python adaptive_peers.py FOLDER, where each file is named METHOD-ANYTHING.csv
"""

import json
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
import statspai as sp
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression


def covariates(data):
    return [name for name in data if name not in ("A", "Y")]


def ctmle(data, order=None):
    # The peer always runs its Super Learner's CV; two folds is its cheapest setting.
    options = {"outcome_library": [LinearRegression()], "n_folds": 2, "order": order}
    return sp.ctmle(data, "Y", "A", covariates(data), **options)


def super_learner(data):
    x = data.drop(columns="Y").to_numpy()
    return sp.SuperLearner([DummyRegressor(), LinearRegression()]).fit(x, data["Y"]).predict(x)


METHODS = {
    "ctmle": ctmle,
    "ordered": lambda data: ctmle(data, covariates(data)),
    "super_learner": super_learner,
    "ltmle": lambda d: sp.ltmle(d, "Y", ["A0", "A1"], [["L0"], ["L1"]], censoring=["C0", "C1"]),
    "lee": lambda d: sp.lee_bounds(
        d.assign(S=1 * d["Y"].notna()), "Y", "A", "S", se_method="analytic", trimming="exact"
    ),
    "balke_pearl": lambda data: sp.balke_pearl(data, "Y", "A", "Z"),
}


def main():
    warnings.simplefilter("ignore")
    seconds = {}
    for path in Path(sys.argv[1]).glob("*.csv"):
        data, method, times = pd.read_csv(path), METHODS[path.stem.split("-")[0]], []
        while len(times) < 2 or (sum(times) < 1 and len(times) < 20):
            start = time.process_time()
            method(data)
            times.append(time.process_time() - start)
        seconds[path.stem] = min(times)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
