import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_works_from_a_read_only_environment(tmp_path):
    environment, work = tmp_path / "environment", tmp_path / "work"
    work.mkdir()
    pip = [environment / "bin/pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", *tmp_path.glob("simstudy-*.whl")], check=True)
    subprocess.run(["chmod", "-R", "a-w", environment], check=True)

    def simstudy(*arguments):
        # root writes anywhere unless it gives up that right.
        plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        return subprocess.check_output(
            [*plain, environment / "bin/simstudy", *arguments],
            cwd=work,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONPATH": ""},
            stderr=subprocess.STDOUT,
            text=True,
        )

    try:
        book = ("run", "experiment=book", "n=1000", "replications=20")
        assert simstudy(*book).count("Compiling kernels") == 1
        assert "Compiling" not in simstudy(*book, "fresh=true", "report=false")
        simstudy("new", "mine")
        simstudy("run", "mine.yaml", "replications=20")
        assert {path.parent.name for path in work.glob("results/*/report.html")} == {"book", "mine"}
        assert not list(environment.rglob("*.nbi"))
    finally:
        subprocess.run(["chmod", "-R", "u+w", environment], check=True)
