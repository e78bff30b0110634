import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf

import simstudy
from experiments.book import published
from experiments.book.__main__ import main
from simstudy.dgps.book import Book

CONFIGS = Path(__file__).parents[2] / "configs" / "experiment"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The folder and the rows of the book's study, at the book's own size."""
    out = tmp_path_factory.mktemp("book")
    return out, simstudy.run(experiment="book", n=[1000], out=out, report=False, workers=1)


@pytest.mark.parametrize("case", [0, 1])
def test_the_nine_estimators_match_tlrider(reference, case):
    expected = json.loads((reference / "book/expected.json").read_text())["cases"][case]
    table = pl.read_csv(reference / "book" / expected["data"])
    data = simstudy.Sample(table).bound(b"", Book())
    configs = OmegaConf.to_object(OmegaConf.load(CONFIGS / "book.yaml"))["estimators"]
    assert list(configs) == list(expected["estimators"])
    for name, config in configs.items():
        del config["label"]
        result = instantiate(config, _convert_="all")(data)
        found = {"estimate": result.estimate, "se": result.se}
        assert found == pytest.approx(expected["estimators"][name], abs=1e-6), name


@pytest.mark.parametrize(("sources", "count"), [(published.BOOK, 25), (published.LONG_RUN, 45)])
def test_the_study_agrees_with_others_within_monte_carlo_error(study, sources, count):
    comparisons = published.compare(study[1], sources)
    assert len(comparisons) == count
    assert [x for x in comparisons if not abs(x.gap) < 3.5] == []


def test_a_shift_of_a_third_of_a_standard_error_would_be_seen(study):
    shifted = study[1].with_columns(pl.col("estimate") + 0.017 / 3)
    gaps = {(x.estimator, x.measure): x.gap for x in published.compare(shifted, published.BOOK)}
    assert gaps["d_one_step", "mean_z"] > 3.5


def test_the_true_influence_curve_sharpens_the_bias_fourfold(study):
    summary = simstudy.summarize(study[1]).filter(estimator="d_one_step")
    plain, sharp = (summary.filter(measure=name) for name in ("bias", "bias_sharpened"))
    assert sharp["mcse"].item() <= plain["mcse"].item() / 4
    assert abs(sharp["value"].item() - plain["value"].item()) < 3.5 * plain["mcse"].item()


def test_all_figures_are_drawn_from_the_stored_rows(study, capsys):
    out, rows = study
    main(["--out", str(out), "n=1000", "workers=1"])
    assert simstudy.load(out)["seconds"].equals(rows["seconds"])
    page = (out / "book_figures/index.html").read_text(encoding="utf-8")
    files = re.findall(r'(?:src|href)="([^#"]+)"', page)
    assert len(set(files)) == 2 * 18
    assert all((out / "book_figures" / name).stat().st_size > 3000 for name in files)
    assert re.search(
        r"d +1000 +mean z +2\.04 \(0\.\d+\) +\d\.\d+ \(0\.\d+\)", capsys.readouterr().out
    )


def test_the_figures_need_the_books_sample_size(tmp_path):
    with pytest.raises(SystemExit, match="at n = 1000"):
        main(["--out", str(tmp_path), "n=300", "replications=2", "workers=1"])


@pytest.mark.parametrize("name", sorted(path.stem for path in CONFIGS.glob("book_*.yaml")))
def test_each_exercise_estimates_the_effect(name, tmp_path):
    options = {"n": [1000], "replications": 2, "report": False, "workers": 1}
    rows = simstudy.run(experiment=name, out=tmp_path, **options)
    assert set(rows["status"]) == {"ok"}
    assert np.median(np.abs(rows["estimate"] - rows["truth"])) < 0.1
