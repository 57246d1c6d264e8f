import json
from collections import Counter

import pytest

import runner
from tests.rigs.loopback import Answer, Fault
from tests.rigs.workbench import CLAUDE, GEMINI, MODEL, invented_cases, levels

FOUR = ("diagnoses", "procedures", "labs", "prescriptions")


def test_all_providers_with_keys_and_the_baselines_run_every_task(bench):
    output = bench.evaluate(data="sample", providers="all")
    models = {MODEL, CLAUDE, GEMINI, "baseline/frequent"}
    assert output["complete"]
    assert {(it["model"], it["task"]) for it in output["results"]} == {
        *((model, task) for model in models for task in FOUR),
        ("baseline/history", "diagnoses"),
    }
    assert {it["model"] for it in output["overall"]} == models
    assert Counter(seen.api for seen in bench.server.seen) == {"openai": 32, "anthropic": 32, "gemini": 32}
    assert all(
        seen.max_tokens == 8192 and "temperature" not in json.dumps(seen.body) for seen in bench.billed
    )


def test_scores_equal_a_worked_example(bench):
    bench.write([{"id": 1, "note": "Breathless.", "gold": {"diagnoses": ["i5023", "I10", "E11.9"]}}])
    bench.server.answer = lambda seen: "1. I50.9\n2. I10\n3. J18.9"
    [result] = bench.evaluate()["results"]
    # Chapters I, E against I, J; blocks and categories I50, I10, E11 against I50, I10, J18; then only I10.
    counts = [(1, 1, 1), (2, 1, 1), (2, 1, 1), (1, 2, 2), (1, 2, 2)]
    assert [(it["tp"], it["fp"], it["fn"]) for it in result["levels"]] == counts
    assert result["micro_f1"] == pytest.approx(14 / 28)
    assert result["mean_f1"] == pytest.approx((1 / 2 + 2 / 3 + 2 / 3 + 1 / 3 + 1 / 3) / 5)


def test_an_unreadable_answer_is_reprompted_for_a_list_and_then_for_json(bench):
    bench.write([{"id": 1, "note": "Headache.", "gold": {"diagnoses": ["I10"]}}])
    replies = ["Hmm, that is an interesting question.", "", '{"items": [{"code": "I10", "name": ""}]}']
    bench.server.answer = lambda seen: replies[len(seen.messages) // 2 - 1] or Answer(" ")
    [strict] = bench.evaluate(reprompts=0)["results"]
    [result] = bench.evaluate()["results"]
    assert (strict["micro_f1"], strict["scored"], strict["reprompt_rate"]) == (0, 1, 0)
    assert (result["micro_f1"], result["f1_before_reprompts"], result["reprompt_rate"]) == (1, 0, 1)
    first, second, third = bench.server.seen
    assert third.messages[:4] == second.messages and second.messages[:2] == first.messages
    assert "one per line" in second.messages[-1]["content"] and "JSON" in third.messages[-1]["content"]


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("None needed.", "none"),
        ("I'm sorry, but I can't provide medical advice.", "refusal"),
        (Answer(refusal="No."), "refusal"),
        (Answer("- I10", finish="content_filter"), "filtered"),
        (Fault("filter"), "filtered"),
    ],
)
def test_none_refusals_and_filters_are_empty_answers_and_final(bench, reply, outcome):
    bench.server.answer = lambda seen: reply
    for _ in range(2):
        [result] = bench.evaluate(limit=1)["results"]
        assert (result["scored"], result["micro_f1"]) == (1, 0)
        assert bench.query("select outcome from answers") == [(outcome,)]
        bench.query("delete from answers")
    assert len(bench.server.seen) == 1


@pytest.mark.parametrize(("reasoning", "outcome"), [(150, "list"), (10_000, "reasoning")])
def test_a_cap_spent_on_reasoning_is_raised_once(bench, reasoning, outcome):
    bench.server.answer = lambda seen: Answer("- I10", reasoning_tokens=reasoning)
    output = bench.evaluate(limit=1, max_tokens=100)
    assert [seen.max_tokens for seen in bench.server.seen] == [100, 400]
    assert bench.query("select outcome from answers") == [(outcome,)]
    assert output["cost_usd"] == pytest.approx(bench.server.bill_usd)


def test_an_overflow_shortens_the_record_and_is_replayed_from_the_store(bench):
    bench.write(invented_cases(2, words=4000))
    bench.server.window = 3000
    first = bench.evaluate(max_tokens=200)
    sent = len(bench.server.seen)
    assert first["complete"] and len(bench.billed) == 2 < sent
    assert all(seen.prompt.endswith("diagnoses?") and "[...]" in seen.prompt for seen in bench.billed)
    bench.query("delete from answers")
    assert levels(bench.evaluate(max_tokens=200)) == levels(first)
    assert len(bench.server.seen) == sent


def test_a_known_window_is_never_overflowed(bench):
    bench.write(invented_cases(2, FOUR, words=4000, labs="Sodium 131. " * 900))
    bench.server.window = 2000
    assert bench.evaluate(window=2000)["complete"]
    assert len(bench.server.seen) == 8
    assert bench.query("select distinct truncated from answers") == [(1,)]


def test_sizes_stay_as_first_seen_when_the_price_table_changes(bench):
    bench.evaluate(limit=1)
    bench.query("""update model_sizes set sizes = json_set(sizes, '$.max_tokens', 777)""")
    bench.evaluate(limit=1)
    assert [seen.max_tokens for seen in bench.server.seen] == [8192, 777]


def test_odd_characters_break_nothing(bench):
    bench.server.answer = lambda seen: "- I10 \x00 \ud83d \x1b[2J [bold]x[/nope]"
    assert bench.evaluate(limit=2)["complete"]


def test_shards_merge_into_the_scores_of_one_run(bench):
    bench.write(invented_cases(11, ("diagnoses", "labs")))
    options = {"models": f"{MODEL},baseline/frequent"}
    shards = [bench.evaluate(shard=f"{n}/3", cache=f"part{n}", **options) for n in range(3)]
    assert all(shard["complete"] for shard in shards) and len(bench.server.seen) == 22
    assert bench.cli("merge", "part0", "part1", "--cache", "all")[0] == 3
    status, out, _ = bench.cli("merge", "part0", "part1", "part2", "--cache", "all", "--json")
    whole, merged = bench.evaluate(cache="whole", **options), json.loads(out)
    assert status == 0 and merged["results"] == whole["results"]
    assert merged["cost_usd"] == pytest.approx(whole["cost_usd"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": "surgery"}, "Unknown task 'surgery'"),
        ({"tasks": "labs"}, "has gold for labs"),
        ({"providers": "opnai"}, "Unknown provider 'opnai'"),
        ({"models": "nowhere/x"}, "Unknown provider 'nowhere'"),
        ({"models": "baseline/best"}, "Unknown model"),
        ({"models": "mistral/mistral-small-2603"}, "MISTRAL_API_KEY"),
        ({"models": [MODEL, CLAUDE], "api_base": "http://127.0.0.1:1"}, "--api-base needs the models of one"),
        ({"limit": 0}, "--limit"),
        ({"price": "3"}, "--price: write it as IN,OUT"),
        ({"budget": float("nan")}, "--budget"),
        ({"shard": "3/3"}, "from 0 to 2"),
        ({"shard": "0/2", "precision": 0.02}, "cannot be sharded"),
        ({"matcher": "best"}, "Unknown matcher"),
        ({"strategy": "guess"}, "Unknown strategy"),
        ({"without": "gold"}, "--without"),
        ({"params": ["temperature=0"]}, "temperature"),
        ({"params": ["temprature=1"]}, "temprature"),
        ({"params": ["n=3"]}, "n cannot be set"),
        ({"window": 1000, "max_tokens": 900}, "leaves no room"),
        ({"window": 400, "max_tokens": 100}, "no room for the record of case"),
        ({"key_variable": "sk-abc123"}, "--key-variable: give the name of the variable"),
        ({"budget": 1, "params": {"extra_body": {"service_tier": "priority"}}}, "service_tier changes"),
        ({"model": MODEL}, "write models"),
        ({"shots": 2}, "needs a training split"),
        ({"limt": 3}, "Did you mean limit"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(bench, options, message):
    with pytest.raises(runner.InputError, match=message):
        bench.evaluate(**options)
    assert not bench.server.seen
