"""Whole runs on a fake clock: how fast the engine goes when a provider refuses, or the budget is near."""

import pytest

from tests.rigs.fake_clock import simulate
from tests.rigs.loopback import Answer, Fault, Loopback, default_answer
from tests.rigs.workbench import MODEL, invented_cases, scored

FAST = [f"openai/fast-{number}" for number in range(15)]
SLOW = "openai/slow"


@pytest.fixture
def run(tmp_path_factory):
    """Gives the stand-in after a run against it, and the run's JSON."""

    def run(cases, server_options, *, words=12, **options):
        server, cache = Loopback(**server_options), tmp_path_factory.mktemp("cache")
        output = simulate(server, invented_cases(cases, words=words), cache, **{"models": MODEL} | options)
        return server, output

    return run


def seconds(server, model=""):
    return max(seen.ended for seen in server.seen if model in seen.model) - server.seen[0].time


def busiest(server, period_s):
    """The most tokens, output caps included, that arrived in any one period."""
    return max(
        sum(it.input_tokens + it.max_tokens for it in server.seen if 0 <= it.time - first.time < period_s)
        for first in server.seen
    )


@pytest.mark.parametrize(
    "refusals",
    [
        {"fault_kinds": ("rate_limit",), "retry_after": False},
        {"fault_kinds": ("rate_limit",), "retry_after_s": 1},
        {"fault_kinds": ("rate_limit",), "rpm": 1200, "announce": False},
        {"fault_kinds": ("503", "529")},
    ],
)
def test_30_percent_refused_at_random_takes_at_most_three_times_as_long(run, refusals):
    clean, _ = run(250, {"latency_s": 1, **refusals})
    server, output = run(250, {"latency_s": 1, "fault_rate": 0.3, **refusals})
    assert output["complete"] and seconds(server) <= 3 * seconds(clean)


@pytest.mark.parametrize("cases", [6, 60])
def test_quick_errors_at_the_start_are_outlasted_and_endless_ones_are_not(run, cases):
    def answer(seen):
        return Fault("502") if seen.number < 23 else default_answer(seen)

    _, output = run(cases, {"answer": answer}, budget=1)
    assert output["complete"] and output["possibly_spent_usd"] == 0
    server, output = run(cases, {"answer": lambda seen: Fault("502")})
    assert "every request has failed" in output["problems"][-1]
    assert len(server.seen) < 40 and seconds(server) < 40


def test_random_errors_before_a_slow_first_reply_are_no_outage(run):
    _, output = run(60, {"latency_s": 40, "fault_rate": 0.3, "fault_kinds": ("503",)})
    assert output["complete"]


@pytest.mark.parametrize(
    ("tpm", "period_s"),
    [(30_000, 60), (1_300_000, 1), (6_000_000, 1)],
)
def test_few_are_refused_under_a_quota_that_counts_the_cap(run, tpm, period_s):
    quota = {"tpm": tpm, "tpm_counts_cap": True, "quota_period_s": period_s}
    server, output = run(60, {"latency_s": 2, **quota})
    ideal_s = 60 * sum(seen.input_tokens + seen.max_tokens for seen in server.seen if seen.billed) / tpm
    assert output["complete"] and server.stats()["refused"] <= 0.05 * len(server.seen)
    assert seconds(server) < 1.6 * ideal_s


def test_such_a_quota_is_found_in_a_few_refusals_if_it_is_not_announced(run):
    server, output = run(200, {"latency_s": 2, "tpm": 2_000_000, "tpm_counts_cap": True, "announce": False})
    refused = [seen.number for seen in server.seen if seen.fault]
    assert output["complete"] and len(refused) < 30 and sum(number > 50 for number in refused) <= 0.05 * 150


def test_no_minute_holds_more_than_the_tpm_flag(run):
    server, _ = run(30, {"latency_s": 2}, words=2000, tpm=50_000)
    assert 40_000 < busiest(server, 60) <= 50_000


def test_the_cap_is_not_counted_where_the_provider_does_not_count_it(run):
    server, _ = run(30, {}, models="hosted_vllm/small", tpm=50_000)
    assert seconds(server) < 30


def test_a_slow_model_holds_up_no_other_while_the_money_is_ample(run):
    provider = {"latency_s": 1, "model_latency_s": {"slow": 60}}
    options = {"models": [SLOW, *FAST], "price": "0.1,0.5", "concurrency": 4096}
    alone, _ = run(30, {"latency_s": 1}, **options | {"models": FAST}, budget=0.25)
    server, output = run(30, provider, **options, budget=0.25)
    assert output["complete"] and seconds(server, "fast") < 1.25 * seconds(alone) < 60


@pytest.mark.parametrize("reasoning_tokens", [0, 600])
def test_a_slow_model_has_covered_the_same_cases_when_the_money_runs_out(run, reasoning_tokens):
    def answer(seen):
        return Answer(default_answer(seen), reasoning_tokens=reasoning_tokens * (seen.model == "slow"))

    provider = {"latency_s": 1, "model_latency_s": {"slow": 60}, "answer": answer}
    server, output = run(
        150, provider, models=[SLOW, *FAST[:2]], price="0.1,0.5", max_tokens=1000, budget=0.008
    )
    counts = scored(output).values()
    assert min(counts) >= max(counts) - 1 and 0.007 < server.bill_usd <= 0.008
