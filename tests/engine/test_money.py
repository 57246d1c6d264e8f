import random

import pytest

import runner
from tests.rigs.loopback import Answer, Fault
from tests.rigs.loopback.answers import default_answer
from tests.rigs.workbench import CLAUDE, MODEL, case_number, invented_cases, levels

UNPRICED = "openai/own-deployment"


def scored(output):
    return {(it["model"], it["task"]): it["scored"] for it in output["results"]}


def test_the_quote_counts_what_is_cached_and_bounds_the_bill(bench):
    bench.evaluate(limit=2, max_tokens=50)
    before = bench.server.till_usd
    quote = runner.quote(bench.data, models=MODEL, max_tokens=50)
    [line] = quote["lines"]
    assert (line["requests"], line["cached"], len(bench.server.seen)) == (6, 2, 2)
    bench.server.answer = lambda seen: Answer("Well now. " * 500, reasoning_tokens=60)
    bench.evaluate(max_tokens=50)
    assert len(bench.server.seen) == 2 + 4 * 6
    assert quote["expected_usd"] < bench.server.till_usd - before <= quote["worst_usd"]


def test_the_quotes_time_follows_the_limits(bench):
    assert runner.quote(bench.data, models=MODEL, rpm=0.5)["lines"][0]["seconds"] == 720


@pytest.mark.parametrize("options", [{"models": UNPRICED}, {"price": "900,900"}])
def test_a_costly_or_unpriced_run_needs_consent(bench, options):
    with pytest.raises(runner.InputError, match="yes=True"):
        bench.evaluate(yes=False, **options)
    assert not bench.server.seen


def test_an_unknown_price_is_never_zero_and_counts_once_it_is_known(bench):
    assert bench.evaluate(models=UNPRICED, limit=3)["cost_usd"] is None
    with pytest.raises(runner.InputError, match="--budget needs a price"):
        bench.evaluate(models=UNPRICED, budget=5)
    output = bench.evaluate(models=UNPRICED, budget=5, price="0.10,0.50")
    assert output["cost_usd"] == pytest.approx(bench.server.till_usd)


def test_a_reply_without_usage_stays_charged_at_its_worst_case(bench):
    bench.server.answer = lambda seen: Answer("- I10", usage=False)
    output = bench.evaluate(limit=1)
    assert output["complete"] and output["possibly_spent_usd"] > bench.server.till_usd


@pytest.mark.parametrize("seed", range(3))
def test_the_budget_holds_at_the_provider_and_a_larger_one_continues(bench, seed):
    chance = random.Random(seed)
    bench.write(invented_cases(40, ("diagnoses", "labs")))
    server = bench.server
    server.price, server.latency_s, server.seed, server.fault_rate = (100, 500), 0.02, seed, 0.1
    server.answer = lambda seen: chance.choice(
        ["Well now. " * 99, Answer("- I10", reasoning_tokens=70), "- I10"]
    )
    options = {"price": "100,500", "max_tokens": 60, "concurrency": 64}
    counts = []
    for budget in (chance.uniform(0.3, 1), chance.uniform(2, 3)):
        output = bench.evaluate(budget=budget, **options)
        assert not output["complete"] and "--budget" in output["problems"][0]
        assert server.till_usd <= output["cost_usd"] + output["possibly_spent_usd"] + 1e-9 <= budget + 1e-9
        assert output["cost_usd"] + output["possibly_spent_usd"] > budget - 0.35  # One worst case.
        counts.append(sum(scored(output).values()))
    assert counts[0] < counts[1]


def test_a_run_that_the_budget_stops_is_still_a_fair_comparison(bench):
    bench.write(invented_cases(80, ("diagnoses", "labs")))
    bench.server.model_latency_s = {CLAUDE.partition("/")[2]: 0.1}
    output = bench.evaluate(models=[MODEL, CLAUDE, "baseline/frequent"], max_tokens=60, budget=0.002)
    counts = scored(output).values()
    assert 10 < min(counts) >= max(counts) - 1 and max(counts) < 80


def test_a_budget_of_nothing_still_replays_the_store(bench):
    first = bench.evaluate()
    assert levels(bench.evaluate(budget=0, reprompts=1)) == levels(first)
    assert len(bench.server.seen) == 6


def test_each_shard_spends_only_its_share(bench):
    bench.write(invented_cases(200))
    for index in range(2):
        bench.evaluate(shard=(index, 2), cache=f"part{index}", budget=0.001, max_tokens=60)
    assert 0.0005 < bench.server.till_usd <= 0.001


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


@pytest.mark.parametrize("model", [MODEL, CLAUDE])
def test_a_shared_record_earns_the_providers_discount(bench, model):
    bench.write(
        invented_cases(3, ("diagnoses", "procedures", "labs", "prescriptions"), words=2000, labs="Na 131")
    )
    bench.server.prefix_cache, bench.server.latency_s = True, 0.05
    output = bench.evaluate(models=model)
    hits = [case_number(seen) for seen in bench.server.seen if seen.cached_tokens]
    assert sorted(hits) == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert output["cost_usd"] == pytest.approx(bench.server.till_usd)


@pytest.mark.parametrize(
    ("tasks", "restricted"), [(("labs",), False), (("labs", "procedures"), True)], ids=["alone", "restricted"]
)
def test_no_prefix_is_stored_when_it_would_not_pay_or_is_restricted(bench, tasks, restricted):
    bench.write(invented_cases(2, tasks, words=2000, restricted=restricted))
    bench.evaluate(models=CLAUDE, allow_restricted="anthropic")
    assert bench.server.seen and not any(seen.marked_prefix for seen in bench.server.seen)
