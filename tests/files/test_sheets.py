import csv
import unicodedata

import openpyxl
import pytest

from faultlore_edge.sheets import read_sheet, sheet_warnings, write_sheet
from faultlore_schemas.errors import FaultloreError
from faultlore_schemas.sheet import Description, FaultSheet, Sign
from tests.files.samples import text, workbook

HEADER = ["fault", "hot", "part", "signs"]
ROWS = [["usé", 1, "pump", "flow falls"], ["leak", 0, "pipe", ""], ["wear", "", "pump", ""]]
CLEAN = text([HEADER, *ROWS])
SHEET = FaultSheet(
    attributes=("hot", "part"),
    faults=(
        Description(
            name="usé",
            cells={"hot": "1", "part": "pump"},
            signs=(Sign(sensor="flow", behaviour="falls"),),
        ),
        Description(name="leak", cells={"hot": "0", "part": "pipe"}),
        Description(name="wear", cells={"part": "pump"}),
    ),
)


def read(folder, content):
    path = folder / "faults.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sheet(path)


SAME = {
    "clean": CLEAN,
    "semicolons in windows-1252": text([HEADER, *ROWS], ";").encode("cp1252"),
    "tabs in utf-16": text([HEADER, *ROWS], "\t").encode("utf-16"),
    "split accents": unicodedata.normalize("NFD", CLEAN),
    "yes and no": CLEAN.replace(",1,", ", YES ,").replace(",0,", ",No,"),
    "decimals": CLEAN.replace(",1,", ",1.0,").replace(",0,", ",0.000000e+00,"),
    "not known": CLEAN.replace("wear,,", "wear,NaN,"),
    "a value in another case": CLEAN.replace("1,pump", "1,Pump"),
    "a value in wide letters": CLEAN.replace("1,pump", "1,ｐｕｍｐ"),  # noqa: RUF001
    "a full stop": CLEAN.replace("1,pump", "1,pump."),
    "padding": CLEAN.replace("leak", "leak\0").replace("flow falls", "flow falls;"),
    "another word for a sign": CLEAN.replace("falls", "is low"),
    "title and comments": f"Faults of pump 7\n\n{CLEAN}# it's a draft, \"really\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "totals": CLEAN + "Total,1,,\n",
    "a row twice": CLEAN + "leak,0,pipe,\n",
    "short rows": CLEAN.replace(",\n", "\n"),
    "notes": text([[*HEADER, "Notes"], *([*row, i] for i, row in enumerate(ROWS))]),
}


@pytest.mark.parametrize("form", SAME)
def test_same_as_the_clean_sheet(tmp_path, form):
    assert read(tmp_path, SAME[form]) == SHEET


def test_workbook_with_merged_cells(tmp_path):
    rows = [HEADER, ["usé", True, "pump", "flow falls"], ["wear"], ["leak", False, "pipe"]]
    path = workbook(tmp_path / "faults.xlsx", About=[["read me"]], Faults=rows)
    book = openpyxl.load_workbook(path)
    book["Faults"].merge_cells("C2:C3")
    book.save(path)
    assert read_sheet(path).faults == tuple(SHEET.faults[i] for i in (0, 2, 1))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("name,hot\na,1\n", "needs a header row with 'fault', but its first row has 'name', 'hot'"),
        ("fault,hot,Hot\n", "line 1: two columns are named 'Hot'"),
        ("fault,hot\n,1\n", "line 2: the row has no name"),
        ("fault,hot\na,1\nA,0\n", "line 3: 'A' already has a row, on line 2"),
        ("fault,hot\nHealthy,0\n", "line 2: 'Healthy' is a reserved name"),
        ("fault,hot\na,1,1\n", "line 2: 3 cells under a header of 2"),
        ("fault,,hot\na,1,1\n", "line 2: '1' is in a column without a name"),
        ("fault,hot\na,#REF!\n", "line 2: a formula has failed"),
        ("fault,signs\na,flow wobbles\n", "line 2: the sign 'flow wobbles' must be"),
        ("fault,signs\na,flow rises; Flow falls\n", "both rises and falls"),
        ("fault,retired\na,soon\n", "line 2: retired must be"),
    ],
)
def test_refusals(tmp_path, content, cause):
    with pytest.raises(FaultloreError, match=f"faults.csv.*{cause}"):
        read(tmp_path, content)


def test_a_sheet_without_the_column_says_nothing_of_signs_or_retirement(tmp_path):
    assert read(tmp_path, "fault,hot\na,1\n").faults[0].model_fields_set == {"name", "cells"}
    retired = read(tmp_path, "fault,signs,retired\na,,yes\n").faults[0]
    assert retired.retired
    assert "signs" in retired.model_fields_set


def test_written_text_is_no_formula(tmp_path):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", "# 2 pump", "'=quoted", "Total"]
    faults = tuple(Description(name=name, cells={"=x": name}) for name in names)
    sheet = FaultSheet(attributes=("=x",), faults=faults)
    write_sheet(sheet, tmp_path / "faults.csv")
    with (tmp_path / "faults.csv").open(newline="") as file:
        assert not [
            cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@"))
        ]
    assert read_sheet(tmp_path / "faults.csv") == sheet


@pytest.mark.parametrize(
    ("content", "seen", "warning"),
    [
        ("fault,x,y\na,1,0\nb,0,1\nc,1,0\n", "ab", "'a', 'c' have identical rows"),
        ("fault,x\na,1\nb,0\nc,\n", "ab", "'c' has no labelled data and a blank row"),
        ("fault,x\na,1\n", "", "'a' needs signs"),
        ("fault,x\na,1\nb,0\nc,yse\n", "abc", "read as a choice, not a flag, because of 'yse'"),
        ("fault,x\na,1\nb,\n", "ab", "a blank cell means"),
        ("fault,x,y\na,1,0\nb,0,0\nc,0,1\n", "ab", "no fault with labelled data varies 'y'"),
        ("fault,x\na,p\nb,q\nc,r\n", "ab", "has 'x' = 'r'"),
        ("fault,signs\na,flwo rises\n", "", "names 'flwo', which is not a sensor"),
    ],
)
def test_each_weakness_gets_one_warning(tmp_path, content, seen, warning):
    [found] = sheet_warnings(read(tmp_path, content), list(seen), ["flow"])
    assert warning in found


def test_a_row_of_hints_under_the_header_is_no_fault(tmp_path):
    path = tmp_path / "faults.csv"
    path.write_text("fault,hot,size\n,(yes/no),-\nleak,yes,big\n")
    assert read_sheet(path).faults == (Description(name="leak", cells={"hot": "1", "size": "big"}),)


def test_a_number_is_one_choice_however_it_is_written(tmp_path):
    path = tmp_path / "faults.csv"
    path.write_text("fault;size\na;2,5\nb;2.50\nc;1 500\nd;1500\n")
    assert read_sheet(path).values("size") == ["1500", "2.5"]


def test_many_signs_do_not_pass_for_columns(tmp_path):
    rows = [f"f{i},a falls; b rises; c noisy; d rises; e falls" for i in range(90)]
    (tmp_path / "faults.csv").write_text("\n".join(["fault,signs", *rows]))
    assert [len(fault.signs) for fault in read_sheet(tmp_path / "faults.csv").faults] == [5] * 90
