from collections import Counter

import pytest

from tests.rigs.loopback import Fault
from tests.rigs.loopback.answers import default_answer
from tests.rigs.workbench import CLAUDE, GEMINI, MODEL, case_number, invented_cases, levels


def test_a_fifth_of_replies_failing_changes_no_score(bench):
    bench.write(invented_cases(40))
    clean = bench.evaluate(models=[MODEL, CLAUDE, GEMINI], cache="clean")
    bench.server.fault_rate = 0.2
    faulty = bench.evaluate(models=[MODEL, CLAUDE, GEMINI])
    assert len({seen.fault for seen in bench.server.seen}) == 7
    assert faulty["complete"] and levels(faulty) == levels(clean)
    assert faulty["possibly_spent_usd"] > 0
    assert bench.query("select count(*) from replies") == [(120,)]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("bad_key", "ANTHROPIC_API_KEY"),
        ("no_credit", "credit"),
        ("unknown_model", "does not serve"),
        ("bad_parameter", "parameter"),
    ],
)
def test_a_fatal_error_stops_one_provider_and_a_rerun_finishes(bench, fault, words):
    bench.write(invented_cases(40))
    bench.server.answer = lambda seen: Fault(fault) if seen.api == "anthropic" else default_answer(seen)
    output = bench.evaluate(models=[MODEL, CLAUDE], concurrency=2)
    assert not output["complete"]
    assert {it["model"]: it["scored"] for it in output["results"]} == {MODEL: 40, CLAUDE: 0}
    [problem] = output["problems"]
    assert "anthropic" in problem and words in problem
    assert sum(seen.api == "anthropic" for seen in bench.server.seen) <= 2
    bench.server.answer = default_answer
    assert bench.evaluate(models=[MODEL, CLAUDE])["complete"]
    assert len(bench.billed) == 80


def test_a_daily_quota_is_not_retried(bench):
    bench.server.answer = lambda seen: Fault("daily_quota")
    [problem] = bench.evaluate(models=GEMINI, concurrency=1)["problems"]
    assert "quota" in problem and len(bench.server.seen) == 1


def test_a_long_outage_stops_the_model_after_few_requests(bench):
    bench.write(invented_cases(300))
    bench.server.answer = lambda seen: Fault("503")
    output = bench.evaluate(patience=2)
    assert "every request has failed" in output["problems"][-1]
    assert len(bench.server.seen) < 40 and output["cost_usd"] == 0


def test_a_short_outage_is_outlasted(bench):
    bench.write(invented_cases(30))
    bench.server.answer = lambda seen: Fault("500") if 5 <= seen.number < 17 else default_answer(seen)
    assert bench.evaluate()["complete"]


def test_a_rejected_request_leaves_only_its_case_unscored(bench):
    bench.server.answer = lambda seen: Fault("bad_request") if case_number(seen) == 2 else "- I10"
    output = bench.evaluate()
    assert (output["complete"], output["results"][0]["cases"], output["results"][0]["scored"]) == (
        False,
        6,
        5,
    )
    assert len(bench.server.seen) == 6 and bench.query("select count(*) from replies") == [(5,)]


def test_a_hung_call_meets_its_deadline_and_stays_charged(bench):
    bench.server.answer = lambda seen: Fault("hang") if seen.number == 0 else "- I10"
    output = bench.evaluate(limit=1, timeout=1.5)
    assert output["complete"] and output["possibly_spent_usd"] >= bench.server.seen[0].cost_usd > 0


def test_retry_after_is_honoured_by_every_request(bench):
    bench.write(invented_cases(8))
    bench.server.retry_after_s = 1.2
    bench.server.answer = lambda seen: Fault("rate_limit") if seen.number == 2 else "- I10"
    assert bench.evaluate(concurrency=1)["complete"]
    assert bench.server.seen[3].time - bench.server.seen[2].time >= 1.2


@pytest.mark.parametrize("announce", [True, False])
def test_a_quota_is_learned(bench, announce):
    bench.write(invented_cases(120))
    bench.server.rpm, bench.server.announce = 2400, announce
    assert bench.evaluate()["complete"]
    assert Counter(seen.status for seen in bench.server.seen)[429] <= (12 if announce else 60)


def test_flags_are_ceilings_for_all_of_a_providers_models(bench):
    bench.write(invented_cases(10))
    bench.server.latency_s = 0.1
    bench.evaluate(models=[MODEL, "openai/gpt-5.4-mini"], concurrency=3)
    assert bench.server.max_in_flight <= 3
    bench.evaluate(models=[MODEL, "openai/gpt-5.4-mini"], rpm=600, cache="other")
    times = [seen.time for seen in bench.server.seen[20:]]
    assert times[-1] - times[0] > 1.5


def test_tokens_a_minute_are_a_ceiling(bench):
    bench.write(invented_cases(6, words=2000))
    bench.evaluate(tpm=600_000)
    seen = bench.server.seen
    assert seen[-1].time - seen[0].time > 0.6 * 60 * sum(it.input_tokens for it in seen[:-1]) / 600_000
