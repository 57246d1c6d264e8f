import pytest

from runner.cases import Dataset, load_dataset
from runner.errors import InputError


def dataset(*cells):
    return Dataset.from_cases({"id": n, "note": "Fall", "diagnoses": cell} for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("I10X", "I10"),
        ("i10xxxx", "I10"),
        ("K59.00X", "K59.00"),
        ("N40.0XX", "N40.0"),
        ("W19.A", "W19.XXXA"),
        ("W19.XXXXA", "W19.XXXA"),
        ("W19XXXXA", "W19.XXXA"),
        ("S161A", "S16.1XXA"),
        ("I10X I10", "I10"),
        *((code, code) for code in ("F32.A", "T36.0X1A", "S06.0X2A", "N18.3", "C7A", "J09.X2", "J09.X")),
    ],
)
def test_placeholders_are_put_right(written, meant):
    assert dataset(written).get("0").gold == {"diagnoses": (meant,)}


def test_training_gold_is_put_right_for_baselines_and_left_for_prompts(tmp_path):
    for split in ("test", "train"):
        (tmp_path / f"{split}.csv").write_text("id,note,diagnoses\n1,Fall,W19.A\n")
    assert list(load_dataset(tmp_path).train_gold()) == [{"diagnoses": ("W19.XXXA",)}]
    assert load_dataset(tmp_path).train.get("1").gold == {"diagnoses": ("W19.A",)}


def test_corrections_keep_the_checksum_that_stored_runs_hold():
    row = {"id": 1, "age": "NA", "insurance": "None", "groups.ward": "NaN", "note": "x", "diagnoses": "I10X"}
    found = Dataset.from_cases([row])
    assert (found.get("1").profile, found.get("1").groups) == ({"insurance": "None"}, {})
    assert found.checksum == "f378f5cec47dd4cd69e0bbc67cd94c740608de86d56c224531124bf2cd3328cd"


@pytest.mark.parametrize("cells", [["V1582;E8788"], ["V45.1", "V58.67", "E849.0"], ["E9342"], ["25000"]])
def test_icd9_gold_is_refused(cells):
    with pytest.raises(InputError, match="ICD-9 codes cannot be scored"):
        dataset(*cells)


def test_some_icd9_among_icd10_is_reported(caplog):
    assert len(dataset("I10;E87.6", "V1582")) == 2
    assert "such as V1582 look like ICD-9" in caplog.text


@pytest.mark.parametrize("cell", ["E87.6 E83.42 E86.0", "V43.52XA", "V43.5 V89.2", "I10 E89.0 V00.131A"])
def test_true_v_and_e_codes_load_in_silence(cell, caplog):
    assert dataset(cell).get("0").gold["diagnoses"] == tuple(cell.split())
    assert not caplog.text
