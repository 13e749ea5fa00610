"""Tables as people and programs save them."""

import re

import numpy as np
import pytest

from skillplan import SkillplanError
from skillplan.formats import documents, table_layout, tables
from skillplan.formats.tables import read_table

VALUES = np.round(np.random.default_rng(0).uniform(-2000, 2000, (30, 3)), 3)
CLEAN = "t,x,angle [°]\n" + "".join(",".join(f"{value:.3f}" for value in row) + "\n" for row in VALUES)
HEADER, ROWS = CLEAN.split("\n", 1)


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": CLEAN.replace(",", "    ").replace("\n", "\n  "),
    "space after commas": CLEAN.replace(",", ", "),
    "decimal commas": european(CLEAN),
    "decimal commas and spaces": european(CLEAN).replace(";", " "),
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', european(CLEAN)).replace(";", ","),
    "grouped digits": re.sub(r"(\d)(\d{3},)", r"\1.\2", european(CLEAN)),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("\n", "\n,,\n  \n"),
    "title rows": "sep=,\nBox opening, take 3,\nRate,100,\nOffset,0.1,0.2\n\n" + CLEAN,
    "comments": f"# by hand, on Monday, slowly\n{HEADER}\n# one, two, three\n{ROWS}# the end\n",
    "a row of units": f"t,x,angle\n-,,°\n{ROWS}",
    "typographic minus": CLEAN.replace("-", "−"),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "a.csv")

    return read


@pytest.mark.parametrize("block", [100, 100_000])
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_reads_the_same(saving, block, read, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", block)
    columns = read(SAVINGS[saving]).columns
    assert [(column.name, column.unit) for column in columns] == [("t", ""), ("x", ""), ("angle", "°")]
    np.testing.assert_array_equal(np.column_stack([column.numbers() for column in columns]), VALUES)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#N/A", "#DIV/0!", "null"])
def test_a_missing_value_is_nan(cell, read):
    assert np.isnan(read(f"{CLEAN}1,{cell},3\n4,5,6\n").columns[1].numbers()).nonzero()[0].tolist() == [30]


def test_a_last_row_that_was_cut_short_has_no_values(read):
    assert all(np.isnan(column.numbers()[-1]) for column in read(CLEAN + "1,2").columns)


def test_text_matters_only_in_a_column_that_is_used(read):
    _, x, label = read('t,x,label\n\n0,1,"up, slowly"\n1,2,5" down\n2,3,"open\n3,4,\n').columns
    assert x.numbers().tolist() == [1, 2, 3, 4]
    with pytest.raises(SkillplanError, match="line 3: 'up, slowly' in column label is not a number"):
        label.numbers()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{CLEAN}1,2\n{ROWS}", "line 32: 2 cells where 3 are expected"),
        (f"{HEADER}\n{ROWS.replace('.', ',')}", "line 2: 6 cells where 3 are expected; are there unquoted decimal"),
        (european(CLEAN) + "1;1.234;3\n", "line 32: '1.234' in column x is not a number with a decimal comma"),
        ("t;x\n998;5\n999;6\n1,000;7\n", "line 4: '1,000' in column t is not a number with a decimal point"),
        (CLEAN + "1,1_0,3\n", "line 32: '1_0'"),
        (CLEAN + CLEAN, "line 32: 't' in column t"),
        ("", "is empty"),
        (HEADER, "no rows of numbers"),
        (b"PK\3\4\0\0\x81\x8d", "not a text file"),
    ],
    ids=range(9),
)
def test_what_is_in_doubt_is_refused(content, message, read):
    with pytest.raises(SkillplanError, match=re.escape(message)):
        for column in read(content).columns:
            column.numbers()


def test_one_odd_character_among_numbers_is_still_utf_8(read):
    assert read("t,x\n" + "0,−0.16762201906549068\n" * 3).columns[1].numbers()[0] == -0.16762201906549068


def test_names_that_end_like_units_stay_whole(read):
    columns = read("joint_s,tool_in,q[0],x_m,time_s\n1,2,3,4,5\n").columns
    assert [column.name for column in columns] == ["joint_s", "tool_in", "q[0]", "x", "time"]


def test_limits(read, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(documents.MOST_TABLE_BYTES + 1)
    with pytest.raises(SkillplanError, match="limit of 300 MB"):
        read_table(tmp_path / "huge.csv")
    for content in (
        "t,x\n" + "1,2\n" * (documents.MOST_TABLE_ROWS + 1),
        "a," * 1000 + "\n" + "1,2\n" * (documents.MOST_TABLE_CELLS // 1000),
        "1," * (table_layout.MOST_COLUMNS + 1),
        CLEAN * 20 + "1" * 2 * tables.LONGEST_LINE,
    ):
        with pytest.raises(SkillplanError, match="limit"):
            read(content)
