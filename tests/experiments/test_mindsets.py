import numpy as np
import polars as pl
import pytest

from experiments import mindsets
from simstudy import Roles
from simstudy.dgps.schools import Schools


def test_the_school_data_gives_the_published_results(public_data):
    path = public_data("forests/nslm_synthetic.csv")
    data = mindsets.read(path, Roles("Y", "Z", cluster="schoolid"), ["C1", "XC"])
    assert len(data.covariates) == 28
    _, fit = mindsets.fit_forests(data, trees=1000, tune=False, seed=1)
    average = fit.average_effect()
    assert average.estimate == pytest.approx(0.247, abs=0.005)
    assert average.se == pytest.approx(0.0203, abs=0.0015)
    assert fit.calibration().estimate[0] == pytest.approx(1, abs=0.03)
    mindset, achievement = (mindsets.moderator(fit, data, name).contrast for name in ("X1", "X2"))
    assert [mindset.estimate, achievement.estimate] == pytest.approx([-0.118, 0.042], abs=0.01)
    assert mindset.p_value < 0.01 < 0.2 < achievement.p_value


def test_the_script_runs_on_any_clustered_file(tmp_path, capsys):
    path = tmp_path / "schools.csv"
    pl.DataFrame(dict(Schools(30).sample(900, np.random.default_rng(0)))).write_csv(path)
    options = "--treatment A --cluster school --categorical expectation --moderators mindset"
    mindsets.main([str(path), *options.split(), "--trees=200", "--no-tuning", f"--out={tmp_path}"])
    assert "900 rows in 30 clusters" in capsys.readouterr().out
    assert {p.stem for p in tmp_path.glob("*.png")} == {"tree", "policy", "moderator_1"}
    with pytest.raises(SystemExit, match="Unknown column 'Z'"):
        mindsets.main([str(path)])
