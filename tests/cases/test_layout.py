import json

import pytest

from runner.cases import Dataset, load_dataset
from runner.cases.layout import Layout
from runner.errors import InputError

ROWS = [
    {"id": "b7", "note": "Wheeze\n\nNo rash", "diagnoses": ["J45", "I10"]},
    {"id": "b8", "note": "Rash", "diagnoses": ["R21"]},
]
NOTE = '"Wheeze\n\nNo rash"'
OWN = [{"Visit": row["id"], "HPI": row["note"], "ICD": row["diagnoses"]} for row in ROWS]
MAP = "id=visit,note=HPI,diagnoses=icd"


def load(tmp_path, content, columns=None, long=False):
    (tmp_path / "a").write_text(content)
    return load_dataset(tmp_path / "a", Layout.of(columns, long))


@pytest.mark.parametrize(
    ("content", "columns", "long"),
    [
        (f"Ward 9, 2026\nVisit;HPI;ICD\nb7;{NOTE};J45 I10\nb8;Rash;R21", MAP, False),
        ("\n".join(map(json.dumps, OWN)), ["id=Visit", "text=hpi,gold.diagnoses=ICD"], False),
        (json.dumps({"stays": OWN}), {"id": "Visit", "note": "HPI", "diagnoses": ["ICD"]}, False),
        (f"id,visit,note,hpi,diagnoses,icd\n1,b7,x,{NOTE},K35,J45 I10\n2,b8,x,Rash,K35,R21", MAP, False),
        (
            'id,hpi,"exam, skin",dx1,dx2,notes\nb7,Wheeze,No rash,J45,I10,x\nb8,,Rash,R21,NA,x',
            "note=hpi,note=exam, skin,diagnoses=dx1,diagnoses=dx2,ignore=notes",
            False,
        ),
        (f"id,note,diagnoses\nb7,{NOTE},J45\nb8,Rash,R21\nb7,{NOTE},I10\nb7,,J45", None, True),
        (f"visit,hpi,icd,_rank\nb7,,J45,1\nb7,{NOTE},I10,2\nb8,Rash,R21,1", MAP, True),
        (f"id,note,task,code\nb7,{NOTE},diagnoses,J45\nb7,,diagnoses,I10\nb8,Rash,Diagnoses,R21", None, True),
        ("\n".join(map(json.dumps, ROWS)), None, True),
    ],
    ids=range(9),
)
def test_a_layout_gives_the_cases_and_checksum_of_our_own(tmp_path, content, columns, long):
    dataset, expected = load(tmp_path, content, columns, long), Dataset.from_cases(ROWS)
    assert (list(dataset), dataset.checksum, dataset.ignored) == (list(expected), expected.checksum, ())
    stored = json.loads(json.dumps(dataset.layout.as_json()))
    assert load_dataset(dataset.path, Layout.of(**stored)).checksum == expected.checksum


def test_long_rows_of_several_tasks(tmp_path):
    content = "id,note,kind,value,history\n1,CAD,labs,718-7,I10\n1,CAD,procedures,0210093,E119\n2,Well,,,"
    first, second = load(tmp_path, content, "task=kind,code=value", long=True)
    assert first.gold == {"procedures": ("0210093",), "labs": ("718-7",)}
    assert (first.history, second.gold) == (("I10", "E11.9"), {})


def test_a_column_used_as_gold_is_not_shown_but_one_used_as_a_group_is(tmp_path):
    (case,) = load(tmp_path, "id,sex,history\n1,F,I10", "diagnoses=history,groups.who=sex")
    assert (case.history, case.profile, case.groups) == ((), {"sex": "F"}, {"who": ("F",)})


def test_no_mapping_takes_the_restricted_flag_away(tmp_path):
    content = "id,note,diagnoses,restricted,_open\n1,Rash,R21,yes,no"
    assert load(tmp_path, content, "ignore=restricted").restricted
    with pytest.raises(InputError, match="given twice"):
        load(tmp_path, content, "restricted=_open")


def test_a_layout_covers_the_training_split(tmp_path):
    for split in ("test", "train"):
        (tmp_path / f"{split}.csv").write_text("visit,hpi,icd\n1,Rash,R21\n1,Rash,I10")
    dataset = load_dataset(tmp_path, Layout.of(MAP, long=True))
    assert list(dataset.train_gold()) == [dataset.train.get("1").gold] == [{"diagnoses": ("R21", "I10")}]


@pytest.mark.parametrize(
    ("content", "columns", "long", "words"),
    [
        ("visit,hpi,icd\n1,x,R21", None, False, "found are 'visit', 'hpi', 'icd'.*--columns id=COLUMN"),
        ("id,note,icd\n1,x,R21", None, False, "found are 'id', 'note', 'icd'.*--columns diagnoses=COLUMN"),
        ("id,hpi,diagnoses\n1,x,R21", None, False, "found are 'id', 'hpi'.*--columns note=COLUMN"),
        ("id,note,diagnosis\n1,x,R21", None, False, "--columns diagnoses=diagnosis"),
        ("id,note,diagnoses\n1,x,R21", "age=years", False, "no column 'years'.*found are 'id', 'note'"),
        ("id,note,diagnoses\n1,x,R21\n1,x,I10", None, False, "duplicate.*--long"),
        ("id,note,diagnoses\n1,x,R21\n1,y,I10", None, True, "line 3, field 'note': it differs.*line 2"),
        ("id,note,diagnoses,restricted\n1,x,R21,no\n1,x,I10,yes", None, True, "'restricted': it differs"),
        ("id,note,diagnoses\n1,x,R21\n1,x,428", None, True, "line 3, field 'diagnoses'.*ICD-9"),
        ("id,note,diagnoses\n1,x,R21\n,,I10", None, True, "line 3, field 'id': missing"),
        ("id,note,task,code\n1,x,drugs?,R21", None, True, "line 2, field 'task'"),
        ("id,note,code\n1,x,R21", None, True, "'note', 'code'.*--columns diagnoses=COLUMN"),
        ("", "visit=id", False, "no field 'visit'. Write our name first"),
        ("", "id", False, "FIELD=COLUMN"),
        ("", "codes=icd", False, "a case has no field codes"),
    ],
)
def test_what_is_missing_or_in_doubt_is_explained(tmp_path, content, columns, long, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, content, columns, long)


def test_a_first_case_is_not_listed_as_columns(tmp_path):
    with pytest.raises(InputError, match="looks like values") as raised:
        load(tmp_path, "a,Quillfeather,F,x,y,I10\nb,Other,M,x,y,I10")
    assert "quillfeather" not in str(raised.value).lower()


@pytest.mark.parametrize("total", ["Total,70,,", "Grand total:,,,1"])
def test_a_row_of_totals_is_no_case(tmp_path, caplog, total):
    assert len(load(tmp_path, f"id,age,note,diagnoses\n1,70,Rash,R21\n{total}")) == 1
    assert "line 3: ignoring a row of totals" in caplog.text


def test_a_row_of_totals_under_own_names(tmp_path):
    assert len(load(tmp_path, "visit,age,hpi,icd\n1,70,Rash,R21\nTotal,70,,", MAP, long=True)) == 1


def test_a_case_may_be_called_total(tmp_path):
    assert len(load(tmp_path, "id,age,gold.labs\nTotal,70,718-7")) == 1


def test_corrections_leave_the_checksum_that_stored_runs_hold(tmp_path):
    dataset = load(tmp_path, "id,age,note,diagnoses\n1,7.0E+01,Rash,R21\nTotal,70,,\n")
    assert [case.profile for case in dataset] == [{"age": 70}]
    assert dataset.checksum == "1675eb3ef15a9c57e1e4660b000bee5f641394c8e01b2e2f0fc15964cdea1b52"


@pytest.mark.parametrize("content", ["id,note,diagnoses\n1,Rash,R21", json.dumps(ROWS[1])])
def test_a_markdown_fence_around_a_table(tmp_path, content):
    assert [case.note for case in load(tmp_path, f"```text\n{content}\n```\n")] == ["Rash"]
