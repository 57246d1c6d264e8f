import asyncio
import json
import logging
import socket
import subprocess
import sys
import traceback
from dataclasses import replace

import pytest

from runner.errors import InputError
from runner.provider.call import Failure, Quota, Usage
from runner.provider.catalog import Catalog
from runner.provider.client import Client
from runner.provider.reply import read_reply
from tests.rigs.calls import LOOKUP, SCHEMA, default_model, request_for, send
from tests.rigs.loopback import Answer, Fault, Loopback, default_answer

MAIN = ("openai", "azure", "anthropic", "gemini", "vllm")
# Vertex, which fetches a token first, is in test_defaults.py.
OVER_HTTP = [it.name for it in Catalog({}).providers if it.name not in ("vertex", "embedded")]
KEY = "sk-Zq81xw0PlmN4tt7Rb"


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.mark.parametrize("provider", OVER_HTTP)
def test_each_providers_variables_route_its_calls(server, provider):
    server.key = KEY
    model = default_model(server, provider)
    Client().prepare(model, {"max_tokens": 200})
    assert server.seen == []

    reply = read_reply(send(model)[0])

    [seen] = server.seen
    assert server.other_paths == []
    assert seen.model.endswith(model.name)
    assert seen.max_tokens == 200
    assert seen.messages == list(request_for(model).messages)
    assert "temperature" not in json.dumps(seen.body)
    assert reply.text == default_answer(seen)
    assert reply.usage == Usage(seen.input_tokens, seen.output_tokens)


@pytest.mark.parametrize("provider", OVER_HTTP)
def test_no_provider_retries_or_loses_retry_after(server, provider):
    server.answer, server.retry_after_s = lambda seen: Fault("rate_limit"), 7
    error = send(default_model(server, provider))
    assert (error.failure, error.quota.retry_after_s, len(server.seen)) == (Failure.RATE_LIMIT, 7, 1)


@pytest.mark.parametrize("provider", MAIN)
def test_faults_are_sorted_by_what_to_do_next(server, provider):
    expected = {
        "500": (Failure.TRANSIENT, False),
        "502": (Failure.TRANSIENT, False),
        "503": (Failure.TRANSIENT, False),
        "504": (Failure.TRANSIENT, False),
        "529": (Failure.TRANSIENT, False),
        "cut": (Failure.TRANSIENT, True),
        "empty": (Failure.TRANSIENT, True),
        "drop": (Failure.TRANSIENT, True),
        "redirect": (Failure.UNKNOWN_MODEL, False),
        "rate_limit": (Failure.RATE_LIMIT, False),
        "bad_key": (Failure.BAD_KEY, False),
        "forbidden": (Failure.BAD_KEY, False),
        "no_credit": (Failure.NO_CREDIT, False),
        "daily_quota": (Failure.DAILY_QUOTA, False),
        "unknown_model": (Failure.UNKNOWN_MODEL, False),
        "overflow": (Failure.OVERFLOW, False),
        "filter": (Failure.FILTERED, False),
        "bad_parameter": (Failure.BAD_PARAMETER, False),
        "bad_request": (Failure.REJECTED, False),
    }
    kinds = list(expected)
    server.answer = lambda seen: Fault(kinds[seen.number])
    model = default_model(server, provider)
    errors = {kind: send(model) for kind in kinds}
    assert {kind: (error.failure, error.maybe_billed) for kind, error in errors.items()} == expected
    assert len(server.seen) == len(kinds)


@pytest.mark.parametrize("kind", ["502", "504"])
def test_a_gateway_error_that_took_long_may_have_been_billed(server, monkeypatch, kind):
    monkeypatch.setattr("runner.provider.client._QUICK_S", 0.1)
    server.latency_s, server.answer = 0.1, lambda seen: Fault(kind)
    assert send(default_model(server, "openai")).maybe_billed


@pytest.mark.parametrize("provider", OVER_HTTP)
def test_a_broken_reply_is_never_an_empty_answer(server, provider):
    server.answer = lambda seen: Fault(("empty", "cut")[seen.number])
    errors = [send(default_model(server, provider)) for _ in range(2)]
    assert [(error.failure, error.maybe_billed) for error in errors] == [(Failure.TRANSIENT, True)] * 2


@pytest.mark.parametrize("provider", MAIN)
def test_refusals_and_spent_caps_are_replies(server, provider):
    answers = [
        Answer(refusal="I cannot."),
        Answer(finish="content_filter"),
        Answer("I10", reasoning_tokens=500),
    ]
    server.answer = lambda seen: answers[seen.number]
    model = default_model(server, provider)
    refused, filtered, spent = (read_reply(send(model)[0]) for _ in answers)
    assert (refused.refused, refused.text) == (True, "")
    assert (filtered.refused, filtered.finish) == (True, "content_filter")
    assert (spent.refused, spent.finish, spent.text) == (False, "length", "")
    assert (spent.usage.output_tokens, spent.usage.reasoning_tokens) == (200, 200)


def test_cancelling_a_call_passes_through(server):
    model, client = default_model(server, "anthropic"), Client()
    server.answer = lambda seen: Fault("hang")

    async def cancel():
        call = asyncio.create_task(client.send(model, request_for(model), deadline_s=60))
        async with asyncio.timeout(60):
            for _ in iter(lambda: bool(server.seen), True):
                await asyncio.sleep(0.01)
        call.cancel()
        await asyncio.wait([call])
        await client.close()
        return call.cancelled()

    assert asyncio.run(cancel())


def test_calls_at_once_each_get_their_own_outcome(server):
    model, client = default_model(server, "openai"), Client()
    server.latency_s = 0.05
    server.answer = lambda seen: Fault("503") if int(text := seen.messages[-1]["content"]) % 3 == 0 else text

    async def together():
        calls = [client.send(model, request_for(model, str(n)), deadline_s=60) for n in range(30)]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        await client.close()
        return [it.failure if isinstance(it, Exception) else read_reply(it[0]).text for it in outcomes]

    assert asyncio.run(together()) == [str(n) if n % 3 else Failure.TRANSIENT for n in range(30)]


def test_the_deadline_ends_a_call_that_hangs(server):
    model = default_model(server, "openai")
    Client().prepare(model, {"max_tokens": 200})
    server.answer = lambda seen: Fault("hang")
    error = send(model, deadline_s=0.2)
    assert (error.failure, error.maybe_billed) == (Failure.TRANSIENT, True)


@pytest.mark.parametrize("id", ["openai/x", "anthropic/x", "gemini/x", "hosted_vllm/x"])
def test_a_refused_connection_is_unreachable_and_free(id):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        error = send(Catalog({}).model(id, api_base=url))
    assert (error.failure, error.maybe_billed) == (Failure.UNREACHABLE, False)
    assert url in str(error)


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "gemini"])
def test_a_prompt_past_the_window_is_an_overflow(server, provider):
    server.window = 128
    assert send(default_model(server, provider)).failure is Failure.OVERFLOW


@pytest.mark.parametrize(
    ("provider", "quota"),
    [("openai", Quota(600, 90000)), ("anthropic", Quota(600, 90000)), ("groq", Quota(None, 90000))],
)
def test_announced_limits_come_with_the_reply(server, provider, quota):
    server.rpm, server.tpm = 600, 90000
    assert send(default_model(server, provider))[1] == quota


@pytest.mark.parametrize("provider", MAIN)
def test_echoed_keys_and_records_go_no_further(server, provider, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    record = "Mrs Zoë Quenneville, 83,\nhas porphyria. MRN 5550912."
    echoes = [
        Fault("bad_request", f"Invalid input near {json.dumps(record)} for key {KEY}"),
        Fault("500", f"Could not read '{record[6:21]}...' with {KEY[:8]}***{KEY[-4:]}"),
        Fault("bad_key"),
        f"Your key is {KEY}.",
    ]
    server.key, server.answer = KEY, lambda seen: echoes[seen.number]
    model = default_model(server, provider)
    *errors, (raw, _) = (send(model, request_for(model, record)) for _ in echoes)

    assert read_reply(raw).text == "Your key is [key]."
    assert "Invalid input near" in str(errors[0])
    assert capfd.readouterr() == ("", "")
    shown = "".join("".join(traceback.format_exception(error)) for error in errors)
    shown += caplog.text + repr(model) + json.dumps(raw)
    assert [it for it in ("Zo", "uenn", "porph", "5550912", "Zq81", KEY[-4:]) if it in shown] == []


@pytest.mark.parametrize("provider", MAIN)
def test_lone_surrogates_and_nuls_pass_both_ways(server, provider):
    server.answer = lambda seen: "a\ud83d\x00b"
    model = default_model(server, provider)
    raw, _ = send(model, request_for(model, "c\udc00\x00d"))
    assert server.seen[0].messages[-1]["content"] == "c\ufffd\x00d"
    assert read_reply(raw).text == "a\ufffd\x00b"


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "bedrock"])
def test_prefix_caching_keeps_the_text_and_is_priced_as_the_provider_bills(server, provider):
    model = default_model(server, provider)
    server.prefix_cache, server.price = True, (model.price.input, model.price.output)
    record = "A long record. " * 400
    requests = [request_for(model, record + question) for question in ("Diagnoses?", "Drugs?")]
    usages = [read_reply(send(model, request, cache_prefix=record)[0]).usage for request in requests]

    assert [seen.messages for seen in server.seen] == [list(request.messages) for request in requests]
    assert (server.seen[0].marked_prefix is not None) == (provider in ("anthropic", "bedrock"))
    assert usages[0].cached_tokens == 0 < usages[1].cached_tokens
    assert sum(map(model.price.cost, usages)) == pytest.approx(server.bill_usd)


@pytest.mark.parametrize("provider", [*MAIN, "ollama"])
def test_a_tool_call_can_be_answered(server, provider):
    call = Answer(tool_calls=(("look_up", {"phrase": "gout"}),), reasoning_tokens=5)
    server.answer = lambda seen: "M10.9" if seen.number else call
    model = default_model(server, provider)
    Client().prepare(model, {"max_tokens": 200, "tools": [LOOKUP], "tool_choice": "none"})

    reply = read_reply(send(model, request_for(model, tools=[LOOKUP]))[0])
    [made] = reply.tool_calls
    result = {"role": "tool", "tool_call_id": made.id, "content": "M10.9 Gout"}
    request = request_for(model, "Gout?", reply.message, result, tools=[LOOKUP], tool_choice="none")
    key = replace(request).key

    assert read_reply(send(model, request)[0]).text == "M10.9"
    assert (reply.finish, made.name, json.loads(made.arguments)) == (
        "tool_calls",
        "look_up",
        {"phrase": "gout"},
    )
    assert [message["role"] for message in server.seen[1].messages] == ["system", "user", "assistant", "tool"]
    assert ("c2ln" in json.dumps(server.seen[1].body)) == (
        provider in ("azure", "anthropic", "gemini")
    )  # The signature.
    assert request.key == key


@pytest.mark.parametrize("provider", OVER_HTTP)
def test_default_models_can_be_agents(server, provider):
    parameters = {"max_tokens": 200, "tools": [LOOKUP], "tool_choice": "none"}
    model = default_model(server, provider)
    Client().prepare(model, parameters)
    sent = json.dumps(Client().draft(model, request_for(model).messages, parameters).body)
    assert ("look_up" in sent) == (provider != "ollama")


@pytest.mark.parametrize(
    ("provider", "parameters", "words"),
    [
        ("openai", {"temprature": 0}, "Did you mean temperature"),
        ("openai", {"temperature": 0}, "temperature"),
        ("openai", {"drop_params": True}, "Unknown parameter"),
        ("anthropic", {"seed": 1}, "seed"),
        ("anthropic", {"response_format": {"type": "json_object"}}, "response_format: it would not be sent"),
        ("gemini", {"temperature": 0}, "temperature"),
        ("vllm", {"min_p": 0.1}, "extra_body"),
        ("vllm", {"extra_body": {"n": 5}}, "extra_body cannot set n"),
        ("vllm", {"extra_body": {"best_of": 5}}, "extra_body cannot set best_of"),
        ("vllm", {"extra_body": "min_p"}, "JSON object"),
    ],
)
def test_a_parameter_that_would_not_work_is_refused_early(server, provider, parameters, words):
    with pytest.raises(InputError, match=words) as raised:
        Client().prepare(default_model(server, provider), {"max_tokens": 200, **parameters})
    assert "litellm." not in str(raised.value)
    assert server.seen == []


def test_parameters_reach_the_server(server):
    parameters = {"temperature": 0, "seed": 3, "response_format": SCHEMA, "extra_body": {"min_p": 0.1}}
    model = default_model(server, "vllm")
    Client().prepare(model, {"max_tokens": 200, **parameters})
    send(model, request_for(model, **parameters))
    body = server.seen[0].body
    assert (body["temperature"], body["seed"], body["min_p"], body["response_format"]) == (0, 3, 0.1, SCHEMA)


def test_a_parameter_that_needs_another_is_accepted(server):
    model, parameters = default_model(server, "openai"), {"temperature": 0, "reasoning_effort": "none"}
    Client().prepare(model, {"max_tokens": 200, **parameters})
    send(model, request_for(model, **parameters))
    assert server.seen[0].body["temperature"] == 0


def test_openai_is_asked_to_store_nothing():
    model = Catalog({}).model("gpt-6-luna")
    draft = Client().draft(model, request_for(model).messages, {"max_tokens": 9, "tools": [LOOKUP]})
    assert (draft.url, draft.body["store"]) == ("https://api.openai.com/v1/responses", False)


def test_ollama_is_given_the_window_and_may_not_cut_the_prompt(server):
    send(Catalog({}).model("ollama/qwen3:8b", api_base=f"{server.url}/v1", window=5000))
    [seen] = server.seen
    assert (seen.path, seen.body["options"]["num_ctx"], seen.body["truncate"]) == ("/api/chat", 5000, False)
    assert server.other_paths == []


def test_openrouters_own_charge_is_read(server):
    server.answer = lambda seen: Answer("I10", cost_usd=0.00123)
    assert read_reply(send(default_model(server, "openrouter"))[0]).reported_cost_usd == 0.00123


def test_a_reply_without_usage_has_unknown_usage(server):
    server.answer = lambda seen: Answer("I10", usage=False)
    reply = read_reply(send(default_model(server, "vllm"))[0])
    assert (reply.text, reply.usage) == ("I10", None)


@pytest.mark.parametrize("id", ["hosted_vllm/x", "ollama/x", "cerebras/x", "litellm_proxy/x"])
def test_another_providers_key_is_never_borrowed(server, monkeypatch, id):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    send(Catalog({"OPENAI_API_KEY": KEY}).model(id, api_base=server.url))
    assert KEY not in json.dumps(server.seen[0].headers)


def test_a_login_in_the_url_is_sent_but_not_kept(server):
    model = Catalog({}).model("hosted_vllm/x", api_base=server.url.replace("//", "//ann:p%40ss@"))
    send(model)
    assert (model.endpoint, server.seen[0].key) == (server.url, "Basic YW5uOnBAc3M=")


def test_nothing_is_sent_while_a_variable_is_missing(server):
    error = send(default_model(server, "bedrock", AWS_BEARER_TOKEN_BEDROCK=""))
    assert (error.failure, server.seen) == (Failure.BAD_KEY, [])


def test_bedrock_signs_with_the_static_credentials(server):
    static = {
        "AWS_BEARER_TOKEN_BEDROCK": "",
        "AWS_ACCESS_KEY_ID": "AKIAEXAMPLE",
        "AWS_SECRET_ACCESS_KEY": KEY,
    }
    send(default_model(server, "bedrock", **static))
    assert server.seen[0].key.startswith("AWS4-HMAC-SHA256 Credential=AKIAEXAMPLE/")


@pytest.mark.parametrize(
    ("id", "variables", "words"),
    [
        ("openai/x", {"OPENAI_API_KEY": "“sk-abc”"}, "OPENAI_API_KEY holds"),
        ("vertex_ai/x", {"VERTEXAI_CREDENTIALS": "no/such.json"}, "VERTEXAI_CREDENTIALS must be the path"),
    ],
)
def test_a_key_that_cannot_be_sent_is_named(id, variables, words):
    with pytest.raises(InputError, match=words):
        Client().prepare(Catalog(variables).model(id), {"max_tokens": 9})


def test_a_proxy_variable_carries_only_prompts_for_other_machines(server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    elsewhere = server.url.replace("127.0.0.1", "localhost.")  # A name that does not count as this machine's.
    with Loopback() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        send(default_model(server, "vllm"))
        assert (len(server.seen), proxy.seen) == (1, [])
        send(Catalog({}).model("hosted_vllm/x", api_base=elsewhere))
    assert [seen.headers["host"] for seen in proxy.seen] == [elsewhere.removeprefix("http://")]


def test_a_compressed_reply_is_read(server):
    server.compress = True
    assert read_reply(send(default_model(server, "anthropic"))[0]).text == default_answer(server.seen[0])
    server.answer = lambda seen: Fault("overflow")
    assert send(default_model(server, "anthropic")).failure is Failure.OVERFLOW


def test_importing_the_client_loads_nothing_heavy():
    code = (
        "import sys, runner.provider.client, runner.provider.reply, runner.provider.catalog as c;"
        "c.Catalog({}).model('gpt-6-luna');"
        "print(*{'litellm', 'httpx', 'aiohttp', 'openai', 'torch'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
