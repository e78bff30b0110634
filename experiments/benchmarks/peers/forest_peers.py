"""One-thread CPU seconds of econml's causal forest: centre, fit, then predict with variance.

Usage: python forest_peers.py TRAIN.csv POINTS.csv TREES

Settings follow grf's defaults where econml has a counterpart. It has no rule of five rows of each
arm in a child, so ten rows stand in for it; the trees are alike in size but not equal.
"""

import math
import sys
import time

import pandas as pd
from econml.grf import CausalForest, RegressionForest


def main(train_file, points_file, trees):
    train, points = pd.read_csv(train_file), pd.read_csv(points_file)
    x, y, w = (train[names].to_numpy() for names in (points.columns, "Y", "A"))
    common = {
        "max_samples": 0.5,
        "honest": True,
        "min_balancedness_tol": 0.45,
        "n_jobs": 1,
        "random_state": 1,
        "max_features": min(x.shape[1], math.ceil(math.sqrt(x.shape[1]) + 20)),
    }

    def centred(values):
        forest = RegressionForest(
            max(50, trees // 4), inference=False, min_samples_split=6, min_samples_leaf=1, **common
        )
        return values - forest.fit(x, values).oob_predict(x).ravel()

    start = time.process_time()
    forest = CausalForest(
        trees,
        criterion="het",
        subforest_size=2,
        min_samples_split=20,
        min_samples_leaf=10,
        **common,
    )
    forest.fit(x, centred(w), centred(y)).predict_and_var(points.to_numpy())
    print(time.process_time() - start)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
