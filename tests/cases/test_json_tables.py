import json

import pytest

from runner.cases import load_dataset
from runner.errors import InputError

ROWS = [
    {"id": "b7", "note": "Wheeze", "diagnoses": ["J45"]},
    {"id": "b8", "note": "Rash", "diagnoses": ["R21"]},
]


def load(tmp_path, content, **layout):
    (tmp_path / "a.json").write_text(json.dumps(content, **layout))
    return load_dataset(tmp_path / "a.json")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "content",
    [
        {"version": 2, "tags": ["new"], "admissions": ROWS},
        {name: {str(n): row[name] for n, row in enumerate(ROWS)} for name in ROWS[0]},
        {name: [row[name] for row in ROWS] for name in ROWS[0]},
        dict(enumerate(ROWS)),
    ],
    ids=["wrapped", "pandas", "columns", "by row"],
)
def test_a_table_inside_one_object(tmp_path, content, indent):
    assert list(load(tmp_path, content, indent=indent)) == list(load(tmp_path, ROWS))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"restricted": True, "cases": ROWS}, "top level"),
        ({"meta": {"restricted": True}, "cases": ROWS}, "top level"),
        ({"train": ROWS, "test": ROWS}, "2 lists of rows"),
        ({"cases": ROWS + ROWS}, "entry 3, field 'id': a duplicate of the id of entry 1"),
    ],
)
def test_what_a_wrapper_leaves_in_doubt_is_refused(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, content)
