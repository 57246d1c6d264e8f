import gzip
import json

import pytest

from runner.cases import Dataset, load_dataset
from runner.errors import InputError

SECRET = "Mrs Quillfeather has a cough"
GOOD = {"id": "a", "note": SECRET, "gold": {"diagnoses": ["I10"]}}


def refusal(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError) as raised:
        load_dataset(path)
    message = str(raised.value)
    assert message.startswith(str(path))
    assert "quillfeather" not in message.lower()
    return message


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"id": "a"}, "id", "duplicate of the id of line 1"),
        ({"id": None}, "id", "missing"),
        ({"id": [SECRET]}, "id", "expected text"),
        ({"patient": "1.23457E+11"}, "patient", "spreadsheet"),
        ({"gold": {"diagnosis": ["I10"]}}, "gold.diagnosis", "unknown task"),
        ({"gold": ["I10"]}, "gold", "expected an object"),
        ({"gold": {"diagnoses": ["I10", SECRET]}}, "gold.diagnoses", "item 2"),
        ({"gold": {"diagnoses": ["428.0"]}}, "gold.diagnoses", "ICD-9"),
        ({"gold": {"procedures": ["00.66"]}}, "gold.procedures", "ICD-9"),
        ({"gold": {"procedures": ["3893"]}}, "gold.procedures", "ICD-9"),
        ({"gold": {"procedures": [210093]}}, "gold.procedures", "written as text"),
        ({"gold": {"labs": ["50912"]}}, "gold.labs", "'50912' does not have the shape of a code in LOINC"),
        ({"diagnoses": ["I10"]}, "gold.diagnoses", "twice"),
        ({"note": " "}, "note", "nothing to show"),
        (
            {"note": "", "labs": SECRET, "gold": {"labs": ["718-7"]}},
            "note",
            "nothing to show the model for labs",
        ),
        ({"note": {"text": SECRET}}, "note", "expected text"),
        ({"labs": ["2160-0", "718-7"]}, "labs", "gold.labs"),
        ({"profile": {"age": [SECRET]}}, "profile.age", "expected text or a number"),
        ({"restricted": "maybe"}, "restricted", "true or false"),
        ({"restricted": None}, "restricted", "true or false"),
        ({"restricted": 2}, "restricted", "true or false"),
        ({"restriced": True}, "restriced", "Did you mean 'restricted'"),
        ({"is_restricted": True}, "is_restricted", "Did you mean 'restricted'"),
        ({"meta": {"restricted": True}}, "meta", "top level"),
        ({"groups": {"restricted": True}}, "groups.restricted", "top level"),
        ({"radiolgy": SECRET}, "radiolgy", "Did you mean 'radiology'"),
        ({"notes": SECRET}, "notes", "Did you mean 'note'"),
        ({"glod": {}}, "glod", "Did you mean 'gold'"),
    ],
)
def test_fault_names_file_line_and_field(tmp_path, change, field, words):
    message = refusal(
        tmp_path / "a.jsonl", f"{json.dumps(GOOD)}\n\n{json.dumps(GOOD | {'id': 'b'} | change)}"
    )
    assert f", line 3, field '{field}': " in message
    assert words in message


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        ("procedures", "210093", "into a number"),
        ("procedures", "3.00E+305", "into a number"),
        ("procedures", '"3,00E+305"', "into a number"),
        ("gold.labs", "Jul-45", "into a date"),
        ("gold.labs", "01/07/2345", "into a date"),
        ("gold.labs", "2345-07-01", "into a date"),
    ],
)
def test_codes_that_a_spreadsheet_changed(tmp_path, column, cell, words):
    message = refusal(tmp_path / "a.csv", f'id,note,{column}\n1,"two\nlines",\n2,{SECRET},{cell}\n')
    assert "line 4, field 'gold." in message
    assert words in message


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.jsonl", f'{json.dumps(GOOD)}\n{{"id": 2, "note": "{SECRET}', "line 2: broken JSON"),
        ("a.jsonl", f'{{"id": 2, "note": "{SECRET}"\n{json.dumps(GOOD)}', "line 1: broken JSON"),
        ("a.jsonl", f'{json.dumps(GOOD)}\n"{SECRET}"', "line 2: expected a JSON object"),
        ("a.jsonl", '{"restricted": true, "restricted": false}', "field 'restricted': it is given twice"),
        ("a.jsonl", f'{{"id": 1, "note": "{SECRET}"}}', "line 1, field 'gold': missing"),
        ("a.jsonl", json.dumps(GOOD | {"gold": {}}), "no case has a gold code"),
        ("a.jsonl", "\n", "holds no cases"),
        ("a.json", f"[\n{json.dumps(GOOD)},\n", "never closed"),
        ("a.json", "[" * 50_000, "nesting too deep"),
        ("a.csv", f'id,note,diagnoses\n1,"{SECRET},I10\n2,x,I10\n', "line 2: broken CSV"),
        ("a.csv", f"id,note,diagnoses\n1,Ill,{SECRET},I10\n", "line 2: 4 cells under 3 headings"),
        ("a.csv", "id,note,Note,diagnoses\n", "two columns"),
        ("a.csv", f"1,{SECRET},I10\n2,{SECRET},I10\n", "row of headings"),
        ("a.csv", f"id,note,diagnoses,restricted\n1,{SECRET},I10\n", "true or false"),
        ("a.xlsx", b"PK\x03\x04rest", "cannot be read as an Excel workbook"),
        ("a.bin", b"ARROW1\0\0", "cannot be read as a Feather file"),
        ("a.bin", b"PAR1\0\0", "cannot be read as a Parquet file"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Save it as CSV"),
        ("a.jsonl.gz", gzip.compress(json.dumps(GOOD).encode())[:-12], "cut-off gzip"),
    ],
    ids=range(19),
)
def test_broken_file(tmp_path, name, content, words):
    assert words in refusal(tmp_path / name, content)


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        ('{"format": 3}', "field 'format': format 3 needs a newer"),
        ('{"restricted": "partly"}', "field 'restricted': expected true or false"),
        ('{"restrictd": true}', "Did you mean 'restricted'"),
        ('{"restricted": true', "line 1: broken JSON"),
        ("", "one JSON object"),
    ],
)
def test_bad_manifest(tmp_path, manifest, words):
    (tmp_path / "test.jsonl").write_text(json.dumps(GOOD))
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(InputError, match=f"manifest.json.*{words}"):
        load_dataset(tmp_path)


def test_missing_file_and_folder_without_cases(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv does not exist"):
        load_dataset(tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"has no test\.jsonl"):
        load_dataset(tmp_path)


def test_cases_given_in_python_are_named_by_number():
    with pytest.raises(InputError, match="ward, case 2, field 'id'"):
        Dataset.from_cases([GOOD, GOOD], name="ward")
