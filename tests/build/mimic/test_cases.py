"""What the build makes of the invented hospital."""

import csv
import gzip
import json
import stat

import pytest

from runner.build.mimic import build_mimic, details, pieces, sampling
from runner.cases import load_dataset
from runner.codes.pool import pool_file, read_pool
from tests.rigs.invented_mimic import HEADERS, NOTES, TABLES, contents, write_hospital


def build(folder, *, with_notes=False, changed=None, **options):
    root = write_hospital(folder / "mimic", notes=with_notes, **(changed or {}))
    manifest = build_mimic(root, folder / "out", vocab=root / "vocab", **options)
    return manifest, load_dataset(folder / "out")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return build(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def noted(tmp_path_factory):
    return build(tmp_path_factory.mktemp("noted"), with_notes=True)


def test_cohort_is_the_stays_coded_wholly_in_icd10(plain):
    manifest, data = plain
    assert [case.id for case in data] == ["11", "12", "20", "30"]
    assert manifest["dropped"]["stays"] == {"not coded wholly in ICD-10": 2}


def test_gold_is_the_first_batch_with_both_bounds_included(plain):
    manifest, data = plain
    assert data.get("12").gold == {
        "diagnoses": ("E11.9", "I50.23"),
        "procedures": ("02HV33Z",),
        "labs": ("2160-0", "2951-2", "5802-4"),
        "prescriptions": ("A07AA", "B01AC", "C03CA"),
    }
    assert data.get("12").groups["late_first_batch"] == ("procedures", "prescriptions")
    assert "late_first_batch" not in data.get("20").groups
    assert manifest["dropped"]["rows"]["labs"] == {"no hadm_id": 1, "no LOINC code": 1}
    assert manifest["dropped"]["rows"]["prescriptions"] == {
        "drug_type is not MAIN": 1,
        "flush or diluent": 1,
        "name not in the ATC map": 1,
    }


def test_profile_holds_only_what_is_known_at_admission(plain):
    case = plain[1].get("12")
    assert case.profile == {
        "age": 65,
        "sex": "F",
        "race": "ASIAN",
        "insurance": "Medicare",
        "admission_location": "EMERGENCY ROOM",
    }
    assert {name: "+".join(values) for name, values in case.groups.items()} == {
        "sex": "F", "age_band": "65-79", "race": "ASIAN", "insurance": "Medicare", "language": "unknown",
        "marital_status": "unknown", "admission_type": "URGENT", "admission_location": "EMERGENCY ROOM",
        "discharge_location": "HOSPICE", "died_in_hospital": "no", "service": "CMED+MED",
        "care_unit": "Medicine", "diagnosis_chapter": "I00-I99",
        "late_first_batch": "procedures+prescriptions",
    }  # fmt: skip


def test_history_is_earlier_stays_most_recent_first(plain):
    assert plain[1].get("12").history == ("N18.3 Kidney disease", "I10 Hypertension", "Old hypertension")
    assert plain[1].get("11").history == ("Old hypertension",)


def test_a_stay_that_ends_before_it_begins_is_not_its_own_history(tmp_path):
    admissions = TABLES["hosp/admissions"].replace("2160-05-02 09:00:00", "2160-05-01 00:00:00")
    assert build(tmp_path, changed={"admissions": admissions})[1].get("20").history == ()


def test_labs_are_sentences_oldest_first(plain):
    assert plain[1].get("12").labs == (
        "Day 1, 11:00\nCreatinine: 1.0 mg/dL (range 0.5-1.2).\nNitrite (Urine): NEG.\n\n"
        "Day 2, 10:00\nSodium: 131 mEq/L (range 135-145), abnormal.\n\n"
        "Day 2, 10:00\nPotassium: 4.1 mEq/L."
    )


def test_without_notes_triage_stands_in(plain):
    _, data = plain
    assert data.get("12").note == (
        "Chief Complaint:\nDyspnea\n\nTriage Vitals:\ntemperature 98.6 F, heart rate 110, oxygen saturation "
        "100%, blood pressure 150/90, pain 0\n\nMedications on Admission:\nAspirin\nlisinopril"
    )
    assert [case.id for case in data if "no_note" in case.groups] == ["11", "20", "30"]


def test_with_notes_only_admission_sections_are_kept(noted):
    manifest, data = noted
    assert manifest["dropped"]["stays"]["no discharge summary"] == 1
    assert manifest["notes"] == {"summaries": 3, "no_admission_section": 1, "from_triage": 0, "no_note": 1}
    assert data.get("12").note == 'Chief Complaint:\n"Short of breath"'
    assert data.get("12").radiology == "Day 1, 12:30\nFINDINGS:\nEdema, mild.\n\nDay 4, 08:00\nClear."
    assert data.get("12").history[0] == "N18.3 Kidney disease"  # From a stay outside the cohort.
    assert not any(b"LEAK" in content for content in contents(data.folder).values())


def test_paper_notes_keep_the_course_and_say_so(tmp_path):
    _, data = build(tmp_path, with_notes=True, notes="paper")
    assert data.get("12").note.endswith("Brief Hospital Course:\nLEAK")
    assert "give answers away" in data.notice


def test_pools_are_whole_vocabularies(plain):
    pools = {task: read_pool(pool_file(plain[1].folder, task)) for task in plain[1].get("12").gold}
    assert set(pools["diagnoses"].titles) == {"I10", "N18.3", "Z99.81"}
    assert set(pools["procedures"].titles) == {"02HV33Z", "0DTJ4ZZ"}
    assert set(pools["labs"].titles) == {"2160-0", "2951-2", "5802-4", "2823-3"}
    assert pools["labs"].paths["2160-0"] == ["Chemistry", "Chemistry/Blood", "Chemistry/Blood/Creatinine"]
    assert pools["labs"].names["2160-0"] == ["Creatinine", "Creatinine (Blood)", "Creat", "Creat (Blood)"]
    assert pools["prescriptions"].titles["A10BA02"] == "metformin"
    assert pools["prescriptions"].titles["L01FA"].startswith("CD20")
    assert "aspirin" in pools["prescriptions"].names["N02BA"]


def test_loincs_own_tree_replaces_the_levels(tmp_path):
    root = write_hospital(tmp_path / "mimic")
    (root / "vocab/ComponentHierarchyBySystem.csv").write_text(
        "PATH_TO_ROOT,SEQUENCE,IMMEDIATE_PARENT,CODE,CODE_TEXT\n,1,,LP0,Root\nLP0,1,LP0,LP1,Lab\n"
        "LP0.LP1,1,LP1,LP2,Chem\nLP0.LP1.LP2,1,LP2,LP3,Renal\nLP0.LP1.LP2.LP3.LP4,1,LP4,2160-0,Creat\n"
        "LP0.LP1,2,LP1,2951-2,Sodium\n"
    )
    manifest = build_mimic(root, tmp_path / "out", vocab=root / "vocab")
    pool = read_pool(pool_file(tmp_path / "out", "labs"))
    assert pool.paths == {
        "2160-0": ["Lab (LP1)", "Chem (LP2)", "Renal (LP3)"],
        "2951-2": ["Lab (LP1)", "2951-2", "2951-2"],
    }
    assert manifest["lab_tree"] == pool.tree == "LOINC component hierarchy by system"


def test_anything_but_the_demo_is_restricted_and_private(plain):
    manifest, data = plain
    lines = (data.folder / "test.jsonl").read_text().splitlines()
    assert manifest["restricted"] and all(json.loads(line)["restricted"] for line in lines)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (data.folder, *data.folder.rglob("*"))} == {
        0o700,
        0o600,
    }
    assert {path.name for path in data.folder.iterdir()} == {
        ".gitignore",
        "manifest.json",
        "pools",
        "test.jsonl",
    }


def test_own_ids_are_the_test_set_and_their_patients_never_train(tmp_path):
    (tmp_path / "ids.txt").write_text("12\n13\n")
    manifest, data = build(tmp_path, ids=tmp_path / "ids.txt")
    assert [case.id for case in data] == ["12"]
    assert [case.id for case in data.train] == ["20", "30"]
    assert manifest["ids"] == {"given": 2, "not_in_cohort": [13]}
    assert manifest["dropped"]["stays"]["another stay of a test patient"] == 1

    manifest, data = build(tmp_path, ids=tmp_path / "ids.txt", train=False)
    assert data.train is None
    assert manifest["dropped"]["stays"]["training split not asked for"] == 2


def test_a_shared_test_set_has_every_task_in_every_case(tmp_path):
    _, data = build(tmp_path, shared_test=True)
    assert [(case.id, len(case.gold)) for case in data] == [("12", 4), ("20", 4)]


def test_a_test_case_keeps_only_the_tasks_it_was_drawn_for(tmp_path, monkeypatch):
    for task in sampling.PER_STRATUM:
        monkeypatch.setitem(sampling.PER_STRATUM, task, 0 if task == "diagnoses" else 1)
    for quota in ("LEAST_STAYS", "PER_SERVICE", "PER_CARE_UNIT"):
        monkeypatch.setattr(sampling, quota, 0)
    _, data = build(tmp_path)
    assert list(data.get("12").gold) == ["procedures", "labs", "prescriptions"]


def test_same_input_gives_same_bytes_however_it_is_cut_up(noted, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 40)
    monkeypatch.setattr(details, "BATCH_STAYS", 1)
    _, data = build(tmp_path / "it's [a] k=v*", with_notes=True)
    assert contents(data.folder) == contents(noted[1].folder)


def test_unpacked_resaved_and_scattered_tables_give_the_same_cases(noted, tmp_path):
    root = write_hospital(tmp_path / "source", notes=True)
    for path in [*root.glob("hosp/*"), *root.glob("ed/*")]:
        header, *rows = gzip.decompress(path.read_bytes()).decode().splitlines()
        text = "\r\n".join([header.upper(), *reversed(rows)]).replace(",ASIAN", ", ASIAN ")
        path.with_suffix("").write_bytes(text.encode("utf-8-sig"))
        path.unlink()
    with (root / "note/discharge.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([HEADERS["note/discharge"].split(","), *NOTES["note/discharge"]])
    (root / "note/discharge.csv.gz").unlink()
    for module, place in (("hosp", "mimiciv/3.1"), ("ed", "mimic-iv-ed/2.2")):
        (tmp_path / "site/physionet.org/files" / place).mkdir(parents=True)
        (root / module).rename(tmp_path / "site/physionet.org/files" / place / module)
    manifest = build_mimic(tmp_path / "site", tmp_path / "out", note_dir=root / "note", vocab=root / "vocab")
    assert contents(tmp_path / "out")["test.jsonl"] == contents(noted[1].folder)["test.jsonl"]
    assert manifest["releases"] == {"hosp": "3.1", "ed": "2.2", "note": None}
