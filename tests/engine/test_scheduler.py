"""Which work goes on and which stops: after failures, under a budget, and with `--precision`."""

import pytest

from runner.engine.precision import PrecisionRule
from runner.scoring.scorer import Scorer
from tests.rigs.loopback import Fault
from tests.rigs.loopback.answers import default_answer
from tests.rigs.workbench import CLAUDE, MODEL, case_number, invented_cases, scored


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
    def fail(*_, **__):
        raise ZeroDivisionError

    bench.server.model_latency_s = {CLAUDE.partition("/")[2]: 0.5}
    bench.server.latency_s = 0.2
    monkeypatch.setattr(Scorer, "score_answer", fail)
    with pytest.raises(ZeroDivisionError):
        bench.evaluate(models=[MODEL, CLAUDE], limit=1)
    assert bench.query("select count(*) from replies") == [(2,)]


def test_a_run_that_the_budget_stops_is_still_a_fair_comparison(bench):
    bench.write(invented_cases(80, ("diagnoses", "labs")))
    bench.server.model_latency_s = {CLAUDE.partition("/")[2]: 0.1}
    output = bench.evaluate(models=[MODEL, CLAUDE, "baseline/frequent"], max_tokens=60, budget=0.002)
    counts = scored(output).values()
    assert 10 < min(counts) >= max(counts) - 1 and max(counts) < 80


def test_precision_stops_at_the_same_case_whatever_the_timing(bench):
    bench.write(invented_cases(400))
    options = {"models": [MODEL, "baseline/frequent"], "precision": 0.027}
    first = bench.evaluate(**options)
    [stop] = set(scored(first).values())
    assert first["complete"] and 100 < stop < 400 and stop % 25 == 0
    assert len(bench.server.seen) <= stop + 50
    result = first["results"][0]
    assert max(abs(end - result["micro_f1"]) for end in result["ci"]) <= 0.027
    bench.server.answer = lambda seen: Fault("500") if seen.number % 7 == 0 else default_answer(seen)
    assert bench.evaluate(cache="other", **options)["results"] == first["results"]
    bench.server.answer = default_answer
    assert set(scored(bench.evaluate(models=options["models"])).values()) == {400}
    assert bench.evaluate(**options)["results"] == first["results"]


def test_a_slow_provider_holds_up_no_other(bench):
    bench.write(invented_cases(30))
    bench.server.model_latency_s = {CLAUDE.partition("/")[2]: 1}
    bench.evaluate(models=[CLAUDE, MODEL], concurrency=10, budget=50)
    last = {seen.api: seen.number for seen in bench.server.seen}
    assert last["openai"] < last["anthropic"] - 5
