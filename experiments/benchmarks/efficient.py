"""IPW, AIPW, cross-fitted AIPW, TMLE and its bootstrap, against statspai, DoubleML and R tmle.

Each call starts from plain columns, so no fit is shared, and includes the standard error.
"""

import re
import time
import tracemalloc
import warnings

import numpy as np

from experiments.benchmarks.harness import Measurement, run_peer
from simstudy import Sample
from simstudy.core.links import expit
from simstudy.estimators.aipw import AIPW
from simstudy.estimators.bootstrap import Bootstrap
from simstudy.estimators.ipw import IPW
from simstudy.estimators.tmle import TMLE

# Each estimator, with a pattern for the labels of the peers that do the same work.
ESTIMATORS = {
    "IPW": (IPW(), "ipw, sandwich"),
    "AIPW": (AIPW(), "no cross-fitting"),
    "AIPW, 5 folds": (AIPW(folds=5), "(aipw|IRM), 5 folds"),
    "TMLE": (TMLE(), "statspai tmle$|ATE only"),
}
BOOTSTRAP = {"TMLE, 200 resamples": (Bootstrap(TMLE()), "bootstrap")}


def draw(rng, rows, covariates):
    x = rng.standard_normal((covariates, rows))
    a = rng.binomial(1, expit(1.8 * x[0] - 1.2 * x[1]))
    y = a * (1 + 0.5 * x[0]) + x[0] + 0.5 * x[-1] + rng.standard_normal(rows)
    return {f"x{j + 1}": column for j, column in enumerate(x)} | {"A": a, "Y": y}


def run(estimator, columns):
    sample = Sample(columns)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        estimator(sample)
    sample.release()


def milliseconds(estimator, samples):
    """The mean CPU time, as the peers' scripts give it."""
    run(estimator, samples[0])
    start = time.process_time()
    for columns in samples:
        run(estimator, columns)
    return 1000 * (time.process_time() - start) / len(samples)


def peer_milliseconds(script, *arguments):
    usage = run_peer(script, *arguments)
    lines = re.findall(r"^(.+?) +([\d.]+) CPU ms", usage.output if usage else "", re.MULTILINE)
    return {label: float(figure) for label, figure in lines}


def compare(estimators, rows, covariates, replications, times, others=None):
    wanted = "|".join(pattern for _, pattern in estimators.values())
    peers = peer_milliseconds("efficient_peers.py", replications, "poor", rows, covariates, wanted)
    peers |= others or {}
    rng = np.random.default_rng(1)
    samples = [draw(rng, rows, covariates) for _ in range(replications)]
    for name, (estimator, pattern) in estimators.items():
        rivals = [(figure, label) for label, figure in peers.items() if re.search(pattern, label)]
        peer, label = min(rivals, default=(None, ""))
        what = f"{name}, n = {rows:,}, {covariates} covariates"
        ours = milliseconds(estimator, samples)
        yield Measurement(what, ours, "ms", peer=peer, peer_name=label, times=times)


def bytes_per_row(estimator, rows):
    columns = draw(np.random.default_rng(1), rows, 20)
    tracemalloc.start()
    run(estimator, columns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / rows


def measure():
    yield from compare(ESTIMATORS, 800, 3, 100, 15, peer_milliseconds("efficient_peers.R", 50))
    yield from compare(BOOTSTRAP, 800, 3, 10, 40)
    for rows, covariates, replications in ((200, 2, 50), (8000, 3, 20), (8000, 50, 3)):
        yield from compare(ESTIMATORS, rows, covariates, replications, 2)
    yield from compare(ESTIMATORS, 1_000_000, 20, 1, 2)
    for name, (estimator, _) in ESTIMATORS.items():
        small, large = (bytes_per_row(estimator, rows) for rows in (100_000, 1_000_000))
        what = f"{name}, peak memory for each row at n = 1,000,000 (limit: that at 100,000 + 10%)"
        yield Measurement(what, large, "bytes", limit=round(1.1 * small))
