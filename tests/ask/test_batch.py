import asyncio
import json
import time
from collections import Counter
from enum import StrEnum

import pytest

import runner
from runner.ask.batch import BatchQueue
from runner.ask.stop import Cause, StopReason
from tests.rigs.loopback import Fault
from tests.rigs.loopback.answers import default_answer
from tests.rigs.workbench import (
    CLAUDE,
    GEMINI,
    MODEL,
    case_number,
    finish,
    invented_cases,
    levels,
    wait_until,
)

EACH = pytest.mark.parametrize("model", [MODEL, CLAUDE, GEMINI])
LIVE_ONLY = "mistral/mistral-small-2603"


@pytest.fixture(autouse=True)
def mistral(bench, monkeypatch):
    for name, value in bench.server.env("mistral").items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("model", [MODEL, CLAUDE, GEMINI, "azure/gpt-6-luna"])
def test_a_batch_gives_the_live_scores_at_half_the_price_from_one_cache(bench, monkeypatch, model):
    for name, value in bench.server.env("azure").items():
        monkeypatch.setenv(name, value)
    live = bench.evaluate(models=model, cache="live")
    batch = bench.evaluate(models=model, batch=True)
    assert levels(batch) == levels(live) and len(bench.server.jobs) == 1
    assert batch["cost_usd"] == pytest.approx(live["cost_usd"] / 2, rel=1e-3)
    bench.evaluate(models=model, reprompts=1)
    bench.evaluate(models=model, reprompts=1, cache="live", batch=True)
    assert len(bench.server.seen) == 12


def test_other_providers_run_live_and_the_quote_says_so(bench):
    quote = runner.quote(bench.data, models=[MODEL, LIVE_ONLY], batch=True)
    assert quote["waves"] == 1 and LIVE_ONLY in quote["notes"][0]
    assert bench.evaluate(models=[MODEL, LIVE_ONLY], batch=True)["complete"]
    assert {(seen.api, seen.batch) for seen in bench.server.seen} == {("openai", True), ("openai", False)}


@EACH
def test_only_failed_rows_and_reprompts_go_in_the_next_wave(bench, model):
    first_replies = {0: Fault("expired"), 1: Fault("500"), 2: "Hmm, that is an interesting question."}
    bench.server.answer = lambda seen: first_replies.pop(case_number(seen), "- I10")
    assert bench.evaluate(models=model, batch=True)["complete"]
    assert Counter(map(case_number, bench.server.seen)) == {0: 2, 1: 2, 2: 2, 3: 1, 4: 1, 5: 1}
    assert len(bench.server.jobs) == 2


@EACH
def test_a_job_whose_response_was_lost_is_found_and_not_submitted_again(bench, model):
    bench.server.on_create = lambda job: Fault("drop")
    assert bench.evaluate(models=model, batch=True)["complete"]
    assert len(bench.server.jobs) == 1


@EACH
def test_a_kill_between_submitting_and_recording_pays_nothing_twice(bench, model):
    bench.server.on_create = lambda job: Fault("hang")
    process = bench.start("--data", bench.data, "--models", model, "--batch")
    wait_until(lambda: bench.server.jobs, process)
    process.kill()
    process.communicate()
    bench.server.on_create = None
    output = bench.evaluate(models=model, batch=True)
    assert output["complete"] and (len(bench.server.jobs), len(bench.server.seen)) == (1, 6)
    assert (output["cost_usd"], output["possibly_spent_usd"]) == (
        pytest.approx(bench.server.bill_usd, rel=1e-3),
        0,
    )


def test_a_live_run_collects_the_job_that_an_interrupted_one_left(bench):
    bench.server.batch_delay_s = 600
    process = bench.start_run("--batch")
    wait_until(lambda: bench.server.jobs, process)
    process.terminate()
    status, out, err = finish(process)
    assert (status, json.loads(out)["complete"]) == (130, False) and "reserved" in err
    bench.server.batch_delay_s = 0
    assert bench.evaluate()["complete"]
    assert [seen.batch for seen in bench.server.seen] == [True] * 6


def test_a_job_that_fails_whole_is_split(bench):
    def fail_the_first(job):
        bench.server.batch_failure = None

    bench.server.batch_failure, bench.server.on_create = "token_limit_exceeded", fail_the_first
    assert bench.evaluate(batch=True)["complete"]
    assert (len(bench.server.jobs), len(bench.billed)) == (3, 6)


def test_jobs_are_split_at_the_providers_limit(bench, monkeypatch):
    monkeypatch.setattr("runner.provider.batch.anthropic.AnthropicBatches.max_rows", 4)
    assert bench.evaluate(models=CLAUDE, batch=True)["complete"]
    assert (len(bench.server.jobs), len(bench.billed)) == (2, 6)


def test_a_wrong_key_stops_the_batch_and_frees_its_reservation(bench):
    bench.server.key = "another"
    output = bench.evaluate(batch=True, budget=1)
    assert "OPENAI_API_KEY" in output["problems"][0]
    assert bench.query("select count(*) from calls") == [(0,)]


def test_jobs_are_sized_to_the_budget(bench):
    bench.write(invented_cases(30))
    options = {"batch": True, "max_tokens": 100, "budget": 0.0015}
    assert runner.quote(bench.data, models=MODEL, **options)["waves"] > 1
    assert bench.evaluate(**options)["complete"]
    assert 1 < len(bench.server.jobs) <= 4 and bench.server.bill_usd <= 0.0015


def test_with_precision_waves_hold_the_cases_likely_to_be_needed(bench):
    bench.write(invented_cases(600))
    bench.server.answer = default_answer
    output = bench.evaluate(batch=True, precision=0.025)
    [result] = output["results"]
    assert result["scored"] <= len(bench.server.seen) <= result["scored"] + 50 < 400
    assert len(bench.server.jobs) <= 4
    assert output["spent_now_usd"] == pytest.approx(bench.server.bill_usd, rel=1e-3)


@pytest.mark.parametrize("fault", ["500", "503"])
def test_a_job_that_was_made_despite_an_error_is_not_submitted_again(bench, fault):
    bench.server.on_create = lambda job: Fault(fault) if len(bench.server.jobs) == 1 else None
    assert bench.evaluate(batch=True)["complete"]
    assert len(bench.server.jobs) == 1


def test_a_job_that_its_stopped_model_left_is_not_waited_for(bench, monkeypatch):
    submit = BatchQueue._submit

    async def stopped_meanwhile(queue, job, rows):
        await submit(queue, job, rows)
        queue._session.signal.set(StopReason(Cause.MODEL, "stopped"))
        await asyncio.sleep(0)

    monkeypatch.setattr(BatchQueue, "_submit", stopped_meanwhile)
    bench.server.latency_s = 0.1
    options = {"batch": True, "price": "100,100", "budget": 0.25, "quiet": True, "max_tokens": 60}
    bench.server.answer = lambda seen: "Well now. " * 99
    run = runner.evaluate_async(bench.data, models=[MODEL, LIVE_ONLY], **options)
    assert "--budget" in asyncio.run(asyncio.wait_for(run, 20)).as_json()["problems"][-1]


def test_a_wave_larger_than_memory_is_submitted_whole_before_any_job_ends(bench, monkeypatch):
    monkeypatch.setattr("runner.engine.worker._BATCH_ANSWERS_IN_MEMORY", 2)
    server, first_replies = bench.server, {0: Fault("500"), 5: "Hmm, that is an interesting question."}
    server.answer = lambda seen: first_replies.pop(case_number(seen), "- I10")
    server.batch_delay_s = 20

    def end_once_all_are_in(job):
        running.append(server.batch_delay_s > 0 and time.time() < server.jobs[0].created + 20)
        server.batch_delay_s *= len(server.seen) < 6

    server.on_create, running = end_once_all_are_in, []
    output = bench.evaluate(batch=True)
    assert [len(job.results) for job in server.jobs[:3]] == [2, 2, 2] and all(running[:3])
    assert output["complete"] and len(server.seen) == 8
    assert output["spent_now_usd"] == pytest.approx(server.bill_usd, rel=1e-3)


@pytest.mark.parametrize(("patience_s", "together"), [(20, 1), (0.05, 2)])
def test_models_submit_in_turn_unless_one_is_slow(bench, monkeypatch, patience_s, together):
    submit, running, most = BatchQueue._submit, set(), []

    async def slowly(queue, job, lines):
        running.add(job.id)
        most.append(len(running))
        await asyncio.sleep(1.5)
        await submit(queue, job, lines)
        running.remove(job.id)

    monkeypatch.setattr(BatchQueue, "_submit", slowly)
    monkeypatch.setattr("runner.ask.batch._OTHER_SUBMISSION_S", patience_s)
    assert bench.evaluate(batch=True, models=[MODEL, "openai/gpt-4o-mini"])["complete"]
    assert (len(most), max(most)) == (2, together)


def test_votes_that_are_split_over_jobs_are_bought_once(bench, monkeypatch):
    monkeypatch.setattr("runner.provider.batch.openai.OpenAIBatches.max_rows", 4)
    bench.write(invented_cases(2))
    bench.server.answer = lambda seen: Fault("500") if seen.number == 4 else "- I10"
    output = bench.evaluate(batch=True, strategy="self-consistency", repeats=3)
    assert output["complete"] and [len(job.results) for job in bench.server.jobs] == [4, 2, 1]
    assert output["spent_now_usd"] == pytest.approx(bench.server.bill_usd, rel=1e-3)


def evaluate_in_time(bench, **options):
    run = runner.evaluate_async(bench.data, models=MODEL, batch=True, quiet=True, yes=True, **options)
    return asyncio.run(asyncio.wait_for(run, 30)).as_json()


@pytest.mark.parametrize("in_memory", [1, 1000])
def test_a_job_of_later_votes_alone_frees_its_money(bench, monkeypatch, in_memory):
    monkeypatch.setattr("runner.engine.worker._BATCH_ANSWERS_IN_MEMORY", in_memory)
    monkeypatch.setattr("runner.ask.batch._QUIET_S", 0.02)
    monkeypatch.setattr("runner.provider.batch.openai.OpenAIBatches.max_rows", 1)
    bench.write(invented_cases(2))
    # The budget has room for the worst case of two requests.
    options = {"price": "0,2000", "max_tokens": 1000, "budget": 2.9}
    assert evaluate_in_time(bench, strategy="self-consistency", repeats=3, **options)["complete"]
    assert len(bench.billed) == 6


def test_a_resume_collects_open_jobs_before_it_calls_the_budget_spent(bench, monkeypatch):
    monkeypatch.setattr("runner.provider.batch.openai.OpenAIBatches.max_rows", 1)
    monkeypatch.setattr("runner.ask.batch._QUIET_S", 0.02)
    bench.write(invented_cases(2))
    server, options = bench.server, {"price": "0,2000", "max_tokens": 1000}
    server.answer = lambda seen: "- I10" if seen.number else "Hmm, that is an interesting question."
    server.batch_delay_s = 600

    async def leave_two_jobs():
        run = runner.evaluate_async(bench.data, models=MODEL, batch=True, quiet=True, yes=True, **options)
        running = asyncio.create_task(run)
        await asyncio.to_thread(wait_until, lambda: len(server.jobs) == 2)
        monkeypatch.setattr(BatchQueue, "_make_room", lambda _: asyncio.sleep(600))  # No reprompt is sent.
        server.jobs[0].created -= 600
        await asyncio.to_thread(wait_until, lambda: bench.query("select 1 from replies"))
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)

    make_room = BatchQueue._make_room
    asyncio.run(leave_two_jobs())
    monkeypatch.setattr(BatchQueue, "_make_room", make_room)
    server.batch_delay_s = 0
    # The first case's reprompt fits only once the second case's job has given its reservation back.
    assert evaluate_in_time(bench, budget=1.5, **options)["complete"]
    assert len(bench.billed) == 3


def test_a_request_may_hold_any_kind_of_text(bench):
    class Word(StrEnum):
        USER = "user"
        LOW = "low"

    async def with_enum(question, ask):
        return await ask([{"role": Word.USER, "content": question.messages[-1]["content"]}])

    options = {"strategy": with_enum, "params": {"reasoning_effort": Word.LOW}}
    assert bench.evaluate(batch=True, **options)["complete"]
    assert bench.evaluate(**options)["complete"] and len(bench.server.seen) == 6


def test_a_row_that_always_fails_is_submitted_four_times(bench):
    bench.server.answer = lambda seen: Fault("500") if case_number(seen) == 0 else "- I10"
    assert not bench.evaluate(batch=True)["complete"]
    assert Counter(map(case_number, bench.server.seen))[0] == 4


def test_rows_that_fail_one_by_one_do_not_shrink_later_jobs(bench):
    bench.write(invented_cases(2))
    bench.server.answer = lambda seen: Fault("500") if seen.number < 2 else "- I10"
    assert bench.evaluate(batch=True)["complete"]
    assert len(bench.server.jobs) == 2
