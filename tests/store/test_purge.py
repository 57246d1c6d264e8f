import io
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import runner
from runner.errors import InputError, StoreError
from runner.store import Store, database, ledger, replies
from runner.store.jobs import new_job, save_job
from runner.store.purge import carry_out, plan_purge
from runner.strategy.similar import SimilarCases
from tests.review.test_model_labels import DOUBTFUL, REVIEW
from tests.review.test_model_labels import record as reviewed_run
from tests.rigs.loopback import Fault
from tests.rigs.marked import files_holding, marked_answer, marked_data, table_of
from tests.rigs.stores import always, drug_cases, record
from tests.rigs.workbench import MODEL, case_number

OTHER = "openai/gpt-6-sol"
WAYS = [{"shots": 1}, {"strategy": "agent"}]


def money(bench):
    return bench.query("select run, nano_usd from spend"), bench.query("select id, nano_usd from calls")


def replays_for_free(bench, **options):
    bench.query("delete from answers")
    bench.server.seen.clear()
    return bench.evaluate(**options)["complete"] and not bench.server.seen


def failing_late(seen):
    """Case 3 is never answered, and case 4 gets a paid reply that no answer holds."""
    number = case_number(seen)
    if number == 3 or (number == 4 and seen.messages[-1]["role"] == "tool"):
        return Fault("bad_request")
    return marked_answer(seen)


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_no_byte_of_a_dataset_is_left_and_the_rest_is_whole(bench, cli, monkeypatch, journal):
    monkeypatch.setenv("CLIBENCH_JOURNAL", journal)
    alpha, beta = marked_data(bench, "ALPHAMARK"), marked_data(bench, "BETAMARK")
    with Store("cache") as idle:  # It keeps the log from being removed when the others close.
        idle.row("select count(*) from runs")
        kept = []
        for way in WAYS:
            bench.server.answer = failing_late
            assert not bench.evaluate(data=alpha, **way)["complete"]
            bench.server.answer = marked_answer
            kept.append(bench.evaluate(data=beta, **way)["run"])
        runner.score_texts({"ALPHAMARK-c1": "- I10\n\nALPHAMARK-imported"}, alpha, cache="cache")
        texts = ["ALPHAMARK-test", "ALPHAMARK-train", "ALPHAMARK-reply", "ALPHAMARK-imported", "Cholera"]
        assert all(files_holding("cache", text) for text in texts)
        assert {"overflow", "filtered"} == {it for (it,) in bench.query("select failure from rejections")}
        books, tables = money(bench), [table_of(run) for run in kept]
        cli("budget", 5)
        budget = cli("budget", "--json").json
        shutil.rmtree(alpha)  # As a licence that has ended would have it.

        outcome = cli("purge", "--data", alpha.name, "--yes", "--json")
        assert outcome.status == 0 and len(outcome.json["runs"]) == 3
        assert files_holding("cache", "ALPHAMARK") == files_holding("cache", "holera") == []
    spent = sum(nano for run, nano in books[0] if run not in kept) / 1e9
    assert outcome.json["cost_usd"] == pytest.approx(spent, abs=1e-7) and money(bench) == books
    assert [table_of(run) for run in kept] == tables
    assert cli("budget", "--json").json["left_usd"] == budget["left_usd"] < 5 and cli("budget").status == 0
    assert bench.query("select count(*) from tool_results") == [(1,)]
    assert all(replays_for_free(bench, data=beta, **way) for way in WAYS)


def test_replies_that_another_run_uses_stay_and_it_says_so(bench, cli):
    first, second = bench.evaluate(models=[MODEL, OTHER])["run"], bench.evaluate(limit=2)["run"]
    table = table_of(second)
    outcome = cli("purge", first, "--yes", "--json")
    assert (outcome.json["replies"], outcome.json["shared_replies"]) == (10, 2)
    assert f"other runs use them: 2 (2 in {second})" in outcome.err
    assert table_of(second) == table and cli("show", first).status == 2
    assert bench.query("select count(*) from cases") == [(2,)]
    assert replays_for_free(bench, limit=2)
    assert cli("purge", second, "--yes").status == 0 and files_holding("cache", "case-") == []


def test_an_unfinished_conversation_keeps_the_turns_that_another_run_bought(bench, cli):
    data, rejected = marked_data(bench, "ALPHAMARK"), Fault("bad_request")
    bench.server.answer = lambda seen: rejected if len(seen.messages) > 2 else marked_answer(seen)
    first = bench.evaluate(data=data, strategy="agent", reprompts=0)["run"]
    bench.server.answer = lambda seen: (
        rejected if len(seen.messages) > 4 else marked_answer(replace(seen, messages=seen.messages[:2]))
    )
    bench.evaluate(data=data, strategy="agent", reprompts=1)
    before = runner.quote(data, models=MODEL, strategy="agent", reprompts=1)["lines"]
    assert cli("purge", first, "--yes", "--json").json["replies"] == 0
    assert runner.quote(data, models=MODEL, strategy="agent", reprompts=1)["lines"] == before


def test_a_new_checkpoint_under_an_old_name_is_asked_again(bench, cli):
    data, bench.server.answer = marked_data(bench, "ALPHAMARK"), marked_answer
    both = bench.evaluate(data=data, models=[MODEL, OTHER])
    asked = sum(seen.model == "gpt-6-sol" for seen in bench.server.seen)
    alone = bench.evaluate(data=data, models=[OTHER, "baseline/frequent"])["run"]
    outcome = cli("purge", "--model", "gpt-6-sol", "--yes", "--json")
    assert {it["run"]: it["whole"] for it in outcome.json["runs"]} == {both["run"]: False, alone: True}
    assert files_holding("cache", "reply-of-gpt-6-sol") == [] != files_holding("cache", "reply-of-gpt-6-luna")
    assert "no longer holds" in cli("show", both["result"]).err
    assert [it["scored"] for it in table_of()["results"]] == [6, 0]
    bench.server.seen.clear()
    again = bench.evaluate(data=data, models=[MODEL, OTHER])
    assert [seen.model for seen in bench.server.seen] == ["gpt-6-sol"] * asked
    assert again["complete"] and again["cost_usd"] == pytest.approx(both["cost_usd"] + again["spent_now_usd"])


def test_data_is_known_by_its_content_and_its_examples_and_narrows_a_model(bench, cli):
    alpha, bench.server.answer = marked_data(bench, "ALPHAMARK"), marked_answer
    beta = marked_data(bench, "BETAMARK")
    shutil.copy(alpha / "train.jsonl", beta)
    (bench.folder / "part.jsonl").write_text((alpha / "test.jsonl").read_text().splitlines()[5])
    own, borrowing = (bench.evaluate(data=alpha)["run"], bench.evaluate(data=beta, shots=1)["run"])
    part, _ = bench.evaluate(data="part.jsonl")["run"], bench.evaluate(data=beta)
    alpha.rename("moved")
    plan = cli("purge", "--data", "moved", "--dry-run", "--json").json
    assert {it["run"] for it in plan["runs"]} == {own, borrowing} and plan["same_cases"] == {part: 1}
    plan = cli("purge", "--data", "part", "--model", MODEL, "--dry-run", "--json").json
    assert ([it["run"] for it in plan["runs"]], plan["shared_with"], plan["purged"]) == ([part], [own], False)
    assert len(cli("runs", "--json").json["runs"]) == 4


def test_a_prompt_that_was_kept_as_a_verdict_alone_comes_back_when_sent(bench, cli):
    bench.server.answer = marked_answer
    data = marked_data(bench, "ALPHAMARK")
    bench.evaluate(data=data, window=9000, max_tokens=100)
    shutil.copytree("cache", "before")
    assert cli("purge", bench.evaluate(models="baseline/frequent")["run"], "--yes").status == 0
    [(key,)] = bench.query("select key from requests where messages = '[]'")
    shutil.copytree("cache", "merged")
    cli("merge", "before", "--cache", "merged")
    bench.server.answer = lambda _: "- I10"
    assert bench.evaluate(data=data, window=19000, max_tokens=100)["truncated"] == 0
    for folder in ("cache", "merged"):
        with Store(folder) as store:
            assert "case-0." in replies.messages_of(store, key)[-1]["content"]


def test_a_review_goes_with_its_run_or_its_model_and_with_nothing_else(bench, cli):
    second, first = bench.evaluate()["run"], reviewed_run(bench, tuple(DOUBTFUL)).run
    assert cli(*REVIEW, first).status == 0
    assert cli("purge", "--model", REVIEW[-1], "--dry-run", "--json").json["replies"] == 6
    assert cli("purge", second, "--yes", "--json").json["replies"] == 6 and files_holding("cache", "Phrase: ")
    assert len(cli("purge", first, "--yes", "--json").json["runs"]) == 2
    assert files_holding("cache", "Phrase: ") == []


async def looking_up(question, ask):
    """It sends a tool's result inside a message of its own, and keeps only a part of the reply."""
    found = await question.search_codes("cholera")
    reply = await ask([*question.messages, {"role": "user", "content": f"Consider {found}"}])
    return reply.text.partition(",")[0]


@pytest.mark.parametrize("way", [{"strategy": looking_up}, {"shots": 1, "examples": "similar"}])
def test_what_steers_a_run_without_being_a_request_is_its_own(bench, cli, monkeypatch, way):
    monkeypatch.setattr(SimilarCases, "_nearest", lambda self, *_: [self._train.entries[0].id])
    bench.server.answer = lambda _: "- I10, as I see it"
    steering = ["select * from tool_results order by 1", "select * from decisions order by 1"]
    kept = bench.evaluate(data=marked_data(bench, "BETAMARK"), **way)["run"]
    before = [bench.query(each) for each in steering]
    other = bench.evaluate(data=marked_data(bench, "ALPHAMARK"), **way)["run"]
    Path("cache/clibench.db.vectors").mkdir()
    assert cli("bundle", kept, "--out", "given").status == cli("purge", other, "--yes").status == 0
    assert all(before) and Path("cache/clibench.db.vectors").exists() == ("shots" not in way)
    for folder in ("cache", "given"):
        assert [bench.query(each, folder) for each in steering] == before
        assert files_holding(folder, "ALPHAMARK") == []


@pytest.fixture
def run(store):
    return record(store, drug_cases(3, note="GAMMAMARK"), {"a/one": always("none")})


@pytest.mark.parametrize(("typed", "status"), [("y\n", 0), ("\n", 2), ("", 2), (None, 2)])
def test_it_shows_what_would_go_and_then_asks(run, cli, monkeypatch, typed, status):
    monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(typed))
    keyboard.isatty = lambda: typed is not None
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    Path("cache/backup.db").touch()
    outcome = cli("purge", run.id[:5])
    assert outcome.status == status and run.id in outcome.out and "$0.0300" in outcome.out
    assert bool(files_holding("cache", "GAMMAMARK")) == bool(status) != ("backup.db" in outcome.out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say what to purge"),
        ([""], "not a run's id"),
        (["zz"], "no run"),
        (["--model", "on"], "no model 'on'. It has a/one"),
        (["--model", ""], "no model"),
        (["--model", "a/one", "--model", "a/two"], "once"),
        (["--data", ""], "No run used"),
        (["--data", "."], "No run used"),
        (["--data", "inv"], "store has invented"),
    ],
)
def test_a_vague_request_removes_nothing(run, cli, arguments, message):
    outcome = cli("purge", *arguments, "--yes")
    assert outcome.status == 2 and message in outcome.err and files_holding("cache", "GAMMAMARK")


def test_it_refuses_while_a_run_is_at_work_or_if_the_store_has_changed(store, run, cli):
    plan = plan_purge(store, [run.id], data=None, model=None)
    with Store("cache") as worker:
        worker.owners.join()
        assert "at work" in cli("purge", run.id, "--yes").err
        with pytest.raises(InputError, match="at work"):
            carry_out(store, plan)
    record(store, drug_cases(5, note="GAMMAMARK"), {"a/one": always("none")})
    with pytest.raises(InputError, match="has changed"):
        carry_out(store, plan)
    assert store.row("select count(*) from replies") == (5,)


def test_an_open_batch_job_is_named_and_stays_charged(store, run, cli):
    job = save_job(store, replace(new_job(store, "a/one", None), state="submitted", provider_id="batch_7"))
    ledger.begin_call(store, run.id, "", "key", "a/one", 0.5, job.id)
    assert "batch_7" in cli("purge", run.id, "--yes").out
    spend = ledger.spend_of(store, run.id)
    assert (spend.possibly_usd, spend.pending_usd) == (0.5, 0)


def test_a_reader_cannot_make_it_leave_text_behind_in_silence(store, run, cli, monkeypatch):
    monkeypatch.setattr(database, "_READER_PATIENCE_S", 0)
    with closing(sqlite3.connect(store.path, isolation_level=None)) as reader:
        reader.executescript("begin; select * from replies")
        assert "Close it" in cli("purge", run.id, "--yes").err and store.row("select 1 from runs")
        reader.execute("commit")
        with pytest.raises(StoreError, match="still in its files"), store.erasing() as db:
            reader.executescript("begin; select * from replies")
            db.execute("delete from messages")
        assert files_holding("cache", "GAMMAMARK")
    assert cli("runs").status == 0 and files_holding("cache", "GAMMAMARK") == []


def test_the_store_of_the_last_release_is_purged(released_data, bench, cli):
    with tarfile.open(released_data / "6bc7bdb.tar.xz") as packed:
        packed.extractall(filter="data")
    texts = [case["labs"].splitlines()[0] for case in cases_in("demo/test.jsonl") if case.get("labs")]
    assert (held := [text for text in texts[:100] if text.encode() in Path("cache/clibench.db").read_bytes()])
    assert len(cli("purge", "--data", "mimic-demo", "--yes", "--json").json["runs"]) == 6
    assert not any(files_holding("cache", text) for text in held)
    bench.query("delete from answers")
    for command in json.loads(Path("commands.json").read_text("utf-8"))[6:]:
        lines = cli("run", *command["args"], "--dry-run").json["quote"]["lines"]
        assert all(line["cached"] == line["requests"] for line in lines)


def cases_in(path):
    return map(json.loads, Path(path).read_text("utf-8").splitlines())


def test_a_result_that_has_lost_a_model_is_not_offered_as_the_wider_one(bench, cli):
    models = [MODEL, "anthropic/claude-haiku-5-5"]
    wide = bench.evaluate(models=models)["result"]
    assert bench.evaluate(models=models, limit=2)["wider_result"] == wide
    assert cli("purge", "--model", MODEL, "--yes").status == 0
    assert cli("show", "--leaderboard", "--json").json["wider_result"] is None
