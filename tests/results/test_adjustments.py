"""--labels and --corrections, from a command to what is shown."""

import json
from pathlib import Path

import pytest

import runner
from tests.rigs.workbench import CLAUDE, MODEL

GOLD = [["I10", "N17.9", "J18.9"], ["E11.9", "N17.9", "J18.9"], ["I10", "N17.9", "J18.9"], ["N17.9", "J18.9"]]
ANSWER = "- Essential hypertension\n- Zorblax flare\n- K21.9"


@pytest.fixture
def study(bench):
    bench.write(
        {
            "id": f"c{number}",
            "note": f"case-{number}.",
            "history": ["K21.9", "I10"],
            "gold": {"diagnoses": gold},
        }
        for number, gold in enumerate(GOLD)
    )
    bench.server.answer = lambda seen: ANSWER
    Path("top.txt").write_text("I10\nE11.9\n")
    Path("fix.csv").write_text("task,phrase,codes\ndiagnoses,zorblax flare,N17.9\n")
    return bench


def finest(output, model=MODEL):
    [level] = [each["levels"][-1] for each in output["results"] if each["model"] == model]
    return level["tp"], level["fp"], level["fn"]


def as_json(command, *arguments):
    outcome = command(*arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_labels_on_run_and_score_agree_and_cost_nothing(study, cli):
    models = [MODEL, "baseline/frequent", "baseline/history"]
    whole = study.evaluate(models=models)
    scored = as_json(cli, "score", "--labels", "top.txt")
    assert finest(scored) == (2, 2, 1)
    assert finest(scored, "baseline/history") == (2, 2, 1)
    assert finest(scored, "baseline/frequent") == (0, 4, 3)
    assert scored["results"][0]["label_set_size"] == 2 and whole["results"][0]["label_set"] is None
    assert as_json(cli, "score", "--read", "both")["result"] == scored["result"]
    assert as_json(cli, "score", "--labels", "none")["result"] == whole["result"]
    Path("folder").mkdir()
    Path("folder/run.toml").write_text('labels = "../top.txt"')
    for options in ({"labels": ["e119", "I10"]}, {"config": "folder/run.toml"}):
        again = study.evaluate(models=models, **options)
        assert (again["run"], again["result"]) == (whole["run"], scored["result"])
    assert len(study.billed) == 4
    assert (
        "last scored with label set"
        in cli("run", "--data", study.data, "--models", ",".join(models), "--dry-run").out
    )


def test_baselines_are_not_left_outside_the_set_when_the_data_has_gone(study, cli):
    study.evaluate(models="baseline/frequent")
    study.data.unlink()
    outcome = cli("score", "--labels", "top.txt")
    assert outcome.status == 2 and "--data PATH" in outcome.err


def test_a_case_with_nothing_on_either_side_is_not_in_macro_f1(study):
    result = runner.score_texts({"c0": ["I10"], "c3": ["K21.9"]}, study.data, labels={"I10"}).rows()[0]
    assert (result["scored"], result["micro_f1"], result["macro_f1"]) == (2, 1, 1)


def test_corrections_reach_every_model_and_both_scores_are_given(study, cli):
    plain = study.evaluate(models=[MODEL, CLAUDE])
    fixed = as_json(cli, "score", "--corrections", "fix.csv")
    assert finest(plain) == (2, 10, 9) and finest(fixed) == finest(fixed, CLAUDE) == (6, 6, 5)
    for part in ("results", "overall"):
        assert (
            fixed[part][0]["f1_without_corrections"]
            == plain[part][0]["micro_f1"]
            < fixed[part][0]["micro_f1"]
        )
    assert study.evaluate(models=[MODEL, CLAUDE], corrections="fix.csv")["result"] == fixed["result"]
    assert len(study.billed) == 8
    Path("fix.csv").unlink()
    assert finest(as_json(cli, "score", "--read", "words")) == (6, 2, 5)
    assert as_json(cli, "show", fixed["result"], "--leaderboard")["results"] == fixed["results"]
    assert not study.query("select 1 from invocations where lower(scorers) like '%zorblax%'")


def test_a_correction_changes_words_and_never_a_written_code(study):
    Path("fix.csv").write_text("phrase,codes\nhypertension,none\nzorblax,N17.9\n")
    answers = {"c0": "- Hypertension", "c2": "- Zorblax (J18.9)"}
    assert finest(runner.score_texts(answers, study.data, corrections="fix.csv").as_json(), "answers") == (
        1,
        1,
        5,
    )


def test_everything_that_shows_a_figure_names_them(study, cli):
    output = study.evaluate(labels="top.txt", corrections="fix.csv")
    checksums = [output["results"][0][part] for part in ("label_set", "corrections")]
    cli("report", "--out", "r.html", "--cases")
    shown = [Path("r.html").read_text(), cli("show", "--leaderboard").out, cli("runs").out]
    for table in ((), ("--overall",), ("--cases",), ("--errors",), ("--subgroups", "--format", "latex")):
        shown.append(cli("export", *table).out)
    shown.append(cli("export", "--format", "markdown").out)
    assert [all(checksum in text for checksum in checksums) for text in shown] == [True] * len(shown)
    assert (
        "without corrections" in shown[0] and "Uncorrected" in shown[1] and "without corrections" in shown[-1]
    )
    row = json.loads(cli("export", "--errors", "--format", "jsonl").out)
    assert (row["exact"], row["missed"]) == (2, 1)
    rows = runner.load_results().rows("items")
    assert {(row["label_set"], row["corrections"]) for row in rows} == {tuple(checksums)}
    case = cli("show", "--case", "c0").out
    assert "no label" in case and "J18.9" not in case


def test_a_table_scores_all_alike_and_says_what_differed(study, cli):
    first = study.evaluate(models=[MODEL, "baseline/frequent"])
    second = study.evaluate(models=CLAUDE, labels="top.txt", corrections="fix.csv")
    table = as_json(cli, "show", "--all")
    assert finest(table) == finest(table, CLAUDE) == finest(second, CLAUDE)
    assert finest(table, "baseline/frequent") == (0, 4, 3)
    assert f"Shown alone, {first['run']} has no label set" in " ".join(table["scoring_warnings"])
    study.evaluate(models=[MODEL, "baseline/frequent"])
    table = as_json(cli, "show", "--all")
    assert finest(table, CLAUDE) == finest(first)
    assert f"Shown alone, {second['run']} has corrections" in " ".join(table["scoring_warnings"])


def test_a_bad_file_is_refused_before_anything_is_sent(study):
    Path("fix.csv").write_text("task,phrase,codes\ndiagnoses,x,I10.7\n")
    for options in ({"corrections": "fix.csv"}, {"labels": "absent.txt"}):
        with pytest.raises(runner.InputError):
            study.evaluate(**options)
    assert not study.server.seen


def test_scoring_the_same_answers_without_them_says_so(study, caplog):
    for corrections in ("fix.csv", None):
        runner.score_texts({"c0": "- Zorblax flare"}, study.data, corrections=corrections, cache="cache")
    assert "last scored with corrections" in caplog.text


def test_a_set_that_no_case_or_answer_has_breaks_nothing(study, cli):
    output = study.evaluate(models=[MODEL, "baseline/frequent"], labels=["A00.0"])
    assert output["complete"] and finest(output) == finest(output, "baseline/frequent") == (0, 0, 0)
    for command in ("show --leaderboard", "show --errors", "show --subgroups", "report", "export"):
        assert cli(*command.split()).status == 0, command


def test_a_pair_keeps_a_case_on_which_one_row_has_no_label_to_count(study, cli):
    study.server.answer = lambda seen: "- I10" if "gpt" in seen.model else "- K21.9"
    output = study.evaluate(models=[MODEL, CLAUDE], labels="top.txt")
    ids = [study.evaluate(models=model, labels="top.txt")["run"] for model in (MODEL, CLAUDE)]
    for arguments in ([output["run"]], ids):
        [pair] = as_json(cli, "compare", *arguments)["comparisons"]
        assert finest(output) == (2, 2, 1)
        assert (pair["cases"], pair["f1_a"], pair["f1_b"]) == (4, pytest.approx(4 / 7), 0)


def test_a_row_with_nothing_to_count_in_a_label_set_is_in_no_pair(study, cli):
    study.server.answer = lambda seen: "- I10" if "gpt" in seen.model else "- K21.9"
    study.write({"id": code, "note": "Unwell.", "gold": {"diagnoses": [code]}} for code in ("N17.9", "J18.9"))
    output = study.evaluate(models=[MODEL, CLAUDE], labels=["I10"])
    assert sorted((it["micro_f1"] is None, it["scored"]) for it in output["results"]) == [
        (False, 2),
        (True, 2),
    ]
    json.dumps(output, allow_nan=False)
