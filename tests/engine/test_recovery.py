"""Rare turns of events, after which a run must still finish, and with the right figures."""

import asyncio

import pytest

import runner
from runner.ask.batch import BatchQueue
from runner.ask.stop import Cause, StopReason
from runner.engine.precision import PrecisionRule
from runner.scoring.scorer import Scorer
from tests.rigs.loopback import Fault
from tests.rigs.workbench import CLAUDE, GEMINI, MODEL, case_number, invented_cases


def test_cases_that_are_always_rejected_do_not_block_a_resume(bench):
    bench.write(invented_cases(50))
    bench.server.answer = lambda seen: Fault("bad_request") if case_number(seen) % 2 == 0 else "- I10"
    bench.evaluate(limit=30)
    assert bench.evaluate(concurrency=1)["results"][0]["scored"] == 25


def test_one_rejected_case_does_not_stop_the_model_however_often_it_is_asked(bench):
    bench.server.answer = lambda seen: Fault("bad_request")
    [problem] = bench.evaluate(repeats=13, limit=1)["problems"]
    assert "left a case unanswered" in problem


def test_a_model_that_rejects_every_case_is_stopped(bench):
    bench.write(invented_cases(100))
    bench.server.answer = lambda seen: Fault("bad_request")
    assert "12 cases in a row" in bench.evaluate(concurrency=2)["problems"][-1]
    assert len(bench.server.seen) <= 16


def test_a_stopped_model_still_counts_at_the_checkpoints_that_it_reached():
    rule = PrecisionRule(0.02, [str(n) for n in range(300)], ["wide", "narrow"], repeats=1, batch=True)
    for position in range(100):
        rule.add("wide", position, (9, 0, 0) if position % 2 else (0, 9, 9))
    rule.drop("wide")
    for position in range(125):
        rule.add("narrow", position, (5, 5, 5))
    assert rule.stop == 125


def test_an_unforeseen_error_keeps_the_replies_in_flight(bench, monkeypatch):
    def fail(*_):
        raise ZeroDivisionError

    bench.server.model_latency_s = {CLAUDE.partition("/")[2]: 0.5}
    bench.server.latency_s = 0.2
    monkeypatch.setattr(Scorer, "score", fail)
    with pytest.raises(ZeroDivisionError):
        bench.evaluate(models=[MODEL, CLAUDE], limit=1)
    assert bench.query("select count(*) from replies") == [(2,)]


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
    run = runner.evaluate_async(bench.data, models=[MODEL, GEMINI], **options)
    assert "--budget" in asyncio.run(asyncio.wait_for(run, 20)).as_json()["problems"][-1]


def test_rows_that_fail_one_by_one_do_not_shrink_later_jobs(bench):
    bench.write(invented_cases(2))
    bench.server.answer = lambda seen: Fault("500") if seen.number < 2 else "- I10"
    assert bench.evaluate(batch=True)["complete"]
    assert len(bench.server.jobs) == 2
