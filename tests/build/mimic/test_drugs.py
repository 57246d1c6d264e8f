"""Drug gold, the user's own classes, and datasets of both formats."""

import json
import logging
import tarfile
from dataclasses import replace

import pytest

from runner.build.mimic import build_mimic
from runner.build.mimic.drugs import read_drug_rows
from runner.cases import load_dataset
from runner.codes import load_vocabulary
from runner.codes.atc import class_titles
from runner.errors import InputError
from runner.matching import Matcher
from tests.rigs.invented_mimic import write_hospital


def build(folder, **options):
    root = write_hospital(folder / "mimic")
    return build_mimic(root, folder / "out", vocab=root / "vocab", **options), load_dataset(folder / "out")


def classes(dataset, *phrases):
    return [match.codes for match in Matcher(load_vocabulary("prescriptions", dataset.folder)).match(phrases)]


def test_a_build_is_format_2_and_lists_the_names_left_unmapped(tmp_path, caplog):
    manifest, data = build(tmp_path)
    assert (
        manifest["format"]
        == json.loads((data.folder / "pools/prescriptions.json").read_text())["format"]
        == 2
    )
    assert (manifest["drugs"]["orders"], manifest["drugs"]["classified"]) == (6, 5)
    assert manifest["drugs"]["commonest_unmapped"] == {"Mystery": 1}
    assert caplog.messages == []


def test_the_users_rows_make_gold_and_read_answers(tmp_path):
    (tmp_path / "mine.csv").write_text("Name,Route,Class\nMystery,,a11ha02\nAspirin,PO,N02BA\nLasix,,none\n")
    manifest, data = build(tmp_path, drugs=tmp_path / "mine.csv")
    assert data.get("12").gold["prescriptions"] == ("A07AA", "A11HA", "N02BA")
    assert data.get("20").gold["prescriptions"] == ("B01AC",)
    assert manifest["drugs"]["commonest_unmapped"] == {}
    assert classes(data, "Mystery 5 mg", "ASA by mouth", "Furosemide") == [("A11HA",), ("N02BA",), ()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,class\nMystery,Z99ZZ\n", "line 2: expected an ATC class"),
        ("name,group\nMystery,A11HA\n", "line 2: expected a name and a class"),
        ("name,class,route\nMystery,A11HA,sideways\n", "line 2: unknown route"),
        ("name,class\nMystery,A11HA\nMYSTERY,B01AB\n", "line 3: an earlier line"),
    ],
)
def test_a_bad_row_is_located(tmp_path, text, cause):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_drug_rows(tmp_path / "mine.csv", class_titles())


def test_the_released_demo_keeps_its_map_and_a_rebuild_changes_only_its_drug_gold(
    released_data, shared_data, tmp_path, caplog
):
    with tarfile.open(released_data / "6bc7bdb.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    with caplog.at_level(logging.WARNING):
        old = load_dataset(tmp_path / "demo")
    [message] = caplog.messages
    assert "should be rebuilt" in message and "\n" not in message
    build_mimic(shared_data / "mimic-iv-demo", tmp_path / "new", vocab=shared_data / "vocab")
    new = load_dataset(tmp_path / "new")
    assert "S01XA" in classes(old, "Heparin")[0] and classes(new, "Heparin") == [("B01AB",)]

    def but_drug_gold(dataset):
        return [
            replace(case, gold={**case.gold, "prescriptions": "prescriptions" in case.gold})
            for case in dataset
        ]

    assert but_drug_gold(old) == but_drug_gold(new)
    assert old.train is new.train is None  # So no prompt quotes gold.
