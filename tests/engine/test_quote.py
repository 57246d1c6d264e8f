import re
from dataclasses import replace
from unittest.mock import AsyncMock

import pytest

import runner
from runner.ask.budget import most_input_tokens
from runner.ask.sender import estimate_input_tokens
from runner.digest import digest
from runner.engine.ask_sequences import measure
from runner.engine.simulation import Simulation
from runner.provider.call import Request
from runner.tasks import TASKS
from runner.terminal.units import dollar_range
from tests.rigs.loopback import Answer
from tests.rigs.workbench import CLAUDE, MODEL, case_number, invented_cases


def test_the_quote_counts_what_is_cached_and_bounds_the_bill(bench):
    bench.evaluate(limit=2, max_tokens=50)
    before = bench.server.bill_usd
    quote = runner.quote(bench.data, models=MODEL, max_tokens=50)
    [line] = quote["lines"]
    assert (line["requests"], line["cached"], len(bench.server.seen)) == (6, 2, 2)
    bench.server.answer = lambda seen: Answer("Well now. " * 500, reasoning_tokens=60)
    bench.evaluate(max_tokens=50)
    assert len(bench.server.seen) == 2 + 4 * 6
    assert quote["expected_usd"] < bench.server.bill_usd - before <= quote["worst_usd"]


def test_the_quotes_time_follows_the_limits(bench):
    assert runner.quote(bench.data, models=MODEL, rpm=0.5)["lines"][0]["seconds"] == 720


@pytest.mark.parametrize("options", [{"models": "openai/own-deployment"}, {"price": "900,900"}])
def test_a_costly_or_unpriced_run_needs_confirmation(bench, options):
    with pytest.raises(runner.InputError, match="yes=True"):
        bench.evaluate(yes=False, **options)
    assert not bench.server.seen


def test_the_question_gives_the_bound(bench):
    worst_usd = runner.quote(bench.data, models=MODEL, price="900,900")["worst_usd"]
    with pytest.raises(runner.InputError, match=re.escape(f"at worst ${worst_usd:,.2f}")):
        bench.evaluate(yes=False, price="900,900")


@pytest.mark.parametrize("reasoning_tokens", [0, 3000])
def test_the_likely_range_holds_the_bill_and_narrows_with_stored_replies(bench, reasoning_tokens):
    bench.write(invented_cases(12, words=400))
    text = "- I10\n" * 80
    bench.server.answer = lambda seen: Answer(text, reasoning_tokens=reasoning_tokens)
    blind = runner.quote(bench.data, models=MODEL)
    first_usd = bench.evaluate(limit=6)["cost_usd"]
    informed = runner.quote(bench.data, models=MODEL)
    whole_usd = bench.evaluate()["cost_usd"]
    assert blind["likely_low_usd"] < whole_usd < blind["likely_high_usd"] < blind["worst_usd"] / 20
    assert informed["likely_low_usd"] < whole_usd - first_usd < informed["likely_high_usd"]
    assert informed["likely_high_usd"] < 1.7 * informed["likely_low_usd"]


def test_the_table_shows_the_range_and_not_the_bound(bench, cli):
    quote = runner.quote(bench.data, models=MODEL, price="900,900")
    shown = cli("run", "--data", bench.data, "--models", MODEL, "--price", "900,900", "--dry-run").out
    assert dollar_range(quote["likely_low_usd"], quote["likely_high_usd"]) in shown
    assert f"{quote['worst_usd']:,.2f}" not in shown


@pytest.mark.parametrize(
    "options",
    [
        {"strategy": "zero-shot,workflow,chain-of-thought"},
        {"strategy": "agent", "format": "json"},
        {"strategy": "self-consistency,zero-shot", "repeats": 3},
        {"repeats": 2, "batch": True},
    ],
)
def test_ask_sequences_give_the_quote_that_running_each_models_strategy_does(bench, monkeypatch, options):
    cases = invented_cases(4, TASKS)
    cases[1]["note"] = "fièvre, 39.5 °C\n" * 2000  # Too long for one of the models.
    cases[2]["note"], cases[2]["profile"] = cases[3]["note"], cases[3]["profile"]
    bench.write(cases)
    config = bench.folder / "run.toml"
    config.write_text(
        f'models = ["{MODEL}", "{CLAUDE}"]\n[model."{CLAUDE}"]\nwindow = 9000\nmax_tokens = 500\n'
    )
    bench.evaluate(limit=1, tasks="labs,procedures")
    from_sequences = runner.quote(bench.data, config=config, **options)
    monkeypatch.setattr(Simulation, "_follow_sequence", AsyncMock(return_value=False))
    assert runner.quote(bench.data, config=config, **options) == from_sequences
    whole, cut = (
        sum(line["input_tokens"] for line in from_sequences["lines"] if line["model"] == model)
        for model in (MODEL, CLAUDE)
    )
    assert 0 < cut < whole


@pytest.mark.parametrize(
    "options",
    [{}, {"reprompts": 0}, {"reprompt_again": True}, {"strategy": "self-consistency", "repeats": 2}],
)
def test_another_runs_replies_are_replayed_only_where_something_may_follow(bench, monkeypatch, options):
    unreadable, all_reasoning = "Well now. " * 500, Answer("", reasoning_tokens=10**6)
    bench.server.answer = lambda seen: {0: unreadable, 1: all_reasoning}.get(case_number(seen), "- I10")
    bench.evaluate(reprompts=1, max_tokens=2000)
    options |= {"models": f"{MODEL},{CLAUDE}", "max_tokens": 2000, "batch": True}
    replayed, replay = set(), Simulation._replay

    def noting(self, case, unit):
        replayed.add(case.id)
        return replay(self, case, unit)

    monkeypatch.setattr(Simulation, "_replay", noting)
    shared = runner.quote(bench.data, **options)
    if "reprompt_again" in options:
        assert len(replayed) == 6
    else:
        assert replayed == ({"c1"} if "reprompts" in options else {"c0", "c1"})
    assert shared["lines"][0]["cached"] > 6
    monkeypatch.setattr(Simulation, "_follow_sequence", AsyncMock(return_value=False))
    assert runner.quote(bench.data, **options) == shared


def test_a_measured_prompt_has_the_requests_own_key_and_sizes():
    messages = ({"role": "user", "content": 'é "x"\n1'}, {"role": "assistant", "tool_calls": [{"id": "1"}]})
    request = Request("a/b", None, messages, {"tools": [1], "max_tokens": 5}, 2)
    prompt, empty = measure(messages), replace(request, messages=())
    assert prompt.hashes == request.message_hashes
    assert request.key == digest(["a/b", None, prompt.hashes, request.parameters, 2])
    assert empty.key == digest(["a/b", None, [], request.parameters, 2])
    assert prompt.json_bytes + most_input_tokens(empty) == most_input_tokens(request)
    assert prompt.tokens + estimate_input_tokens(empty) == estimate_input_tokens(request)
