from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference():
    """The folder of right answers that other programs computed."""
    return ROOT / "tests" / "reference"


@pytest.fixture(scope="session")
def public_data():
    """Finds a public data set that is not ours to distribute, or skips the test."""

    def find(name):
        path = ROOT.parent / "shared" / "reference" / name
        if not path.exists():
            pytest.skip(f"{name} is third-party data and is not distributed with the project")
        return path

    return find
