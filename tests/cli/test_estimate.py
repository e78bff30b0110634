import numpy as np
import polars as pl
import pytest

from simstudy import Sample
from simstudy.cli.main import main
from simstudy.estimators.aipw import AIPW

ROLES = ["columns.outcome=pay", "columns.treatment=course", "columns.covariates=age,site"]
STUDY = """
dgp: equations
estimators:
  aipw: aipw
  cheat: {_target_: simstudy.estimators.aipw.AIPW, propensity: oracle}
n: 50
out: simulated
"""
OWN_CODE = """
import warnings
import numpy as np
from simstudy import Estimate

def mean(data, rng):
    warnings.warn("rough")
    seen = data["Y"][~np.isnan(data["Y"])]
    return [
        Estimate("mean", seen.mean(), se=1.0, df=3, method="t", extras={"used": len(seen)}),
        Estimate("quantile", np.quantile(seen, [0, 1]), labels=["min", "max"]),
    ]

def noise(data, rng):
    return Estimate("noise", rng.normal() + np.random.normal())

def broken(data, rng):
    return 1 / 0
"""


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yaml").write_text(STUDY)
    (tmp_path / "own_estimators.py").write_text(OWN_CODE)
    rng = np.random.default_rng(0)
    age, course = rng.normal(40, 9, 60).round(2), rng.integers(2, size=60)
    frame = pl.DataFrame(
        {
            "name": [f"person {row}" for row in range(60)],
            "age": age,
            "site": rng.choice(["east", "north", "south"], 60),
            "course": course,
            "pay": rng.normal(age / 10 + course).round(3),
            "w": rng.integers(1, 4, 60),
            "class": [f"c{row // 3}" for row in range(60)],
            "Y": [None, *range(59)],
        }
    )
    frame.write_csv("data.csv")
    return frame


def estimate(*arguments, data="data.csv", code=0):
    assert main(["estimate", data, "study.yaml", *arguments, "out=rows.parquet"]) == code
    return pl.read_parquet("rows.parquet")


def own(*names):
    entries = ",".join(f"{name}:{{_target_:own_estimators.{name}}}" for name in names)
    return f"estimators={{{entries}}}"


def test_the_rows_are_those_of_the_estimator_alone_and_an_oracle_is_not_estimable(table, capsys):
    rows = estimate(*ROLES, "columns.weights=w", "columns.cluster=class", "level=0.9")
    indicators = table.drop("Y").to_dummies("site", drop_first=True)
    covariates = ["age", *(name for name in indicators.columns if name.startswith("site"))]
    roles = {"outcome": "pay", "treatment": "course", "weights": "w", "cluster": "class"}
    alone = AIPW(level=0.9)(Sample(indicators, roles | {"covariates": covariates}))
    alone = alone[0] if isinstance(alone, list) else alone
    assert rows.select("estimate", "se", "lower", "upper").row(0) == pytest.approx(
        (alone.estimate, alone.se, *alone.interval(0.9))
    )
    assert rows.select("n", "estimator", "status").rows() == [
        (60, "aipw", "ok"),
        (60, "cheat", "not_estimable"),
    ]
    printed = capsys.readouterr().out
    for text in (f"{alone.estimate:#.4g}", "90% interval", "site (3 categories)", "cheat: not est"):
        assert text in printed


def test_parquet_booleans_and_a_european_csv_give_the_same_rows(table, tmp_path):
    table.with_columns(pl.col("course") == 1).write_parquet("data.parquet")
    text = table.with_row_index("").write_csv(separator=";", decimal_comma=True, null_value="NA")
    (tmp_path / "european.csv").write_text(text, encoding="utf-8-sig")
    found = [
        estimate(*ROLES, data=name)["estimate"][0]
        for name in ("data.csv", "data.parquet", "european.csv")
    ]
    assert found[0] == found[1] == found[2]


def test_roles_come_from_the_dgp_where_they_are_not_given(table):
    table.select(W1="age", W2="w", A="course", Y="pay", unused="Y").write_csv("named.csv")
    expected = estimate(*ROLES, "columns.covariates=age,w")["estimate"][0]
    assert estimate(data="named.csv")["estimate"][0] == expected


@pytest.mark.parametrize("treatment", ["course", "A"])
def test_a_formula_may_use_the_files_name_or_the_dgps(table, treatment):
    overrides = ["estimators={g:gcomp}", f"estimators.g.outcome.formula='{treatment} + age'"]
    x = np.column_stack([table["course"], table["age"], np.ones(60)])
    expected = np.linalg.lstsq(x, table["pay"])[0][0]
    assert estimate(*ROLES, *overrides)["estimate"][0] == pytest.approx(expected)


def test_own_code_reads_the_outcome_under_the_dgps_name_and_not_a_namesake(table):
    rows = estimate(*ROLES, own("mean"))
    assert rows.select("estimator", "target", "estimate").rows() == [
        ("mean.t", "mean", pytest.approx(table["pay"].mean())),
        ("mean", "quantile[min]", table["pay"].min()),
        ("mean", "quantile[max]", table["pay"].max()),
    ]
    assert rows["upper"][0] - rows["estimate"][0] == pytest.approx(3.182446)
    assert rows.select("used", "df", "message").row(0) == (60, 3, "UserWarning: rough")


@pytest.mark.parametrize("allowed", ["columns.incomplete=Y,age", "dgp.missing.Y=0.5"])
def test_missing_values_pass_only_where_the_study_expects_them(table, allowed):
    rows = estimate(*ROLES, "columns.outcome=Y", own("mean"), allowed)
    assert rows.select("n", "estimate", "used").row(0) == (60, 29, 59)


def test_an_error_is_a_row_and_a_failing_exit_and_chance_follows_the_seed(table):
    rows = estimate(*ROLES, own("broken", "noise"), code=1)
    assert rows["message"].to_list() == ["ZeroDivisionError: division by zero", None]
    assert (
        estimate(*ROLES, own("broken", "noise"), "only=noise")["estimate"][0] == rows["estimate"][1]
    )
    assert estimate(*ROLES, own("noise"), "seed=2")["estimate"][0] != rows["estimate"][1]


def test_only_the_axes_that_change_an_estimator_are_kept(table):
    rows = estimate(*ROLES, "only=aipw", "dgp.params.effect=0,1", "estimators.aipw.folds=2,3")
    assert rows.columns[:2] == ["estimators.aipw.folds", "n"]
    assert rows["estimators.aipw.folds"].to_list() == [2, 3]
    assert rows["estimate"].n_unique() == 2


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("pay", None, "'pay' has a missing value in row 5 (1 in all)"),
        ("site", None, "'site' has a missing value in row 5"),
        ("class", None, "'class' has a missing value in row 5"),
        ("course", "2", "'course' must be binary (0 or 1): row 5 holds 2"),
        ("course", "yes", "'course' must be binary (0 or 1): row 5 holds yes"),
        ("pay", "n.d.", "'pay' must hold numbers: row 5 holds n.d."),
        ("pay", "Inf", "row 5 holds inf"),
        ("age", "<18", "'age' holds mostly numbers, but also text: row 5 holds <18"),
        ("w", "-1", "'w' has a negative weight: row 5"),
    ],
)
def test_a_bad_value_is_named_with_its_row(table, capsys, column, value, message):
    cells = table.cast(pl.String)
    cells[4, column] = value
    cells.write_csv("data.csv")
    arguments = ["data.csv", "study.yaml", *ROLES, "columns.weights=w", "columns.cluster=class"]
    assert main(["estimate", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            [*ROLES, "columns.outcome=pays"],
            "columns.outcome: Unknown column 'pays'. Did you mean 'pay'",
        ),
        (ROLES[:2], "columns.covariates (not set, so taken from the DGP): Unknown column 'W1'"),
        ([*ROLES[:2], "~dgp"], "Set columns.covariates ([] for none)"),
        ([*ROLES, "columns.weight=w"], "Did you mean 'weights'"),
        ([*ROLES, "columns.outcome=pay,w"], "one column, not 2"),
        ([*ROLES, "columns.covariates=age,pay"], "'pay' is named twice"),
        ([*ROLES, "columns.covariates=name"], "60 categories for 60 rows"),
        ([*ROLES, "only=apw"], "Did you mean 'aipw'"),
        ([*ROLES, "out=data.csv"], "would overwrite the data"),
        ([*ROLES, "out=folder"], "must name a .parquet or .csv file"),
    ],
)
def test_a_mistake_is_named(table, capsys, arguments, message):
    assert main(["estimate", "data.csv", "study.yaml", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "Name the data"), (["study.yaml"], "Name the data"), (["data.csv"], "Name a study")],
)
def test_both_files_are_needed(table, capsys, arguments, message):
    assert main(["estimate", *arguments]) == 2
    assert message in capsys.readouterr().err
