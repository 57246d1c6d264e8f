import openpyxl
import pytest

import runner
from runner.codes import load_vocabulary
from runner.errors import InputError
from runner.results.label_files import read_labels
from runner.tasks import TASKS


def read(tmp_path, content, tasks=("diagnoses",), dataset=None):
    (path := tmp_path / "labels.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    found = read_labels(path, {task: load_vocabulary(task) for task in tasks}, dataset)
    return {task: sorted(own.codes) for task, own in found.items()}


@pytest.mark.parametrize(
    "content",
    [
        "I10\nE11.9\n",
        "e119\r\n\r\n i10 \r\nI10",
        "I10\nE11.9\n".encode("utf-16"),
        "\ufeffI10\nE11.9\n",
        "# Top 2\nI10 Essential hypertension\nE11.9 Type 2 diabetes, uncomplicated\n",
        "Top 2 codes\n\nICD-10\nI10\nE11.9\n",
        "I10,523\nE11.9,210\n",
        "I10, E11.9",
        "rank;icd_code;title\n1;I10;Hypertension\n2;E119;Diabetes\n",
        "task,code\ndiagnoses,I10\ndiagnoses,E11.9\nlabs,2160-0\n",
        '["I10", "E11.9"]',
        '{"code": "I10"}\n{"code": "E11.9"}\n',
        "```\nI10\nE11.9\n```\n",
    ],
)
def test_lists_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == {"diagnoses": ["E11.9", "I10"]}


@pytest.mark.parametrize("heading", [[], ["code"]])
def test_a_workbook(tmp_path, heading):
    book = openpyxl.Workbook()
    for cell in [*heading, "I10", "E11.9"]:
        book.active.append([cell])
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path, (tmp_path / "a.xlsx").read_bytes()) == {"diagnoses": ["E11.9", "I10"]}


def test_each_code_goes_to_its_task(tmp_path):
    assert read(tmp_path, "I10\nN02\n0DTJ4ZZ\n2160-0\n2951-02-01\n", TASKS) == {
        "diagnoses": ["I10", "N02"], "procedures": ["0DTJ4ZZ"], "labs": ["2160-0", "2951-2"],
    }  # fmt: skip
    assert read(tmp_path, "C03CA01\nN02\n", TASKS) == {"prescriptions": ["C03CA", "N02"]}


@pytest.mark.parametrize("tasks", [TASKS, TASKS[:1]])
def test_a_code_is_not_bent_into_another_system(tmp_path, tasks):
    found = read(tmp_path, "B05XA\nB34.9\nB349\n0DTJ4ZZ\nW19.A\n", tasks)
    assert found["diagnoses"] == ["B34.9", "W19.XXXA"]


def test_a_retired_code_must_be_in_gold(tmp_path):
    dataset = runner.load_cases([{"id": "a", "note": "x", "gold": {"diagnoses": ["I10.7"]}}])
    assert read(tmp_path, "I10.7", dataset=dataset) == {"diagnoses": ["I10.7"]}


@pytest.mark.parametrize(
    ("content", "tasks", "message"),
    [
        ("", TASKS, "holds no code"),
        ("I10\nI10.7\n", TASKS[:1], "row 2: there is no code I10.7 in ICD-10-CM"),
        ("401.9\n", TASKS[:1], "row 1: .*ICD-9"),
        ("I10\nMrs Smith\n", TASKS[:1], "row 2: item 1 does not have the shape"),
        ("N02\n", TASKS, "both diagnoses and prescriptions"),
        ("2160-0\n", TASKS[:1], "has codes for labs, and none for diagnoses"),
    ],
)
def test_bad_labels_are_refused(tmp_path, content, tasks, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, tasks)
