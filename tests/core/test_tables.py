import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from simstudy.core.errors import UsageError
from simstudy.core.tables import read_table

CLEAN = "y,a,site\n1.5,1,north\n-0.25,0,south\n,1,north\n"
EXPECTED = pl.DataFrame(
    {"y": [1.5, -0.25, None], "a": [1, 0, 1], "site": ["north", "south", "north"]}
)


def read(tmp_path, content):
    path = tmp_path / "data.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path)


SAVED_BY = {
    "clean": CLEAN,
    "write.csv": '"","y","a","site"\n"1",1.5,1,"north"\n"2",-0.25,0,"south"\n"3",NA,1,"north"\n',
    "write.csv2": '"";"y";"a";"site"\n"1";1,5;1;"north"\n"2";-0,25;0;"south"\n"3";NA;1;"north"\n',
    "write.table": '"y" "a" "site"\n"1" 1.5 1 "north"\n"2" -0.25 0 "south"\n"3" NA 1 "north"\n',
    "stata": "y,a,site\n1.5,1,north\n-.25,0,south\n.,1,north\n",
    "stata's lettered missing": CLEAN.replace("\n,", "\n.a,"),
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "excel in europe": "\ufeffsep=;\r\ny;a;site\r\n1,5;1;north\r\n-2,5E-01;0;south\r\n;1;north\r\n",
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "title": "Trial, 2026\n\n" + CLEAN,
    "padded title": "Trial,,\nExported by,me,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("south\n", "south\n\n,,\n") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "no last newline": CLEAN.rstrip(),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "quoted decimal commas": 'y,a,site\n"1,5",1,north\n"-0,25",0,south\n#N/A,1,north\n',
}


@pytest.mark.parametrize("program", SAVED_BY)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, program):
    assert_frame_equal(read(tmp_path, SAVED_BY[program]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('x,z\n"1,234",0.5\n"12,000",1\n', [1234, 12000]),
        ("x;z\n1.234;0,5\n12.000;1\n", [1234, 12000]),
        ("x;z\n1.234,5;0\n2 000;1\n", [1234.5, 2000]),
        ("x;z\n1,234;0\n2,500;1\n", [1.234, 2.5]),
        ("x,z\n1.234,0\n2.500,1\n", [1.234, 2.5]),
        ("x,z\nInf,0\n-inf,1\n", [np.inf, -np.inf]),
        ("x,z\nTRUE,0\nfalse,1\nNA,1\n", [True, False, None]),
        ('x,z\n"a, ""b""\nc",0\nNone,1\n', ['a, "b"\nc', "None"]),
        ("x,z\n12345678901234567890,0\n1,1\n", ["12345678901234567890", "1"]),
        ("x,z\n" + "1,0\n" * 2500 + "0.5,1\n", [1] * 2500 + [0.5]),
        ("x,z\nNA,NA\n1,1\n", [None, 1]),
        ("x,z\n1,\n2,\n3,4\n", [1, 2, 3]),
        ("x\n1.5\n2\n", [1.5, 2]),
        ("x,z\npart,1\ntotal,2\npart,3\ntotal,4\n", ["part", "total"] * 2),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_values(tmp_path, content, values):
    assert read(tmp_path, content)["x"].to_list() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("x,y\n", "no rows"),
        ("1,2\n3,4\n", "needs a header"),
        ("x\n1,5\n2,5\n", "needs a header"),
        ("x,x\n1,2\n", "2 columns are named 'x'"),
        ("x,,z\n1,2,3\n", "column 2 has values but no name"),
        ("x,y,z\n1,2,3\n\n4,5\n6,7,8\n", "line 4 has 2 cell"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cell"),
        ('x,y\n1,a\n2,"b\n3,c\n', "line 3 has a quote that is not closed"),
        ("id,y\na,1\nb,2\nTotal,3\n", "looks like a total"),
        ('x,y\n"1,234",1\n"5,678",0\n', "'x' holds 1,234 in row 1.*decimals or thousands"),
        ("x;y\n1.234;1\n5.678;0\n", "decimals or thousands"),
        ("x,y\n1,Zürich\n".encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.encode("utf-16-le"), "CSV UTF-8"),
        (b"PAR1 cut short", "Cannot read"),
    ],
)
def test_what_is_not_a_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


def test_parquet_is_known_by_its_content_and_its_factors_are_text(tmp_path):
    path = tmp_path / "data[1].pq"
    EXPECTED.with_columns(pl.col("site").cast(pl.Categorical), __index_level_0__=7).write_parquet(
        path
    )
    assert_frame_equal(read_table(path), EXPECTED)


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.booleans())
def test_floats_come_back_bit_for_bit(tmp_path_factory, values, european):
    text = "x,z\n" + "".join(f"{value!r},0.5\n" for value in values)
    if european:
        text = text.replace(",", ";").replace(".", ",")
    assert read(tmp_path_factory.mktemp("floats"), text)["x"].to_list() == values
