from experiments import validation
from simstudy.study.config import files


def test_every_built_in_estimator_has_a_setting():
    covered = {name for setting in validation.SETTINGS.values() for name in setting["estimators"]}
    assert covered == set(files.options("estimator"))


def test_an_interval_that_is_too_short_is_flagged(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(validation, "ROOT", tmp_path)
    only = ("only=gcomp", "estimators.gcomp.se=naive", "n=200", "workers=1")
    validation.main(["confounded", "replications=100", *only])
    assert "**short**" in capsys.readouterr().out
