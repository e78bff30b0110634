import json

import polars as pl
import pytest


@pytest.fixture(scope="session")
def grf(reference):
    """What grf 2.6.1 and sandwich 3.1.3 gave."""
    return json.loads((reference / "forests" / "expected.json").read_text())


@pytest.fixture(scope="session")
def rows(reference):
    return pl.read_csv(reference / "forests" / "deterministic.csv")
