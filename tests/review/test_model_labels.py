import json
import re

import pytest

import runner
from runner.terminal.live import CountDisplay
from tests.review.conftest import read_sheet, write_sheet
from tests.rigs.workbench import CLAUDE, MODEL, invented_cases

REVIEW = ("review", "--out", "review.csv", "--with", CLAUDE)
DOUBTFUL = {
    "diagnoses": ["Kidney trouble zorblax", "Liver trouble zorblax", "Lung trouble zorblax"],
    "procedures": ["Zorblax of the kidney"],
    "labs": ["Zorblax glucose blorp thing"],
    "prescriptions": ["Zorblax for acid disorders"],
}


def last_candidate(seen):
    return re.search(r"Candidates:\n(?:.+\n)*?(\S+) .*\n\n", seen.prompt)[1]


def record(bench, tasks=("diagnoses",), **fields):
    bench.write(invented_cases(2, tasks, **fields))
    rows = [{"id": "c0", "task": task, "codes": DOUBTFUL[task]} for task in tasks]
    rows.append({"id": "c1", "task": "diagnoses", "codes": ["Essential hypertension"]})
    bench.write(rows, answers := bench.folder / "answers.jsonl")
    bench.server.answer = last_candidate
    return runner.score_texts(answers, bench.data, cache="cache")


def filled():
    return {phrase: row["codes"].split()[0] for phrase, row in read_sheet().items() if row["codes"]}


def test_a_model_fills_in_the_doubtful_rows_once(bench, cli):
    run = record(bench, tuple(DOUBTFUL)).run
    runs = cli("runs", "--json").out
    assert cli(*REVIEW, "--dry-run").status == 0 and not bench.server.seen
    assert not (bench.folder / "review.csv").exists()
    assert cli(*REVIEW).status == 0
    asked = {re.search("Phrase: (.*)", seen.prompt)[1]: last_candidate(seen) for seen in bench.billed}
    assert filled() == asked and sorted(asked) == sorted(each for own in DOUBTFUL.values() for each in own)
    assert all(
        bool(row["codes"]) == (row["labelled_by"] == "model-labelled") for row in read_sheet().values()
    )
    assert not any("case-" in seen.prompt for seen in bench.server.seen)
    assert cli("runs", "--json").out == runs
    assert "doubtful phrases" in cli("budget").out
    assert bench.query("select distinct run from case_answers") == [(run,)]
    assert "claude" not in cli("show", "--all").out + (bench.folder / "review.csv").read_text()
    (bench.folder / "review.csv").unlink()
    assert cli(*REVIEW).status == 0 and filled() == asked and len(bench.billed) == len(asked)
    output = json.loads(cli("score", "--corrections", "review.csv", "--json").out)
    assert (output["run"], output["cost_usd"]) == (run, 0)
    assert output["overall"][0]["corrections_model_labelled"] == len(asked)
    assert "3 model-labelled" in output["scoring_warnings"][0]


def test_a_review_goes_as_a_batch_job_and_says_what_it_waits_for(bench, cli, monkeypatch):
    record(bench)

    def line_and_end_the_job(display):
        if "Waiting" in (text := line(display)):
            bench.server.batch_delay_s = 0
        return text

    line = CountDisplay._line
    monkeypatch.setattr(CountDisplay, "_line", line_and_end_the_job)
    monkeypatch.setattr("runner.terminal.live._FIRST_LINE_S", 0.05)
    bench.server.batch_delay_s = 30
    outcome = cli(*REVIEW, "--batch")
    assert outcome.status == 0 and len(filled()) == 3
    assert [seen.batch for seen in bench.billed] == [True] * 3
    assert "Answered 0 of 3. Waiting for" in outcome.err
    assert "prompts" not in outcome.err


@pytest.mark.parametrize(("reply", "codes"), [("None", ["none"] * 3), ("Z99.2", []), ("I cannot help.", [])])
def test_only_a_choice_among_the_candidates_counts(bench, cli, reply, codes):
    record(bench)
    bench.server.answer = lambda seen: reply
    assert cli(*REVIEW).status == 0
    assert list(filled().values()) == codes and len(bench.billed) == 3


def test_a_persons_correction_is_kept_and_not_asked_about(bench, cli):
    record(bench)
    cli("review", "--out", "review.csv")
    rows = read_sheet()
    rows["Liver trouble zorblax"]["codes"] = "R69"
    write_sheet(rows)
    cli(*REVIEW, "--limit", "1")
    assert len(bench.billed) == 1 and len(filled()) == 2 and filled()["Liver trouble zorblax"] == "R69"
    assert read_sheet()["Liver trouble zorblax"]["labelled_by"] == ""


def test_the_budget_holds_over_several_commands(bench, cli):
    record(bench)
    flags = (*REVIEW, "--price", "0,1000", "--max-tokens", "10", "--concurrency", "1")
    assert [cli(*flags, "--budget", "0.011").status for _ in range(2)] == [3, 3]
    assert len(bench.billed) == len(filled()) == 1
    assert cli(*flags, "--budget", "1").status == 0 and len(bench.billed) == len(filled()) == 3


def test_a_dear_review_needs_consent(bench, cli):
    record(bench)
    outcome = cli(*REVIEW, "--price", "100000,100000")
    assert outcome.status == 2 and "--yes" in outcome.err and not bench.server.seen


def test_a_restricted_runs_phrases_are_restricted(bench, cli):
    record(bench, restricted=True)
    outcome = cli(*REVIEW[:-1], MODEL, "--yes")
    assert outcome.status == 2 and "restricted" in outcome.err and not bench.server.seen
    assert cli(*REVIEW[:-1], MODEL, "--allow-restricted", "openai").status == 0 and len(filled()) == 3


def test_a_review_is_purged_with_its_run_and_no_other(bench, cli):
    other, run = bench.evaluate(models="baseline/frequent")["run"], record(bench).run
    cli(*REVIEW)
    assert cli("purge", other, "--yes").status == 0
    assert bench.query("select count(*) from replies") == [(3,)]
    assert cli("purge", run, "--yes").status == 0
    assert not any(b"zorblax" in file.read_bytes() for file in (bench.folder / "cache").glob("clibench.db*"))
