import zipfile
from datetime import datetime

import openpyxl
import pytest

from runner.cases import Dataset, load_dataset
from runner.cases.layout import Layout
from runner.errors import InputError

TABLE = [
    ["ID", "Age", "Note", "Diagnoses", "groups.admitted", "restricted"],
    [101, 71.0, "Wheeze_x000D_\nat night", "J45; I10", datetime(2020, 3, 1), False],
    [],
    [102.0, None, "Rash", "R21", "#N/A", True],
]
CASES = [
    {
        "id": 101,
        "age": 71,
        "note": "Wheeze\nat night",
        "diagnoses": "J45 I10",
        "groups.admitted": "2020-03-01",
    },
    {"id": 102, "note": "Rash", "diagnoses": "R21", "restricted": True},
]


def save(tmp_path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Old" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


@pytest.mark.parametrize(
    "sheets",
    [
        {"Cases": TABLE},
        {"Cases": [["Ward 9", "2026"], [], *([None, *row] for row in TABLE), [None, "Total", 71]]},
        {"About": [["Column", "Meaning"], ["Age", "Years"]], "Old": TABLE[:2], "Cases": TABLE},
        {"Key": [["Column", "Meaning"], ["id", "The stay"], ["note", "The text"]], "Cases": TABLE},
    ],
    ids=["plain", "title, margin and total", "other sheets", "a sheet that explains the columns"],
)
def test_a_sheet_gives_the_cases_that_were_typed(tmp_path, sheets):
    assert list(load_dataset(save(tmp_path, **sheets))) == list(Dataset.from_cases(CASES))


def test_of_two_tables_one_must_be_named(tmp_path):
    path = save(tmp_path, Train=TABLE, Test=TABLE[:2])
    with pytest.raises(InputError, match=r"'Train', 'Test'\. Name one.*a\.xlsx#Train"):
        load_dataset(path)
    with pytest.raises(InputError, match="no sheet 'Dev'"):
        load_dataset(f"{path}#Dev")
    dataset = load_dataset(f"{path}#test")
    assert (len(dataset), dataset.path) == (1, path)
    assert load_dataset(dataset.path, dataset.layout).checksum == dataset.checksum


def test_own_headings_are_found_below_a_title(tmp_path):
    path = save(tmp_path, Cases=[["Ward 9"], ["Visit No", "HPI", "Final ICD codes"], [1, "Rash", "R21"]])
    with pytest.raises(InputError, match=r"row 3.*'visit no', 'hpi', 'final icd codes'"):
        load_dataset(path)
    assert (
        load_dataset(path, Layout.of("id=Visit No,note=HPI,diagnoses=Final ICD codes")).get("1").note
        == "Rash"
    )


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        ("gold.labs", datetime(2345, 7, 1), "into a date"),
        ("procedures", 210093, "into a number"),
        ("procedures", 3e305, "into a number"),
        ("patient", 1.2345678901234568e20, "rounded this long number"),
    ],
)
def test_values_that_excel_changed_are_refused(tmp_path, column, cell, words):
    with pytest.raises(InputError, match=f"row 2, field .*{words}"):
        load_dataset(save(tmp_path, Cases=[["id", "note", "diagnoses", column], [1, "Angina", "I20", cell]]))


def test_a_number_keeps_the_zeros_that_its_format_shows(tmp_path):
    book = openpyxl.load_workbook(
        path := save(tmp_path, A=[["id", "note", "procedures"], [1, "CAD", 210093]])
    )
    book["A"]["C2"].number_format = "0000000"
    book.save(path)
    assert load_dataset(path).get("1").gold == {"procedures": ("0210093",)}


@pytest.mark.parametrize(
    ("note", "words"), [("x" * 32_767, "probably cut"), ("#NAME?", "formula's error")], ids=["cut", "error"]
)
def test_text_that_excel_lost_gets_a_warning(tmp_path, caplog, note, words):
    load_dataset(save(tmp_path, Cases=[["id", "note", "diagnoses"], [1, note, "I10"]]))
    assert "row 2" in caplog.text and words in caplog.text


def test_a_zip_of_something_else(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "id,note")
    with pytest.raises(InputError, match="Unpack it"):
        load_dataset(tmp_path / "a.zip")
