import gzip
import json
import os
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from runner.cases import Case, CaseEntry, Dataset, load_dataset
from runner.cases.lines import case_line
from runner.errors import ClibenchError, InputError

FIRST = Case(
    id="101",
    patient="7",
    gold={"diagnoses": ("I50.23", "E11.9"), "labs": ("2160-0", "718-7")},
    profile={"age": 71, "sex": "F"},
    note='Café-au-lait spots, "new";\n38.2 °C',
    history=("I10", "Anemia, unspecified"),
    groups={"service": ("MED", "SURG")},
)
SECOND = Case(id="102", patient="102", gold={"procedures": ("0210093",)}, note="Angina", restricted=True)
ROWS = [
    {
        "id": 101,
        "patient": 7.0,
        "profile": {"sex": "F", "age": 71},
        "note": FIRST.note,
        "history": ["i10", "Anemia, unspecified"],
        "groups": {"service": ["MED", "SURG"]},
        "gold": {"labs": ["2160-0", "718-7"], "diagnoses": ["i5023", "E11.9", "I50.23"], "procedures": []},
    },
    {"id": "102", "patient": None, "note": "Angina", "gold": {"procedures": ["0210093"]}, "restricted": True},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
CSV = (
    "ID, Patient ,Age,Sex,Note,Diagnoses,gold.labs,Gold Procedures,history,groups.service,restricted\n"
    '101,7.0,71,F,"Café-au-lait spots, ""new"";\n38.2 °C","I50.23, e119",2160-0 718-7,,'
    '"I10;Anemia, unspecified",MED|SURG,FALSE\n'
    "102,,,,Angina,,NA,0210093,,,yes\n"
)
SEMICOLONS = (
    "Ward cases, 2026\n\n"
    "hadm_id;subject_id;age;gender;text;diagnoses;gold_labs;procedures;history;groups;restricted;;\n"
    '101;7;71;F;"Café-au-lait spots, ""new"";\n38.2 °C";"[""I50.23"", ""E11.9""]";"2160-0;718-7";[];'
    "['I10', 'Anemia, unspecified'];{'service': ['MED', 'SURG']};0;;\n"
    ";;;;;;;;;;;;\n"
    "102;;;;Angina;;;0210093;;;1\n"
)
TEXTS = {
    "a.jsonl": LINES,
    "blank.jsonl": "\n" + LINES.replace("}\n", "}\n \n"),
    "a.json": json.dumps(ROWS, ensure_ascii=False, indent=2),
    "one-line.json": json.dumps(ROWS),
    "pretty.jsonl": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "a.csv": CSV,
    "semicolons.csv": SEMICOLONS,
}
SAVES = {
    "utf-8": str.encode,
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "cp1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def write(path, *cases):
    path.write_bytes(b"".join(map(case_line, cases)))
    return path


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("name", TEXTS)
def test_every_way_of_saving_gives_the_same_cases_and_checksum(tmp_path, name, save):
    (tmp_path / name).write_bytes(SAVES[save](TEXTS[name]))
    dataset = load_dataset(tmp_path / name)
    assert list(dataset) == [FIRST, SECOND]
    assert list(dataset.get("101").profile) == ["age", "sex"]
    assert dataset.checksum == Dataset.from_cases([FIRST, SECOND]).checksum


def test_checksum_is_the_one_that_stored_runs_hold():
    assert Dataset.from_cases([FIRST, SECOND]).checksum == (
        "092916bf110eeac12bd87265ef613e6723b6f234c53f20814db9868c77df12dd"
    )


@pytest.mark.parametrize(
    "change",
    [
        {"id": "9"},
        {"patient": "9"},
        {"note": "Cough"},
        {"labs": "Sodium 130"},
        {"radiology": "Sodium 130"},
        {"history": ()},
        {"profile": {"age": 72}},
        {"groups": {}},
        {"gold": {"diagnoses": ("I10",)}},
        {"restricted": True},
    ],
)
def test_checksum_follows_every_field(change):
    assert Dataset.from_cases([replace(FIRST, **change)]).checksum != Dataset.from_cases([FIRST]).checksum


def test_entries_and_lookup():
    dataset = Dataset.from_cases([*ROWS, {"id": "x", "note": "Well", "gold": {"labs": []}}], name="ward")
    assert dataset.entries == (
        CaseEntry("101", "7", ("diagnoses", "labs"), False),
        CaseEntry("102", "102", ("procedures",), True),
        CaseEntry("x", "x", (), False),
    )
    assert (dataset.name, len(dataset), dataset.restricted) == ("ward", 3, True)
    assert dataset.train is None
    assert dataset.train_gold() is None
    with pytest.raises(KeyError):
        dataset.get("103")


def test_rows_of_a_data_frame():
    row = {"id": np.int64(5), "age": np.float64(71), "note": "Cough", "radiology": float("nan")}
    row |= {"diagnoses": np.array(["J189", "I10"]), "restricted": np.True_}
    assert list(Dataset.from_cases([row])) == [
        Case("5", "5", {"diagnoses": ("J18.9", "I10")}, {"age": 71}, "Cough", restricted=True)
    ]


def test_lone_surrogates_and_nuls_become_storable_text(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "note": "a\\ud800b\\u0000c\0d", "diagnoses": ["I10"]}')
    assert load_dataset(tmp_path / "a.jsonl").get("1").note == "a\ufffdb c d"


def test_huge_cell_in_a_tab_separated_file(tmp_path):
    note = "word, " * 3_000_000 + "end"
    (tmp_path / "a.txt").write_text(f"id\tnote\tdiagnoses\n1\t{note}\tI10\n2\tCough\tR05\n")
    assert [case.note for case in load_dataset(tmp_path / "a.txt")] == [note, "Cough"]


def test_unknown_fields_are_reported_unless_marked_as_the_users_own(caplog):
    dataset = Dataset.from_cases([ROWS[0] | {"ward": "B", "_notes": "x"}])
    assert dataset.ignored == ("ward",)
    assert "'ward'" in caplog.text


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "test.jsonl", FIRST)
    (tmp_path / "train.jsonl").write_bytes(case_line(SECOND) + json.dumps(ROWS[0]).encode())
    (tmp_path / "manifest.json").write_text('{"name": "ward", "notice": "Invented.", "restricted": true}')
    return tmp_path


def test_folder(folder):
    dataset = load_dataset(str(folder))
    assert (dataset.name, dataset.notice, dataset.path, dataset.folder) == (
        "ward",
        "Invented.",
        folder,
        folder,
    )
    assert [entry.id for entry in dataset.train.entries] == ["102", "101"]
    assert list(dataset.train_gold()) == [SECOND.gold, FIRST.gold]


def test_restricted_manifest_covers_every_case_however_it_is_reached(folder):
    for dataset in (load_dataset(folder), load_dataset(folder).train, load_dataset(folder / "test.jsonl")):
        assert dataset.restricted
        assert dataset.entries[-1].restricted
        assert dataset.get("101").restricted


def test_training_split_is_not_read_until_it_is_needed(folder):
    (folder / "train.jsonl").write_bytes(case_line(SECOND) + b"{broken")
    dataset = load_dataset(folder)
    with pytest.raises(InputError, match=r"train\.jsonl, line 2: broken JSON"):
        list(dataset.train_gold())


def test_edit_in_place_never_gives_another_case(tmp_path):
    path = write(tmp_path / "a.jsonl", FIRST, SECOND)
    dataset = load_dataset(path)
    write(path, replace(FIRST, id="103"), SECOND)
    with pytest.raises(ClibenchError, match="changed while it was in use"):
        dataset.get("101")


@pytest.mark.skipif(os.name == "nt", reason="Windows does not replace an open file")
def test_replacing_the_file_changes_nothing(tmp_path):
    dataset = load_dataset(write(tmp_path / "a.jsonl", FIRST, SECOND))
    write(tmp_path / "b.jsonl", SECOND).replace(tmp_path / "a.jsonl")
    assert list(dataset) == [FIRST, SECOND]


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=write, args=(tmp_path / "pipe", FIRST, SECOND))
    writer.start()
    assert list(load_dataset(tmp_path / "pipe")) == [FIRST, SECOND]
    writer.join()


def test_text_stays_on_disk_and_threads_get_their_own_cases(tmp_path):
    path = write(tmp_path / "a.jsonl", *(replace(FIRST, id=str(n), note=f"{n:5}" * 4000) for n in range(300)))
    load_dataset("sample")
    tracemalloc.start()
    dataset = load_dataset(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size / 10
    ids = [entry.id for entry in dataset.entries]
    with ThreadPoolExecutor(4) as pool:
        assert [case.note.split()[-1] for case in pool.map(dataset.get, ids)] == ids
