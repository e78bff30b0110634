"""HAL against scikit-learn; C-TMLE, LTMLE, the Super Learner and bounds against statspai."""

import json
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit

from experiments.benchmarks.harness import Measurement, best_seconds, run_peer
from simstudy import Sample
from simstudy.dgps.longitudinal import Longitudinal
from simstudy.dgps.overlap import Overlap
from simstudy.dgps.unidentified import Attrition, Encouragement
from simstudy.estimators.bounds import BalkePearl, Lee
from simstudy.estimators.collaborative import CTMLE
from simstudy.estimators.ltmle import LTMLE
from simstudy.learners.fitting import fit, predictions
from simstudy.learners.glm import GLM
from simstudy.learners.hal import HAL
from simstudy.learners.super_learner import SuperLearner


def measure():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield from against_statspai()
        for n, p, times in [(1000, 5, 3), (100, 5, 2), (10_000, 5, 2), (1000, 2, 2)]:
            yield from hal(n, p, times)


def draw(law, n, noise=0):
    rng = np.random.default_rng(1)
    return dict(law.sample(n, rng)) | {f"noise{j}": rng.normal(size=n) for j in range(noise)}


def super_learner(columns):
    features = [name for name in columns if name != "Y"]
    return predictions(SuperLearner([GLM("1"), GLM()]), Sample(columns), "Y", features)


def against_statspai():
    poor, ctmle = Overlap("poor"), CTMLE(by_arm=False)
    ordered = CTMLE(order=["x1", "x2", "x3"], by_arm=False)
    ltmle = LTMLE(["A0", "A1"], [["L0"], ["L1"]], ["C0", "C1"])
    cases = {
        "ctmle-800": ("C-TMLE, n = 800", ctmle, draw(poor, 800), 15),
        "ctmle-arms": ("C-TMLE with an outcome fit by arm, n = 800", CTMLE(), draw(poor, 800), 15),
        "ctmle-80": ("C-TMLE, n = 80", ctmle, draw(Overlap("good"), 80), 2),
        "ctmle-8000": ("C-TMLE, n = 8000", ctmle, draw(poor, 8000), 2),
        "ctmle-wide": ("C-TMLE, n = 800, 20 covariates", ctmle, draw(poor, 800, 17), 2),
        "ordered": ("Pre-ordered C-TMLE, n = 800, 50 covariates", ordered, draw(poor, 800, 47), 2),
    }
    for n in (800, 80_000):
        for name, what, method, law in [
            ("ltmle", "LTMLE", ltmle, Longitudinal()),
            ("super_learner", "Super Learner of a mean and a GLM", super_learner, poor),
            ("lee", "Lee bounds", Lee(), Attrition()),
            (
                "balke_pearl",
                "Balke-Pearl bounds (the peer has no SE)",
                BalkePearl(),
                Encouragement(),
            ),
        ]:
            cases[f"{name}-{n}"] = (f"{what}, n = {n}", method, draw(law, n), 2)
    with tempfile.TemporaryDirectory() as folder:
        for name, (_, _, columns, _) in cases.items():
            pl.DataFrame(columns).fill_nan(None).write_csv(Path(folder, f"{name}.csv"))
        peer = run_peer("adaptive_peers.py", folder)
    seconds = json.loads(peer.output.splitlines()[-1]) if peer else {}
    for name, (what, method, columns, times) in cases.items():
        ours = 1000 * best_seconds(partial(method, columns), repeats=20)
        theirs = 1000 * seconds[name] if peer else None
        yield Measurement(what, ours, "ms", peer=theirs, peer_name="statspai", times=times)


def hal(n, p, times):
    """All 100 penalties on the same folds. The peer is handed the basis matrix for free."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n, p))
    y = np.sin(2 * x[:, 0]) + (x[:, 0] > 0) * x[:, 1] + 0.5 * np.abs(x[:, -1]) + rng.normal(size=n)
    columns = {"X": x, "Y": y, "fold": rng.permutation(n) % 5}

    def train(**options):
        return fit(HAL(folds="fold", patience=None, **options), Sample(columns), "Y", ["X"]).model

    what, ours, basis = f"HAL, n = {n}, {p} covariates", best_seconds(train, 3), train().basis
    dense = np.asfortranarray(basis.columns(x, np.arange(1, basis.size)), dtype=float)
    peer = LassoCV(eps=1e-3, precompute=True, cv=PredefinedSplit(columns["fold"]))
    start = time.process_time()
    peer.fit(dense, y)
    theirs = time.process_time() - start
    yield Measurement(what, ours, "s", peer=theirs, peer_name="LassoCV", times=times)

    def objective(intercept, slopes):
        return (
            np.mean((y - intercept - dense @ slopes) ** 2) / 2 + peer.alpha_ * np.abs(slopes).sum()
        )

    found = train(penalty=peer.alpha_).coefficients
    excess = objective(found[0], found[1:]) - objective(peer.intercept_, peer.coef_)
    yield Measurement(f"{what}: objective less LassoCV's", excess, "", limit=1e-12)
