import os
import shutil

import polars as pl
import pytest

from simstudy.analysis import analyse
from simstudy.analysis.report.page import Design
from simstudy.analysis.report.terminal import terminal_text
from simstudy.analysis.report.verdicts import verdicts
from simstudy.analysis.report.writing import write_report
from simstudy.analysis.wording import rounded

ODD = "=<script>document.title='run'</script> 5% & $x_1"
FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
    *("disable-background-networking", "disable-component-update"),
)


@pytest.fixture(scope="module")
def analysis(make_rows):
    """A sound estimator, one whose standard error is too small, and one that sometimes fails."""
    name = pl.col("estimator")
    fails = (name == "e2") & (pl.col("replication") % 10 == 3)
    rows = make_rows(3, replications=1000).with_columns(
        se=pl.when(name == "e1").then(pl.col("se") / 8).otherwise("se"),
        status=pl.when(fails).then(pl.lit("error")).otherwise(pl.lit("ok")),
        message=pl.when(fails).then(pl.lit(ODD)),
    )
    return analyse(rows, labels={"e0": ODD.replace("$", "")})


@pytest.fixture(scope="module")
def page(analysis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return write_report(analysis, Design(ODD, "simstudy run x.yaml", folder=folder), folder)


@pytest.fixture
def browser(tmp_path):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("Chromium and its driver are not installed")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in (*FLAGS, f"user-data-dir={tmp_path}", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def test_verdicts_rest_on_monte_carlo_error(analysis):
    said = {v.estimator: [finding.text for finding in v.findings] for v in verdicts(analysis)}
    assert all("consistent with" in text for text in said["e0"])
    assert any("times too small" in text for text in said["e1"])
    assert any("below 95%" in text for text in said["e1"])
    assert any("failed in 100 of 1,000" in text for text in said["e2"])


def test_the_terminal_table_fits_80_columns(analysis, make_rows):
    for shown in (analysis, analyse(make_rows(15, 30, 5))):
        assert max(map(len, terminal_text(shown, 80).splitlines())) <= 80


def test_figures_are_rounded_to_their_error():
    assert rounded(0.0167662, 0.0047787) in (("0.017", "0.005"), ("0.0168", "0.0048"))


def test_names_stay_text_in_every_export(page):
    tables = page.parent / "tables"
    assert "'=<script>" in (tables / "bias.csv").read_text()
    assert r"\<script\>" in (tables / "bias.md").read_text()
    latex = (tables / "bias.tex").read_text()
    assert r"5\% \&" in latex
    assert r"\toprule" in latex


def test_the_page_in_a_browser(page, browser, tmp_path_factory):
    alone = shutil.copy(page, tmp_path_factory.mktemp("alone"))
    browser.set_window_size(1280, 800)
    browser.get(f"file://{alone}")
    ask = browser.execute_script
    assert browser.title == ODD
    assert ask("return [...document.images].filter(image => image.naturalWidth).length") >= 7
    assert ask("return performance.getEntriesByType('resource').length") == 0
    assert ask("return document.documentElement.scrollWidth <= innerWidth")
    assert "simstudy replay" in browser.find_element("css selector", ".incident pre").text

    table = browser.find_element("css selector", "#table-bias")
    heading = table.find_elements("css selector", "thead th:not(.k) button")[2]
    for descending in (False, True):
        heading.click()
        rows = table.find_elements("css selector", "tbody tr")
        values = [float(row.find_elements("tag name", "td")[2].text.split()[0]) for row in rows]
        assert values == sorted(set(values), reverse=descending)
    assert not browser.get_log("browser")
