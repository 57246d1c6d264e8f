"""`--columns`, `--long`, sheets and DataFrames, through each command that reads them."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

import runner
from runner.errors import InputError
from tests.rigs.stores import cli, store

__all__ = ["cli", "store"]

CASES = pd.DataFrame(
    {"Visit": [1, 1, 2], "HPI": ["Wheeze", "Wheeze", "Rash"], "Past": "I10", "ICD": ["J45.909", "I10", "R21"]}
)
ANSWERS = pd.DataFrame({"case": [1, 1, 2], "guess": ["I10", "J45.909", "R21"]})
COLUMNS = "id=Visit,note=HPI,history=Past,diagnoses=ICD"
BOTH = f"{COLUMNS},id=case,codes=guess"
RUN = ["--models", "baseline/history", "--json"]


@pytest.fixture(autouse=True)
def workbook(store):
    with pd.ExcelWriter("book.xlsx") as book:
        CASES.to_excel(book, sheet_name="Test", index=False)
        CASES[:1].to_excel(book, sheet_name="Train", index=False)
        ANSWERS.to_excel(book, sheet_name="Mine", index=False)


def test_flags_a_run_file_and_python_give_one_run(cli):
    run = cli("--data", "book.xlsx#Test", "--columns", COLUMNS, "--long", *RUN).json["run"]
    Path("run.toml").write_text(
        'data = "book.xlsx#Test"\nlong = true\n'
        '[columns]\nid = "Visit"\nnote = ["HPI"]\nhistory = "Past"\ngold.diagnoses = "ICD"\n'
    )
    assert cli("--config", "run.toml", *RUN).json["run"] == run
    assert runner.evaluate(CASES, columns=COLUMNS, long=True, models=RUN[1], quiet=True).run == run
    with pytest.raises(InputError, match="loaded already"):
        runner.evaluate(runner.load_cases(), columns=COLUMNS, models=RUN[1])


def test_later_commands_find_the_data_and_resume_the_run(cli, store, monkeypatch):
    run = cli("--data", "book.xlsx#Test", "--columns", COLUMNS, "--long", *RUN).json["run"]
    assert cli("show", "--case", "2").status == cli("report", "--cases").status == 0
    (command,) = store.row("select command from run_list")
    assert cli(*shlex.split(command)[3:]).json["run"] == run

    read = []
    monkeypatch.setattr(
        runner.Dataset, "get", lambda data, id, get=runner.Dataset.get: read.append(id) or get(data, id)
    )
    assert cli("score", run, "--read", "codes").status == 0
    assert set(read) == {"1", "2"}

    Path("book.xlsx").rename("moved.xlsx")
    assert cli("score", run, "--data", "moved.xlsx").status == 0
    assert "remembers its own" in cli("score", run, "--long").err


def test_one_set_of_flags_describes_answers_and_cases(cli, store):
    found = cli(
        "score", "book.xlsx#Mine", "--data", "book.xlsx#Test", "--columns", BOTH, "--long", "--json"
    ).json
    assert [(each["model"], each["micro_f1"]) for each in found["results"]] == [("Mine", 1)]
    (command,) = store.row("select command from run_list")
    assert cli(*shlex.split(command)[3:], "--json").json["run"] == found["run"]
    assert runner.score_texts(ANSWERS, CASES, columns=BOTH, long=True, name="Mine").run == found["run"]


def test_a_column_that_neither_table_has_is_refused():
    with pytest.raises(InputError, match="answers has no column 'stay'"):
        runner.score_texts(ANSWERS, CASES, columns=f"{BOTH},id=stay", long=True)


def test_an_edit_to_an_export_is_pointed_out_and_can_be_scored(cli, caplog):
    Path("a.csv").write_text("id,note,diagnoses\n1,Rash,R21\n")
    runner.score_texts({1: "I10"}, "a.csv", cache="cache")
    row = json.loads(cli("export", "--cases", "--format", "jsonl").out)
    pd.DataFrame([row | {"predicted": ["R21"]}]).to_parquet("edited")
    assert runner.score_texts("edited", "a.csv").rows()[0]["micro_f1"] == 0
    assert "add --columns codes=predicted" in caplog.text
    assert runner.score_texts("edited", "a.csv", columns="codes=predicted").rows()[0]["micro_f1"] == 1


def test_the_note_is_not_graded(cli):
    Path("a.csv").write_text("id,text,diagnoses,gpt\n1,Rash,R21,R21\n")
    assert "the text is the case's note" in cli("score", "a.csv", "--data", "a.csv").err
    found = cli("score", "a.csv", "--data", "a.csv", "--columns", "text=gpt", "--json")
    assert found.json["results"][0]["micro_f1"] == 1


@pytest.mark.parametrize("flags", [["--config", "own/a.toml"], ["--providers-dir", "own", *RUN]])
def test_deep_toml_is_refused(cli, flags):
    Path("own").mkdir()
    Path("own/a.toml").write_text("a = " + "[" * 5000)
    found = cli(*flags)
    assert found.status == 2 and "100 levels" in found.err
