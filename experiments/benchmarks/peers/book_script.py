"""The book's nine estimators as a capable user scripts them with numpy and scikit-learn.

Prints CPU milliseconds per replication. Usage: book_script.py [n] [replications]
"""

import sys
import time
import warnings

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

warnings.simplefilter("ignore")


def propensity(w):
    return expit(1 + 2 * w - 4 * np.sqrt(abs(w - 5 / 12)))


def draw(rng, n):
    u = rng.random(n)
    w = np.where(rng.random(n) < 0.1, u, 11 / 30 + u / 10)
    a = (rng.random(n) < propensity(w)).astype(float)
    q1 = (
        0.4 * np.cos((w - 0.5) * np.pi)
        + 0.2
        + ((w >= 1 / 3) & (w <= 0.5)) / 5
        + 2 * np.maximum(w - 0.75, 0)
    )
    q = np.where(a == 1, q1, np.sin(4 * np.pi * w**2) / 4 + 0.5)
    return w, a, rng.beta(2 + a, (2 + a) * (1 - q) / q)


def logistic():
    return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)


def kernel_mean(dist, values, k):
    weight = np.exp(
        -0.5 * (dist[:, :k] / np.maximum(dist[:, [k]], 1e-6) * ndtri(0.5 / (k + 1))) ** 2
    )
    return (weight * values[:, :k]).sum(1) / weight.sum(1)


def knn(w, a, y):
    index = NearestNeighbors().fit((10 * a + w)[:, None])
    dist, who = index.kneighbors(n_neighbors=26)
    values = y[who]
    k = 1 + int(np.argmin([((kernel_mean(dist, values, j) - y) ** 2).mean() for j in range(1, 26)]))
    found = [index.kneighbors((shift + w)[:, None], k + 1) for shift in (10, 0)]
    return [kernel_mean(dist, y[who], k) for dist, who in found]


def working_model(w, a, y):
    basis = np.column_stack([w**0.5, w, w**1.5])

    def design(t):
        return np.column_stack([t, basis, basis * t[:, None]])

    fit = logistic().fit(np.vstack([design(a)] * 2), np.repeat([1, 0], len(y)), np.r_[y, 1 - y])
    return [fit.predict_proba(design(np.full(len(y), t)))[:, 1] for t in (1.0, 0.0)]


def mean_se(v):
    return v.mean(), v.std(ddof=1) / len(v) ** 0.5


def replicate(w, a, y):
    x = np.column_stack([v**p for p in (0.5, 1, 1.5) for v in (w, abs(w - 5 / 12))])
    g = logistic().fit(x, a).predict_proba(x)[:, 1]
    treated, control = mean_se(y[a == 1]), mean_se(y[a == 0])
    out = [(treated[0] - control[0], np.hypot(treated[1], control[1]))]
    out += [
        mean_se((2 * a - 1) * y / np.maximum(0.05, np.where(a == 1, p, 1 - p)))
        for p in (propensity(w), g)
    ]
    bounded = g.clip(0.05, 0.95)
    clever = a / bounded - (1 - a) / (1 - bounded)
    for q1, q0 in (working_model(w, a, y), knn(w, a, y)):
        q = np.where(a == 1, q1, q0)
        offset = logit(q)
        step = brentq(lambda e, base: clever @ (y - expit(base + e * clever)), -5, 5, (offset,))
        s1, s0 = expit(logit(q1) + step / bounded), expit(logit(q0) - step / (1 - bounded))
        out += [mean_se(q1 - q0), mean_se(q1 - q0 + (a / g - (1 - a) / (1 - g)) * (y - q))]
        out.append(mean_se(s1 - s0 + clever * (y - np.where(a == 1, s1, s0))))
    return out


if __name__ == "__main__":
    n, replications = (int(v) for v in (sys.argv[1:] + ["1000", "100"][len(sys.argv) - 1 :]))
    rng = np.random.default_rng(0)
    replicate(*draw(rng, n))
    start = time.process_time()
    for _ in range(replications):
        replicate(*draw(rng, n))
    print(f"{(time.process_time() - start) / replications * 1e3:.2f}")
