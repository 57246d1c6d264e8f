import pytest

from tests.rigs.workbench import CLAUDE, MODEL, case_number, invented_cases, levels


@pytest.mark.parametrize("model", [MODEL, CLAUDE])
def test_a_shared_record_earns_the_providers_discount(bench, model):
    bench.write(
        invented_cases(3, ("diagnoses", "procedures", "labs", "prescriptions"), words=2000, labs="Na 131")
    )
    bench.server.prefix_cache, bench.server.latency_s = True, 0.05
    output = bench.evaluate(models=model)
    hits = [case_number(seen) for seen in bench.server.seen if seen.cached_tokens]
    assert sorted(hits) == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert output["cost_usd"] == pytest.approx(bench.server.bill_usd)


@pytest.mark.parametrize(
    ("tasks", "restricted"), [(("labs",), False), (("labs", "procedures"), True)], ids=["alone", "restricted"]
)
def test_no_prefix_is_stored_when_it_would_not_pay_or_is_restricted(bench, tasks, restricted):
    bench.write(invented_cases(2, tasks, words=2000, restricted=restricted))
    bench.evaluate(models=CLAUDE, allow_restricted="anthropic")
    assert bench.server.seen and not any(seen.marked_prefix for seen in bench.server.seen)


def test_nothing_is_paid_for_twice(bench):
    first = bench.evaluate(limit=4)
    again = bench.evaluate(limit=4)
    assert (first["new"], again["new"], again["spent_now_usd"]) == (True, False, 0)
    assert levels(again) == levels(first)
    assert again["saved_usd"] == pytest.approx(first["cost_usd"]) == pytest.approx(bench.server.bill_usd)
    assert bench.evaluate(seed=3, concurrency=2)["run"] == first["run"]
    other = bench.evaluate(models=f"{MODEL},baseline/frequent")
    assert (other["new"], other["cost_usd"]) == (True, 0)
    assert sorted(map(case_number, bench.server.seen)) == list(range(6))


@pytest.mark.parametrize(
    "change",
    [{"params": {"seed": 1}}, {"max_tokens": 500}, {"without": "profile"}, {"models": "openai/gpt-5.4-mini"}],
)
def test_whatever_changes_an_answer_is_asked_anew(bench, change):
    first = bench.evaluate(limit=2)
    assert bench.evaluate(limit=2, **change)["run"] != first["run"]
    assert len(bench.server.seen) == 4


def test_two_cases_with_one_prompt_share_a_call(bench):
    bench.server.latency_s = 0.2
    bench.write(
        [{"id": n, "note": "Same.", "gold": {"diagnoses": [code]}} for n, code in enumerate(["I10", "N17.9"])]
    )
    [result] = bench.evaluate()["results"]
    assert (len(bench.server.seen), result["scored"]) == (1, 2)
