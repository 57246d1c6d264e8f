import random

import pytest

import runner
from tests.rigs.loopback import Answer, Fault
from tests.rigs.workbench import invented_cases, levels, scored

UNPRICED = "openai/own-deployment"


def test_an_unknown_price_is_never_zero_and_counts_once_it_is_known(bench):
    assert bench.evaluate(models=UNPRICED, limit=3)["cost_usd"] is None
    with pytest.raises(runner.InputError, match="--budget needs a price"):
        bench.evaluate(models=UNPRICED, budget=5)
    output = bench.evaluate(models=UNPRICED, budget=5, price="0.10,0.50")
    assert output["cost_usd"] == pytest.approx(bench.server.bill_usd)


def test_a_reply_without_usage_stays_charged_at_its_worst_case(bench):
    bench.server.answer = lambda seen: Answer("- I10", usage=False)
    output = bench.evaluate(limit=1)
    assert output["complete"] and output["possibly_spent_usd"] > bench.server.bill_usd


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
        assert server.bill_usd <= output["cost_usd"] + output["possibly_spent_usd"] + 1e-9 <= budget + 1e-9
        assert output["cost_usd"] + output["possibly_spent_usd"] > budget - 0.35  # One worst case.
        counts.append(sum(scored(output).values()))
    assert counts[0] < counts[1]


def test_a_budget_of_nothing_still_replays_the_store(bench):
    first = bench.evaluate()
    assert levels(bench.evaluate(budget=0, reprompts=1)) == levels(first)
    assert len(bench.server.seen) == 6


def test_each_shard_spends_only_its_share(bench):
    bench.write(invented_cases(200))
    for index in range(2):
        bench.evaluate(shard=(index, 2), cache=f"part{index}", budget=0.001, max_tokens=60)
    assert 0.0005 < bench.server.bill_usd <= 0.001


def test_quick_gateway_errors_use_none_of_the_budget(bench):
    bench.write(invented_cases(40))
    bench.server.price = (1, 4.6)  # Each request reserves $0.039.
    bench.server.answer = lambda seen: Fault("502") if seen.number < 46 and seen.number % 2 else "- I10"
    output = bench.evaluate(budget=1, price="1,4.6")
    assert (output["complete"], output["possibly_spent_usd"], len(bench.server.seen)) == (True, 0, 63)
    assert output["cost_usd"] == pytest.approx(bench.server.bill_usd)


def test_reasoning_that_the_cap_leaves_out_is_reserved_for(bench, monkeypatch):
    for name, value in bench.server.env("xai").items():
        monkeypatch.setenv(name, value)
    bench.write(invented_cases(40))
    bench.server.price, bench.server.latency_s = (1.25, 2.5), 0.05
    bench.server.answer = lambda seen: Answer("- I10", reasoning_tokens=20_000)
    output = bench.evaluate(providers="xai", max_tokens=100, budget=0.3)
    assert output["cost_usd"] == pytest.approx(bench.server.bill_usd)
    assert 0.2 < bench.server.bill_usd <= 0.3
