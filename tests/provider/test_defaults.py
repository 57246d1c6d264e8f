"""Whole runs of each shipped provider, against a stand-in that refuses what the provider does."""

import json
import socket

import pytest

from runner.provider.catalog import Catalog
from runner.strategy.tools import ARGUMENTS
from tests.rigs.calls import LOOKUP, default_model, request_for, send
from tests.rigs.loopback import Answer, Fault
from tests.rigs.workbench import case_number, invented_cases, scored

PROVIDERS = [it.name for it in Catalog({}).providers if it.name != "embedded"]
ITEMS = json.dumps({"items": [{"code": "I10", "name": ""}]})
TOKEN = "eyJ0eXAiOiJKV1QiLCJhbGciOi.c2Vuc2l0aXZl.Zq81xw0PlmN4"


@pytest.fixture
def use(bench, monkeypatch):
    """Sets providers up. A name other than the stand-in's cannot be looked up."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        assert host == "127.0.0.1"
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)

    def set_up(*providers):
        for name, value in bench.server.env(*providers).items():
            monkeypatch.setenv(name, value)

    return set_up


def look_up_then_answer(seen):
    tool, argument = next(iter(ARGUMENTS.items()))
    offered = json.dumps(seen.body.get("tools") or seen.body.get("toolConfig"))
    if tool in offered and len(seen.messages) == 2:
        return Answer(tool_calls=((tool, {argument: "I10"}),), reasoning_tokens=5)
    return ITEMS


@pytest.mark.parametrize(
    "flags",
    [{}, {"format": "json"}, {"format": "json", "strategy": "agent"}, {"max_tokens": 10_000}],
    ids=str,
)
def test_every_providers_default_model_answers(bench, use, flags):
    use(*PROVIDERS)
    bench.write(invented_cases(1))
    bench.server.answer = look_up_then_answer
    if "max_tokens" in flags:
        flags = flags | {"window": 100_000}
    output = bench.evaluate(providers=PROVIDERS, **flags)

    assert list(scored(output).values()) == [1] * len(PROVIDERS), output["problems"]
    assert [(seen.path, seen.fault) for seen in bench.server.seen if seen.fault] == []
    assert len(bench.server.seen) == len(PROVIDERS) * (2 if "strategy" in flags else 1)
    assert all(result["levels"][-1]["tp"] + result["levels"][-1]["fp"] == 1 for result in output["results"])


def test_the_stand_in_refuses_what_the_provider_files_avoid(bench, use):
    folder = bench.folder / "providers"
    folder.mkdir()
    changes = {"deepseek": 'json_mode = "schema"', "groq": "json_with_tools = true"}
    changes |= {"together": "supports_streaming = false", "fireworks": "supports_streaming = false"}
    for name, line in changes.items():
        (folder / f"{name}.toml").write_text(line)
    use(*changes)
    bench.write(invented_cases(1))
    output = bench.evaluate(providers=list(changes), providers_dir=folder, format="json", strategy="agent")
    assert (sum(scored(output).values()), bench.billed) == (0, [])


def test_openrouter_gets_its_reasoning_back_on_the_message(bench, use):
    use("openrouter")
    bench.write(invented_cases(1))
    bench.server.answer = look_up_then_answer
    bench.evaluate(providers="openrouter", strategy="agent")
    turn = bench.server.seen[1].body["messages"][2]
    assert [detail["signature"] for detail in turn["reasoning_details"]] == ["c2ln"]
    assert "provider_specific_fields" not in turn


def test_openrouters_passing_402_is_waited_out(bench, use):
    use("openrouter")
    error = {
        "code": 402,
        "message": "This request would exceed your available credits given your current in-flight requests.",
        "metadata": {"reason": "in_flight_budget_exhausted", "limit_source": "openrouter_in_flight_budget"},
    }
    refusal = Fault("rate_limit", status=402, body={"error": error})
    bench.server.answer = lambda seen: refusal if seen.number < 2 else "I10"
    assert list(scored(bench.evaluate(providers="openrouter")).values()) == [6]


def failed_generation(message, code=None, **fields):
    error = {"message": message, "type": "invalid_request_error", "code": code, **fields}
    return Fault("bad_request", status=400, body={"error": error})


def test_generations_that_groq_discards_are_reprompted_scored_and_never_stop_the_model(bench, use):
    use("groq")
    bench.write(invented_cases(30))
    fault = failed_generation(
        "Tool choice is none, but model called a tool", "tool_use_failed", failed_generation='{"name": "I10"}'
    )
    bench.server.answer = lambda seen: "I10" if case_number(seen) < 2 and len(seen.messages) > 2 else fault
    [result] = bench.evaluate(providers="groq", reprompts=1)["results"]
    assert (result["scored"], result["levels"][-1]["tp"] + result["levels"][-1]["fp"]) == (30, 2)
    bench.evaluate(providers="groq", reprompts=1)
    assert len(bench.server.seen) == 60


def test_json_that_groq_discards_is_read_as_it_was_written(bench, use):
    use("groq")
    fault = failed_generation("Failed to generate JSON.", "json_validate_failed", failed_generation="- I10")
    bench.server.answer = lambda seen: fault
    [result] = bench.evaluate(providers="groq", format="json")["results"]
    assert result["levels"][-1]["tp"] + result["levels"][-1]["fp"] == len(bench.server.seen) == 6


@pytest.mark.parametrize("batch", [False, True])
def test_a_cap_that_openai_reports_as_an_error_is_raised(bench, batch):
    fault = failed_generation(
        "Could not finish the message because max_tokens or model output limit was reached. "
        "Please try again with higher max_tokens."
    )
    bench.server.answer = lambda seen: fault if seen.max_tokens == 100 else "I10"
    assert list(scored(bench.evaluate(max_tokens=100, batch=batch)).values()) == [6]
    assert [seen.max_tokens for seen in bench.billed] == [400] * 6


def test_an_echoed_temperature_leaves_one_case_unanswered(bench):
    cases = invented_cases(6)
    cases[0]["note"] += " Temperature: high. Insufficient balance when walking."
    bench.write(cases)
    echo = Fault("bad_request", f"Could not process: {cases[0]['note']}")
    bench.server.answer = lambda seen: "I10" if case_number(seen) else echo
    assert list(scored(bench.evaluate(concurrency=1)).values()) == [5]


def test_an_echoed_record_asks_for_no_wait(bench):
    record = "The line failed, so we will try again in 2h with ultrasound."
    bench.server.answer = lambda seen: Fault("500", f"Could not read: {record}")
    model = default_model(bench.server, "openai")
    assert send(model, request_for(model, record)).quota.retry_after_s is None
    assert send(model).quota.retry_after_s == 7200


@pytest.mark.parametrize("parameters", [{}, {"tools": [LOOKUP]}], ids=["chat", "responses"])
def test_azure_takes_an_ad_token_in_place_of_a_key(bench, parameters):
    server = bench.server
    server.key, server.answer = TOKEN, lambda seen: f"I10 {seen.key}"
    model = default_model(server, "azure", AZURE_API_KEY="", AZURE_AD_TOKEN=f"Bearer {TOKEN}")
    raw, _ = send(model, request_for(model, **parameters))
    [seen] = server.seen
    assert (seen.headers["authorization"], "api-key" in seen.headers) == (f"Bearer {TOKEN}", False)
    assert TOKEN not in json.dumps(raw) + repr(model)


@pytest.mark.parametrize("batch", [False, True])
def test_a_run_on_an_ad_token_names_it_when_it_expires(bench, use, monkeypatch, batch):
    use("azure")
    monkeypatch.delenv("AZURE_API_KEY")
    monkeypatch.setenv("AZURE_AD_TOKEN", TOKEN)
    bench.server.key = TOKEN
    assert list(scored(bench.evaluate(providers="azure", limit=2, batch=batch)).values()) == [2]
    bench.server.key = "a newer token"
    problems = " ".join(bench.evaluate(providers="azure", batch=batch)["problems"])
    assert "Fix AZURE_AD_TOKEN" in problems
    assert TOKEN not in problems
