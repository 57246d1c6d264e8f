import asyncio
import json
from dataclasses import replace

import pytest

from runner.provider.call import CallError, Failure
from runner.provider.client import Client
from runner.provider.reply import read_reply
from runner.provider.streaming import ask_for_stream
from tests.rigs.calls import LOOKUP, default_model, request_for, send
from tests.rigs.loopback import Answer, Fault, Loopback
from tests.rigs.workbench import levels, scored

FORMATS = ("openai", "azure", "anthropic", "gemini", "ollama", "openrouter", "mistral", "vllm")
CALLS = (("look_up", {"phrase": "gout, “acute”"}), ("look_up", {"phrase": "sepsis"}))
ANSWERS = [
    Answer(
        "- I10 Hypertension\u2028\r\n\ndata: [DONE]\n- M10.9 Goutte aiguë", reasoning_tokens=7, cost_usd=0.5
    ),
    Answer("Let me look.", tool_calls=CALLS, reasoning_tokens=5),
    Answer("I10 " * 300),
    Answer("I10", reasoning_tokens=500),
    Answer(refusal="I cannot help with that."),
    Answer(finish="content_filter"),
]


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


def streamed(server, provider):
    return replace(default_model(server, provider), stream_above=0)


def comparable(outcome):
    """A reply without the ids that litellm makes up."""
    if isinstance(outcome, CallError):
        return outcome.failure
    reply = read_reply(outcome[0])
    turn = json.dumps(reply.message, sort_keys=True)
    for call in reply.tool_calls:
        turn = turn.replace(call.id, "")
    return replace(reply, message=turn, tool_calls=[(it.name, it.arguments) for it in reply.tool_calls])


@pytest.mark.parametrize("provider", FORMATS)
def test_a_streamed_reply_reads_as_an_unstreamed_one(server, provider):
    server.compress = provider == "openai"
    for answer in ANSWERS:
        outcomes = []
        for model in (default_model(server, provider), streamed(server, provider)):
            server.reset()
            server.answer = lambda seen, answer=answer: answer
            tools = {"tools": [LOOKUP]} if answer.tool_calls else {}
            outcomes.append(comparable(send(model, request_for(model, **tools))))
            assert server.seen[0].streamed == (not model.stream_above)
        assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("tools", [{}, {"tools": [LOOKUP]}], ids=["", "tools"])
@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "ollama"])
def test_a_stream_that_breaks_or_carries_an_error_is_no_answer_and_may_be_billed(server, provider, tools):
    faults = {
        Fault("cut"): Failure.TRANSIENT,
        Fault("drop"): Failure.TRANSIENT,
        Fault("529", midway=True): Failure.TRANSIENT,
        Fault("filter", midway=True): Failure.FILTERED,
        Fault("overflow", midway=True): Failure.OVERFLOW,
    }
    server.answer = lambda seen: list(faults)[seen.number]
    model = streamed(server, provider)
    errors = [send(model, request_for(model, **tools)) for _ in faults]
    assert [(error.failure, error.maybe_billed) for error in errors] == [(it, True) for it in faults.values()]


def test_a_refusal_of_a_streamed_request_is_free_and_keeps_its_headers(server):
    server.answer, server.retry_after_s = lambda seen: Fault("rate_limit"), 7
    error = send(streamed(server, "together"))
    assert (error.failure, error.maybe_billed, error.quota.retry_after_s) == (Failure.RATE_LIMIT, False, 7)


def test_streaming_changes_no_key_no_run_and_no_bill(bench):
    folder = bench.folder / "providers"
    folder.mkdir()
    (folder / "openai.toml").write_text("stream_above = 0")
    first = bench.evaluate(providers_dir=folder)
    assert [seen.streamed for seen in bench.server.seen] == [True] * 6
    assert first["results"][0]["cost_usd"] == pytest.approx(bench.server.bill_usd)
    again = bench.evaluate()
    assert (again["run"], levels(again), len(bench.server.seen)) == (first["run"], levels(first), 6)


def test_a_model_is_streamed_once_a_gateway_has_dropped_a_long_call(bench, monkeypatch):
    monkeypatch.setattr("runner.provider.client.LONG_CALL_S", 0.05)
    bench.server.latency_s, bench.server.idle_timeout_s = 0.1, 0.06
    assert list(scored(bench.evaluate(concurrency=1, limit=3)).values()) == [3]
    assert [(seen.streamed, seen.status) for seen in bench.server.seen] == [(False, 504), *[(True, 200)] * 3]


@pytest.mark.parametrize(
    ("cap", "message"),
    [
        (200, "This model only supports streaming"),
        (9000, "Your organization must be verified to stream this model."),
        (9000, "Unknown parameter: 'stream_options'."),
    ],
)
def test_a_provider_that_refuses_one_way_is_asked_the_other(server, cap, message):
    server.answer = lambda seen: Fault("bad_request", message) if seen.streamed == (cap > 8192) else "I10"
    model, client = default_model(server, "openai"), Client()
    request = request_for(model, max_tokens=cap)

    async def twice():
        with pytest.raises(CallError) as raised:
            await client.send(model, request, deadline_s=30)
        raw, _ = await client.send(model, request, deadline_s=30)
        await client.close()
        return raised.value.failure, raised.value.maybe_billed, read_reply(raw).text

    assert asyncio.run(twice()) == (Failure.TRANSIENT, False, "I10")


def gather(stream):
    return json.loads(
        ask_for_stream("http://localhost/chat/completions", b"{}", ask_for_usage=True).gather(stream)
    )


def chunks(*deltas, finish="stop"):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    return "".join(f"data:{json.dumps({'choices': [it]})}\r\n\r\n" for it in choices).encode()


def test_tool_calls_that_share_an_index_or_repeat_their_names_stay_whole():
    def piece(id, arguments):
        return {"tool_calls": [{"index": 0, "id": id, "function": {"name": "f", "arguments": arguments}}]}

    [choice] = gather(chunks(piece("a", "{"), piece("a", "}"), piece("b", "["), piece("", "]")))["choices"]
    assert [(call["id"], call["function"]) for call in choice["message"]["tool_calls"]] == [
        ("a", {"name": "f", "arguments": "{}"}),
        ("b", {"name": "f", "arguments": "[]"}),
    ]


def test_mistrals_thinking_comes_in_parts_before_its_text():
    thinking = {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]}
    assert read_reply(gather(chunks(thinking, {"content": "I"}, {"content": "10"}))).text == "I10"


def test_an_interrupted_stream_says_so():
    assert (
        read_reply(gather(chunks({"content": "I1"}, finish="insufficient_system_resource"))).finish
        == "interrupted"
    )


def test_a_server_that_ignores_the_request_to_stream_is_read():
    assert gather(b'{\n"choices": []\n}') == {"choices": []}


@pytest.mark.parametrize(
    "stream", [b"", b"<html>", b"data: 3\n\n", b'data: {"choices": [1]}\n\n', b"data: \xff\n\n"]
)
def test_what_is_no_stream_is_an_error(stream):
    assert gather(stream)["error"]["code"] == 502


def test_a_stream_cut_anywhere_before_its_end_is_an_error():
    stream = chunks({"content": "I10"}, {"content": "E11"})
    assert all("error" in gather(stream[:end]) for end in range(len(stream.rstrip())))
