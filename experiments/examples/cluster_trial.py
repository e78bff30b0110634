"""A study in which n counts clusters, and one fit yields several methods."""

from dataclasses import dataclass

import numpy as np

from simstudy import Estimate, Sample


@dataclass(frozen=True)
class ClusterTrial:
    effect: float = 0.3
    icc: float = 0.1
    mean_size: int = 20

    def sample(self, n, rng):
        cluster = np.repeat(np.arange(n), rng.geometric(1 / self.mean_size, n))
        treated = rng.permutation(np.arange(n) % 2)[cluster]
        shared = rng.normal(0, np.sqrt(self.icc), n)[cluster]
        y = rng.normal(self.effect * treated + shared, np.sqrt(1 - self.icc))
        return Sample({"cluster": cluster, "A": treated, "Y": y}, roles={"cluster": "cluster"})

    def truth(self):
        return {"ate": self.effect}


def least_squares(data, rng):
    """The difference in means, with the classical, the sandwich and the jackknife variance."""
    treated, y = data.treatment == 1, data.outcome
    means = y[~treated].mean(), y[treated].mean()
    residuals = y - np.where(treated, means[1], means[0])
    weights = np.where(treated, 1 / treated.sum(), -1 / (~treated).sum())
    scores = np.bincount(data.clusters, weights * residuals)
    leverages = np.bincount(data.clusters, np.abs(weights))
    rows, clusters = len(y), len(scores)
    variances = {
        "classical": (residuals @ residuals / (rows - 2) * (weights @ weights), rows - 2),
        "sandwich": (scores @ scores * clusters / (clusters - 1), clusters - 2),
        "jackknife": (np.sum((scores / (1 - leverages)) ** 2), clusters - 2),
    }
    return [
        Estimate("ate", means[1] - means[0], se=np.sqrt(variance), df=df, method=method)
        for method, (variance, df) in variances.items()
    ]
