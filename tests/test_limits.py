import gzip
import json

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from runner import limits
from runner.cases import Dataset, load_dataset
from runner.cases.layout import Layout
from runner.errors import InputError
from runner.toml_files import read_toml

CASE = {"id": "a", "note": "Rash", "diagnoses": ["R21"]}
LINE = json.dumps(CASE).encode() + b"\n"
CSV = b"id,note,diagnoses\n"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    sizes = {"LINE_BYTES": 2**16, "CASE_CHARACTERS": 50_000, "TABLE_BYTES": 2**18, "STREAM_BYTES": 2**19}
    for name, size in sizes.items():
        monkeypatch.setattr(limits, name, size)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (LINE + b"x" * 2**17, "line 2: longer than"),
        (gzip.compress(LINE + b"x" * 2**17), "line 2: longer than"),
        (CSV + b"x" * 2**17, "line 2: longer than"),
        (CSV + b'1,"' + b"x\n" * 30_000 + b'",R21', "line 2: the case has over 50,000 characters"),
        (b'{"note": "' + b"x" * 2**19, "more than 0.25 MB"),
        (gzip.compress(CSV + b"\n" * 2**19), "more than 0.25 MB"),
        (gzip.compress(b"PAR1" + bytes(2**19)), "more than 0.25 MB"),
        (gzip.compress(LINE + b"\n" * 2**19), "more than 0.5 MB"),
    ],
    ids=range(8),
)
def test_text_past_a_limit(tmp_path, content, words):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=words):
        load_dataset(tmp_path / "a")


def test_plain_json_lines_has_no_limit_unless_it_is_gathered(tmp_path):
    (tmp_path / "a").write_text(
        "\n".join(json.dumps(CASE | {"id": n, "note": "x" * 40_000}) for n in range(20))
    )
    assert len(load_dataset(tmp_path / "a")) == 20
    with pytest.raises(InputError, match="more than"):
        load_dataset(tmp_path / "a", Layout(long=True))


def test_a_case_from_python_has_the_same_limit():
    with pytest.raises(InputError, match="case 1: the case has over"):
        Dataset.from_cases([CASE | {"labs": "x" * 50_000}])


REPEATED = pa.DictionaryArray.from_arrays([0] * 100, ["x" * 10_000])


@pytest.mark.parametrize(
    "column",
    [
        pa.array(["x" * 2**19]),
        pa.array(REPEATED.to_pylist()),
        REPEATED,
        pa.ListArray.from_arrays([0, 100], REPEATED),
    ],
    ids=["one value", "many", "dictionary", "list"],
)
@pytest.mark.parametrize("compression", ["lz4", "zstd"])
@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
def test_small_arrow_files_that_unpack_to_much(tmp_path, monkeypatch, write, compression, column):
    write(pa.table({"note": column}), tmp_path / "a", compression=compression)
    assert (tmp_path / "a").stat().st_size < 2**15
    if not isinstance(column, pa.DictionaryArray | pa.ListArray):
        monkeypatch.delattr(feather, "read_table")  # It must be refused before it is unpacked.
    with pytest.raises(InputError, match="once unpacked"):
        load_dataset(tmp_path / "a")


@pytest.mark.parametrize(
    "cells",
    [{f"A{n}": f"{n}{'x' * 30_000}" for n in range(1, 20)}, {f"XFD{n}": 1 for n in range(1, 9)}],
    ids=["long texts", "far cells"],
)
def test_small_workbooks_that_unpack_to_much(tmp_path, cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="once unpacked"):
        load_dataset(tmp_path / "a.xlsx")


@pytest.mark.parametrize("around", ["{}", "[{}]"])
def test_nesting_in_json(tmp_path, around):
    def load(depth):
        deep = "[" * (depth - 1) + "]" * (depth - 1)
        (tmp_path / "a").write_text(around.format(f'{json.dumps(CASE)[:-1]}, "_x": {deep}}}'))
        return load_dataset(tmp_path / "a")

    assert len(load(100)) == 1
    for depth in (101, 20_000):
        with pytest.raises(InputError, match="limit is 100 levels"):
            load(depth)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a = " + "[" * 50_000, "100 levels"),
        ("a = " + "[" * 100 + "]" * 100, "100 levels"),
        ("a = " + "{a = " * 50_000, "100 levels"),
        ("a." * 200_000 + "a = 1", "100 levels"),
        ("[" + '"a" . ' * 100_000 + "a]", "100 levels"),
        ("#" * 2**20 + "\n", "over 1 MB"),
        ("a = " + "9" * 5000, "not valid TOML"),
    ],
    ids=range(7),
)
def test_toml_past_a_limit(tmp_path, text, words):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_toml(tmp_path / "a.toml")
