"""Lab items whose ids are not those of the LOINC map, as in MIMIC-IV 3.0."""

import pytest

from runner.build.mimic import build_mimic
from runner.cases import load_dataset
from runner.errors import InputError
from tests.rigs.invented_mimic import write_hospital


def build(folder, items, measured):
    rows = "\n".join(f"1,12,{item},2152-03-01 11:00:00,1,1,,,,," for item in measured)
    root = write_hospital(folder / "mimic", d_labitems=items, labevents=rows)
    manifest = build_mimic(root, folder / "out", vocab=root / "vocab")
    return manifest["lab_items"], load_dataset(folder / "out").get("12").gold["labs"]


def test_items_whose_ids_have_moved_are_mapped_by_their_labels(tmp_path):
    items = "1,SODIUM,Blood,Chemistry\n2,Blue Top Hold,Blood,Chemistry\n9,Potassium,Blood,Chemistry"
    report, gold = build(tmp_path, items, [1, 2, 9])
    assert gold == ("2823-3", "2951-2")
    assert report == {"moved": {"1": 2, "2": 4, "9": 5}, "unrecognised": {}}


def test_a_rare_item_with_another_label_is_left_out_and_listed(tmp_path):
    report, gold = build(tmp_path, "1,Lithium,Blood,Chemistry\n2,Sodium,Blood,Chemistry", [1, *[2] * 200])
    assert (gold, report["unrecognised"]) == (("2951-2",), {"1": "Lithium"})


def test_a_common_one_stops_the_build(tmp_path):
    with pytest.raises(InputError, match=r"item 1, 'Lithium'.*MIMIC-IV 3\.0"):
        build(tmp_path, "1,Lithium,Blood,Chemistry\n2,Sodium,Blood,Chemistry", [1, 2])
    assert not (tmp_path / "out").exists()
