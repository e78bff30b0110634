import polars as pl

ROWS = "REP,METHOD,B,SE\n1,CC,0.4,0.1\n2,CC,0.7,0.1\n1,Zo\u00eb,0.5,0.1\n2,Zoe\u0308,0.6,0.1\n"


def test_a_header_in_another_case_and_labels_in_another_form(study):
    study.write("rows.csv", ROWS + "3,cc,0.5,0.1\n")
    columns = ("columns.estimate=b", "columns.se=se", "columns.estimator=method")
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    output = study.command("report", "rows.csv", *columns, "truth=0.5", "out=out", env=plain)
    assert "holds both 'CC' and 'cc'" in output
    counts = pl.read_csv(study.folder / "out/summary.csv").filter(measure="n_valid")
    assert counts["estimator", "value"].rows() == [("CC", 2), ("Zo\u00eb", 2), ("cc", 1)]


def test_a_data_files_header_in_another_case(study):
    study.write("data.csv", "PAY,Course\n1,0\n2,0\n4,1\n6,1\n")
    study.write("analysis.yaml", "estimators: {d: difference}\n")
    columns = ("columns.outcome=pay", "columns.treatment=course", "columns.covariates=[]")
    study.command("estimate", "data.csv", "analysis.yaml", *columns, "out=rows.csv")
    assert pl.read_csv(study.folder / "rows.csv")["estimate"].item() == 3.5
