from datetime import datetime

import openpyxl
import pytest

from runner.codes import load_vocabulary
from runner.errors import InputError
from runner.results.correction_files import read_corrections
from runner.tasks import TASKS

HEAD = "task,phrase,codes\n"


def read(tmp_path, content, tasks=TASKS):
    (path := tmp_path / "sheet.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_corrections(path, {task: load_vocabulary(task) for task in tasks})


@pytest.mark.parametrize(
    ("task", "cell", "codes"),
    [
        ("diagnoses", "i5023", "I50.23"),
        ("diagnoses", "I10; E11.9", "I10 E11.9"),
        ("diagnoses", "I10, E11.9 N17.9", "I10 E11.9 N17.9"),
        ("diagnoses", "E11.9 Type 2 diabetes mellitus without complications | I10 HTN", "E11.9 I10"),
        ("diagnoses", "None", ""),
        ("diagnoses", "no code", ""),
        ("diagnoses", "W19.A", "W19.XXXA"),
        ("procedures", "210093", "0210093"),
        ("labs", "'2951-2", "2951-2"),
        ("labs", "2951-02-01", "2951-2"),
        ("labs", "2/1/2951", "2951-2"),
        ("labs", "01.03.2823 00:00", "2823-3"),
        ("labs", "Feb-2951", "2951-2"),
        ("labs", "383903", "2951-2"),
        ("prescriptions", "c03ca01", "C03CA01"),
    ],
)
def test_codes_as_they_are_typed_and_saved(tmp_path, task, cell, codes):
    assert read(tmp_path, f'{HEAD}{task},Some words,"{cell}"\n')[task].of("some  WORDS") == tuple(
        codes.split()
    )


def test_a_date_with_no_century_is_read_aloud_or_refused(tmp_path, caplog):
    assert read(tmp_path, f"{HEAD}labs,salt,Feb-51\n")["labs"].of("salt") == ("2951-2",)
    assert "line 2" in caplog.text and "2951-2" in caplog.text
    with pytest.raises(InputError, match=r"line 2.*date"):
        read(tmp_path, f"{HEAD}labs,salt,Dec-51\n")


def test_the_checksum_is_of_the_content(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Reviewed in May"], ["Task", "Phrase", "Codes"], ["labs", "'+ sél", datetime(2951, 2, 1)]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    saved = [
        (tmp_path / "a.xlsx").read_bytes(),
        "Task;Phrase;Codes;Note\r\nLabs;+ sél;2951-2;ok\r\nlabs;other;;\r\n;;;\r\n".encode("cp1252"),
        "codes\tphrase\ttask\n2951-2\t'+ Sél\tlabs\n".encode("utf-16"),
        '{"task": "labs", "phrase": "+ sél", "codes": ["2951-2"]}',
    ]
    first = read(tmp_path, f"{HEAD}labs,+ sél,2951-2\n")
    assert all(read(tmp_path, each) == first for each in saved)
    assert read(tmp_path, f"{HEAD}labs,+ sél,2823-3\n")["labs"].checksum != first["labs"].checksum


def test_a_blank_cell_changes_nothing(tmp_path, caplog):
    assert read(tmp_path, f"{HEAD}labs,salt,\n") == {}
    assert "corrects nothing" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{HEAD}labs,a,\ndiagnoses,secret,I10.7\n", "line 3, column 'codes': there is no code I10.7"),
        (f"{HEAD}labs,secret,2951-3\n", "no code 2951-3 in LOINC"),
        (f"{HEAD}diagnoses,secret,secret words\n", "line 2.*Write none for no code"),
        (f"{HEAD}diagnoses,secret,I10; gout\n", "line 2.*shape"),
        (f"{HEAD}diagnoses,secret,I10 or E11.9\n", "line 2.*shape"),
        (f"{HEAD}diagnoses,secret,-\n", "line 2.*Write none"),
        (f"{HEAD}diagnoses,secret,I10\ndiagnoses,Secret,none\n", "line 3: line 2 gives the same phrase"),
        ("", "no rows"),
        (f"{HEAD}secret,a,I10\n", "line 2, column 'task'"),
        (f"{HEAD}diagnoses,#NAME?,I10\n", "formula"),
        ("task,phrase,fix\nlabs,secret,2951-2\n", "no column 'codes', only 'task', 'phrase', 'fix'"),
    ],
)
def test_a_bad_row_is_named_and_its_phrase_is_not(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path, content)
    assert "secret" not in str(error.value).lower()
