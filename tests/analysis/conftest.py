import numpy as np
import polars as pl
import pytest


def simulated(estimators=2, scenarios=1, replications=200, sizes=(100,), seed=0):
    """Rows of normal estimates of 1. Each estimator after the first has more bias."""
    rng = np.random.default_rng(seed)
    frames = []
    for scenario in range(scenarios):
        for n in sizes:
            shared = rng.normal(size=replications)
            for k in range(estimators):
                error = (0.8 * shared + 0.6 * rng.normal(size=replications) + 0.1 * k) / n**0.5
                se = np.sqrt(rng.chisquare(n, replications)) / n
                place = {"dgp.a": scenario // 10, "dgp.b": scenario % 10 / 10, "n": n}
                names = {"replication": range(replications), "estimator": f"e{k}", "target": "mean"}
                numbers = {"truth": 1.0, "estimate": 1 + error, "se": se}
                frames.append(pl.DataFrame(place | names | numbers))
    return pl.concat(frames)


@pytest.fixture(scope="session")
def make_rows():
    return simulated


@pytest.fixture(scope="session")
def figure_of():
    """The value and Monte Carlo SE of one measure in a summary."""

    def find(summary, measure, **where):
        return summary.filter(measure=measure, **where).select("value", "mcse").row(0)

    return find
