import json
import shutil
from pathlib import Path

import pytest

from runner.cases import load_dataset
from runner.codes import Pool, write_pool
from runner.results.imported_answers import score_answers
from runner.store import runs
from tests.rigs.stores import DRUGS, Said, always, drug_cases, listing, record

# Case 1 is all right, case 2 half right and case 3 empty: 3 true positives, 1 false positive, 3 missed.
EXPECTED = [3, 1, 3]
FILES = {
    "text.jsonl": '{"id": "1", "text": "- A02BC\\n- B01AB"}\n{"id": 2, "text": "- A02BC\\n- furosemide"}\n'
    '{"id": 3, "text": "I\'m sorry, I cannot help with that."}\n',
    "codes.jsonl": '{"id": 1, "codes": ["a02bc", "B01AB"]}\n{"id": 2, "codes": "A02BC, C99XX"}\n'
    '{"id": 3, "codes": []}',
    "authors.json": '[{"hadm_id": 1, "output": ["A02BC\\nB01AB"]},'
    ' {"hadm_id": 2.0, "output": ["A02BC", "C03CA"]}, {"hadm_id": 3, "output": [""]}]',
    "text.csv": 'id,text\n1,"A02BC\nB01AB"\n2,"A02BC\nC03CA"\n3,\n',
    "excel.csv": '\ufeffCase ID;Codes\r\n1;A02BC B01AB\r\n\r\n2;"A02BC; C03CA"\r\n3;\r\n',
    "pandas.csv": ",hadm_id,output\n0,1,['A02BC\\nB01AB']\n1,2,['A02BC\\nC03CA']\n2,3,[]\n",
}


@pytest.fixture(autouse=True)
def data(store):
    gold = {"prescriptions": DRUGS[:2], "diagnoses": ["I10"]}
    cases = [{"id": n, "profile": {"age": 70, "sex": "F"}, "gold": gold} for n in (1, 2, 3)]
    Path("data.json").write_text(json.dumps(cases))


def score(cli, name, content, *options):
    Path(name).write_text(content, encoding="utf-8", newline="")
    return cli("score", name, "--data", "data.json", "--json", *(options or ("--tasks", "prescriptions")))


def finest(result):
    return [result["levels"][-1][name] for name in ("tp", "fp", "fn")]


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_the_same_score(cli, name):
    found = score(cli, name, FILES[name])
    [result] = found.json["results"]
    assert (found.status, finest(result), result["scored"]) == (0, EXPECTED, 3)
    assert (result["model"], result["cost_usd"]) == (Path(name).stem, None)


def test_scored_files_are_runs_that_other_commands_can_use(cli):
    first, second = (score(cli, name, FILES[name]).json["run"] for name in ("text.csv", "codes.jsonl"))
    assert score(cli, "text.csv", FILES["text.csv"]).json["run"] == first
    assert cli("compare", first, second, "--json").json["comparisons"][0]["difference"] == 0
    assert {each["group"] for each in cli("show", "--subgroups", "--json").json["subgroups"]} == {
        "sex",
        "age_band",
    }
    assert cli("report").status == 0
    assert finest(cli("score", second, "--matcher", "nearest", "--json").json["results"][0]) == EXPECTED


def test_missing_and_unknown_ids_are_reported(cli):
    found = score(
        cli, "a.jsonl", '{"id": 1, "text": "A02BC"}\n{"id": 9, "text": "x"}\n{"id": 3, "text": null}'
    )
    assert (found.status, found.json["complete"]) == (3, False)
    assert (found.json["missing_ids"], found.json["unknown_ids"]) == (["2", "3"], ["9"])
    assert (found.json["results"][0]["cases"], found.json["results"][0]["scored"]) == (3, 1)
    assert "Missing ids, not scored: 2 (2, 3)" in found.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": 1, "text": "a"}\n{"id": "1", "text": "b"}', "line 2, field 'id': a duplicate"),
        ('{"text": "a"}', "line 1, field 'id'"),
        ('{"id": 1, "reply_body": "a"}', "line 1, field 'text'"),
        ('{"id": 1, "text": {"a": 1}}', "line 1, field 'text'"),
        ('{"id": 1, "text": "a", "task": "surgery"}', "line 1, field 'task'"),
        ('{"id": 1, "text": "a"}\n{"id": ', "line 2"),
        ('{"id": 7, "text": "a"}', "No answer has the id of a case"),
        ("", "holds no answers"),
    ],
)
def test_a_bad_file_is_refused_and_records_nothing(store, cli, content, message):
    found = score(cli, "a.jsonl", content)
    assert (found.status, found.out) == (2, "")
    assert message in found.err
    assert store.row("select count(*) from answers") == (0,) and not runs.all_runs(store)


def test_tasks_and_models_may_be_fields(cli):
    assert "which task" in score(cli, "a.csv", FILES["text.csv"], "--name", "x").err
    rows = [
        f"{case},{task},{model},{code}"
        for case in "123"
        for model in "ab"
        for task, code in (("diagnoses", "I10"), ("prescriptions", "A02BC"))
    ]
    found = score(cli, "b.csv", "\n".join(["id,task,model,codes", *rows]), "--matcher", "clinical")
    assert [(each["model"], each["micro_f1"]) for each in found.json["overall"]] == [
        ("a", 54 / 66),
        ("b", 54 / 66),
    ]


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_exported_cases_can_be_scored_again(cli, ending):
    score(cli, "text.jsonl", FILES["text.jsonl"])
    cli("export", "--cases", "--out", f"cases.{ending}")
    found = cli("score", f"cases.{ending}", "--data", "data.json", "--json")
    assert finest(found.json["results"][0]) == EXPECTED


def test_a_mapping_of_texts_or_codes_can_be_scored(store):
    answers = {1: "- A02BC\n- B01AB", "2": ["A02BC", "C03CA"], 3: []}
    scored = score_answers(store, load_dataset("data.json"), answers, tasks=["prescriptions"], name="mine")
    [result] = scored.as_json()["results"]
    assert (result["model"], finest(result)) == ("mine", EXPECTED)


def test_scoring_again_reads_the_stored_texts_and_keeps_the_old_results(store, cli):
    models = {
        "m": always(Said(listing(*DRUGS[:2]), reprompts=1)),
        "baseline/frequent": always(listing(DRUGS[0])),
    }
    run = record(store, drug_cases(3), models, sizes={"prescriptions": 9})
    with store.writing() as db:  # As if an older parser had found nothing in the model's text.
        db.execute("update answers set items = '[]', counts = first_counts where label = 'm'")
    assert cli("show", "--leaderboard", "--json").json["results"][0]["micro_f1"] == 0
    found = cli("score", "--matcher", "nearest", "--json")
    model, baseline = found.json["results"]
    assert (found.status, found.json["run"]) == (0, run.id)
    assert [model[name] for name in ("matcher", "micro_f1", "f1_before_reprompts", "drawn")] == [
        "nearest",
        1,
        0,
        9,
    ]
    assert (model["cost_usd"], baseline["micro_f1"]) == (0.03, pytest.approx(2 / 3))
    assert cli("runs", "--json").json["runs"][0]["command"].endswith("--matcher nearest")
    assert store.row("select count(*) from case_answers") == (6,)
    assert store.row("select count(*) from answers") == (12,)
    assert "Unknown matcher" in cli("score", "--matcher", "best").err


def test_a_run_whose_code_pool_has_moved_asks_where_it_is(cli):
    Path("set").mkdir()
    shutil.copy("data.json", "set/test.json")
    write_pool(
        Path("set"), "prescriptions", Pool("own", dict.fromkeys(["A02BC", "B01AB", "C03CA"], "a class"))
    )
    Path("a.csv").write_text(FILES["text.csv"])
    cli("score", "a.csv", "--data", "set", "--tasks", "prescriptions")
    Path("set").rename("moved")
    assert "--data" in cli("score", "--matcher", "nearest").err
    assert "has moved or changed" in cli("show", "--errors").out
    assert "other data" in cli("score", "--data", "sample").err
    [result] = cli("score", "--matcher", "nearest", "--data", "moved", "--json").json["results"]
    assert (result["tree"], finest(result)) == ("own", EXPECTED)
    assert "has moved or changed" not in cli("show", "--errors").out
