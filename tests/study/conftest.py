from dataclasses import dataclass

import pytest

import simstudy
from simstudy import Estimate


@dataclass(frozen=True)
class Normal:
    mean: float = 0.0
    sd: float = 1.0

    def sample(self, n, rng):
        return {"y": rng.normal(self.mean, self.sd, n)}

    def truth(self):
        return {"mean": self.mean}


def sample_mean(data, rng, ddof=1):
    y = data["y"]
    return Estimate("mean", y.mean(), se=y.std(ddof=ddof) / len(y) ** 0.5)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a small study of a normal mean in this process, with any keys replaced."""
    monkeypatch.chdir(tmp_path)

    def rows(*overrides, **keys):
        stated = {"dgp": {"_target_": Normal}, "estimators": {"mean": {"_target_": sample_mean}}}
        stated |= {"n": 20, "replications": 5, "workers": 1, "report": False}
        return simstudy.run(stated | keys, overrides).drop("seconds")

    return rows
