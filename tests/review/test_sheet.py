import json
import re
import shlex
import stat
from pathlib import Path

import runner
from tests.conftest import ROOT
from tests.review.conftest import read_sheet, write_sheet
from tests.rigs.workbench import invented_cases


def test_a_row_for_each_phrase_with_the_doubtful_first(answered, cli):
    assert cli("review", "--out", "review.csv").status == 0
    rows = read_sheet()
    assert list(rows)[2:] == ["Essential hypertension", "Blorp"]
    assert [(row["count"], row["deciding"]) for row in rows.values()] == [("6", "6")] * 3 + [("6", "0")]
    sure = rows["Essential hypertension"]
    assert (sure["our_codes"], sure["confidence"]) == ("I10 Essential (primary) hypertension", "high")
    assert "I10 " not in sure["candidates"] and " | " in sure["candidates"]
    assert rows["Zorblax flare"]["confidence"] == "no match"


def test_a_known_test_outside_the_pool_is_not_in_doubt(bench, cli):
    answers = {"c0": "- Creatinine clearance\n- Zorblax"}
    runner.score_texts(answers, invented_cases(1, ["labs"]), cache="cache")
    cli("review", "--out", "review.csv")
    assert [row["confidence"] for row in read_sheet().values()] == ["no match", "outside pool"]


def test_the_sheet_is_blind(bench, cli):
    sheets = []
    for name, gold in (("alpha", "I10"), ("beta", "N17.9")):
        cases = [{"id": name, "note": "x", "gold": {"diagnoses": [gold]}}]
        runner.score_texts({name: "- Kidney failure\n- High pressure"}, cases, name=name, cache="cache")
        cli("review", "--out", f"{name}.csv")
        sheets.append(Path(f"{name}.csv").read_bytes())
    assert sheets[0] == sheets[1]


def test_awkward_phrases_stay_text_and_come_back(bench, cli):
    phrases = ["=HYPERLINK(1)", "+ve zorblax", "@zorblax", "1/2", "TRUE", 'zörblax "so" called', "'zorb'"]
    answers = {"c0": phrases, "c1": [phrases[1].upper()]}
    runner.score_texts(answers, bench.data, cache="cache")
    cli("review", "--out", "review.csv")
    rows = read_sheet()
    assert len(rows) == len(phrases) and all(phrase[0] in "'z" for phrase in rows)
    write_sheet({phrase: row | {"codes": "R69"} for phrase, row in rows.items()})
    cli("score", "--corrections", "review.csv")
    cases = map(json.loads, cli("export", "--cases", "--format", "jsonl").out.splitlines())
    assert [(case["predicted"], case["unmatched"]) for case in cases] == [(["R69"], [])] * 2


def test_a_restricted_runs_sheet_is_private(bench, cli):
    runner.score_texts({"c0": "- Gout"}, invented_cases(1, restricted=True), cache="cache")
    assert "restricted data" in cli("review", "--out", "review.csv").err
    assert stat.S_IMODE(Path("review.csv").stat().st_mode) == 0o600


def test_writing_again_loses_no_work(answered, cli):
    Path("review.csv").write_text("task,phrase,codes\ndiagnoses,zorblax flare,N17.9\nlabs,Salt,2951-2\n")
    before = json.loads(cli("score", "--corrections", "review.csv", "--json").out)
    cli("review", "--out", "review.csv")
    assert read_sheet()["Salt"]["codes"] == "'2951-2"
    assert json.loads(cli("score", "--corrections", "review.csv", "--json").out) == before
    cli("review", "--out", "other.csv")
    assert read_sheet("other.csv")["Zorblax flare"]["codes"] == "N17.9 Acute kidney failure, unspecified"
    for content in ("task,phrase,codes,notes\ndiagnoses,gout,,ask Ann\n", "id,note\n1,cough\n"):
        Path("review.csv").write_text(content)
        assert cli("review", "--out", "review.csv").status == 2
        assert Path("review.csv").read_text() == content


def test_bad_requests_are_refused(bench, cli):
    bench.evaluate(models="baseline/frequent")
    for flags, message in {
        "--out a.csv": "nothing to review",
        "--out a.xlsx": "FILE.csv",
        "--out a.csv --budget 0": "--budget goes with --with",
        "--out a.csv --with baseline/frequent": "one model",
    }.items():
        outcome = cli("review", *flags.split())
        assert outcome.status == 2 and message in outcome.err


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


def run_commands(cli, block):
    outcomes = [cli(*words[3:]) for line in block.splitlines() if (words := shlex.split(line, comments=True))]
    assert [each.status for each in outcomes] == [0] * len(outcomes), outcomes
    return outcomes


def test_the_examples_in_the_docs(answered, cli):
    by_hand, by_model = blocks("corrections.md", "sh")
    Path("review.csv").write_text(blocks("corrections.md", "csv")[0])
    assert "2 corrected phrases" in run_commands(cli, by_hand)[-1].out
    answered.server.answer = lambda seen: "None"
    assert "model-labelled: 1" in " ".join(run_commands(cli, by_model)[0].err.split())
    Path("top.txt").write_text(blocks("scoring.md", "text")[0])
    within, whole = run_commands(cli, next(it for it in blocks("scoring.md", "sh") if "--labels" in it))
    assert "within 3 labels" in within.out and "label set" not in whole.out
