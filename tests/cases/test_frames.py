import gzip
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from runner.cases import Case, Dataset, load_dataset
from runner.errors import InputError

CASES = [
    Case(
        "1", "7", {"diagnoses": ("J45", "I10"), "labs": ("718-7",)}, {"age": 71, "sex": "F", "temp": 36.6},
        "Wheeze", history=("E11.9",), groups={"admitted": ("2020-03-01",)},
    ),
    Case("2", "2", {"diagnoses": ("R21",)}, note="Rash", restricted=True),
]  # fmt: skip


def frame():
    return pd.DataFrame(
        {
            "id": [1, 2],
            "subject_id": [7, np.nan],
            "age": pd.array([71, None], dtype="Int64"),
            "sex": pd.Categorical(["F", None]),
            "profile.temp": np.array([36.6, np.nan], dtype="float32"),
            "note": ["Wheeze", "Rash"],
            "radiology": pd.array([None, None], dtype="string"),
            "history": [np.array(["E119"]), None],
            "gold": [{"diagnoses": ["J45", None, "I10"], "labs": ["718-7"]}, {"diagnoses": ["R21"]}],
            "groups.admitted": pd.to_datetime(["2020-03-01", None]).as_unit("ns"),
            "restricted": [False, True],
        }
    )


def through(write):
    def load(table, path):
        write(table, path)
        return load_dataset(path)

    return load


WAYS = {
    "pandas": lambda table, _: Dataset.from_cases(table),
    "arrow": lambda table, _: Dataset.from_cases(pa.Table.from_pandas(table)),
    "parquet": through(pd.DataFrame.to_parquet),
    "row groups": through(lambda table, path: table.to_parquet(path, row_group_size=1, compression="zstd")),
    "gzip": through(lambda table, path: path.write_bytes(gzip.compress(table.to_parquet()))),
    "feather": through(pd.DataFrame.to_feather),
}
INDEXES = {
    "default": lambda table: table,
    "filtered": lambda table: table.set_axis(pd.Index([5, 3], dtype=object)),
    "id": lambda table: table.set_index("id"),
    "range": lambda table: table.drop(columns="id").set_axis(pd.RangeIndex(1, 3, name="id")),
    "two levels": lambda table: table.set_index(["note", "id"]),
}


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("way", WAYS)
def test_typed_columns_give_the_same_cases_and_checksum(tmp_path, way, index):
    dataset = WAYS[way](INDEXES[index](frame()), tmp_path / "a")
    assert (list(dataset), dataset.ignored) == (CASES, ())
    assert dataset.checksum == Dataset.from_cases(CASES).checksum


def test_types_that_databases_write():
    profile = pa.array([[("sex", "F")]], pa.map_(pa.string(), pa.string()))
    table = pa.table(
        {"id": [Decimal("10.00")], "note": ["Café".encode()], "profile": profile, "diagnoses": ["R21"]}
    )
    assert list(Dataset.from_cases(table)) == [
        Case("10", "10", {"diagnoses": ("R21",)}, {"sex": "F"}, "Café")
    ]


def test_a_column_may_mix_lists_and_text():
    table = pd.DataFrame({"id": ["a", "b"], "note": "Rash", "diagnoses": [["R21"], "R21;I10"]})
    assert [case.gold["diagnoses"] for case in Dataset.from_cases(table)] == [("R21",), ("R21", "I10")]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (pd.DataFrame([[1, "a", "b"]], columns=["id", "note", "note"]), "two columns have this heading"),
        (pd.DataFrame({"id": [1], "note": "a", "procedures": 210093}), "row 1, field 'gold.procedures'"),
        (frame().iloc[:0], "holds no cases"),
    ],
)
def test_bad_frames(table, words):
    with pytest.raises(InputError, match=words):
        Dataset.from_cases(table)


def test_other_formats_import_none_of_these_libraries():
    code = "import sys, runner.cases as c; c.load_dataset('sample'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "runner.cases.rows" in modules and not {"pandas", "pyarrow", "openpyxl"} & set(modules)
