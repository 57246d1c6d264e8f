import json
from dataclasses import replace

import pytest

from runner.provider import streaming
from runner.provider.call import Failure
from runner.provider.catalog import Catalog
from runner.provider.reply import read_reply
from tests.rigs.calls import request_for, send
from tests.rigs.workbench import invented_cases
from tests.servers.conftest import WINDOW


def evaluate(bench, server, **options):
    options = {"max_tokens": 24, "reprompts": 0, "params": {"temperature": 0}} | options
    output = bench.evaluate(models=server.model, api_base=server.url, **options)
    assert output["complete"], output["problems"]
    return output


def replies(bench):
    return [read_reply(json.loads(raw)) for (raw,) in bench.query("select raw from replies")]


def model_of(server, *, streamed):
    return replace(Catalog({}).model(server.model, api_base=server.url), stream_above=0 if streamed else 8192)


def test_zero_shot_is_answered_once(bench, server):
    bench.write(invented_cases(2))
    outputs = [evaluate(bench, server, concurrency=1) for _ in range(2)]
    assert [(it["results"][0]["scored"], it["truncated"]) for it in outputs] == [(2, 0)] * 2
    assert bench.query("select count(*) from calls") == [(2,)]
    assert all(reply.text and reply.usage.input_tokens > 50 for reply in replies(bench))


def test_json_is_held_to_the_schema(bench, server):
    bench.write(invented_cases(1))
    evaluate(bench, server, format="json")
    [reply] = replies(bench)
    assert "".join(reply.text.split()).startswith('{"items":[')


def test_a_streamed_reply_equals_an_unstreamed_one(server, monkeypatch):
    streams, gather = [], streaming.StreamedRequest.gather
    monkeypatch.setattr(
        streaming.StreamedRequest, "gather", lambda self, data: streams.append(data) or gather(self, data)
    )
    models = [model_of(server, streamed=streamed) for streamed in (False, True)]
    request = request_for(models[0], "Name three diseases.", max_tokens=12, temperature=0)
    whole, streamed = (read_reply(send(model, request, deadline_s=120)[0]) for model in models)
    assert (streamed.text, streamed.finish) == (whole.text, whole.finish)
    assert replace(streamed.usage, cached_tokens=0) == replace(whole.usage, cached_tokens=0)
    assert [data.count(b'"content"') > 5 for data in streams] == [True]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_prompt_past_the_window_is_an_overflow(server, streamed):
    model = model_of(server, streamed=streamed)
    assert send(model, request_for(model, "fever " * WINDOW), deadline_s=120).failure is Failure.OVERFLOW


def test_a_record_that_overflows_is_cut_answered_and_counted(bench, server):
    bench.write(invented_cases(1, words=WINDOW))
    output = evaluate(bench, server)
    assert (output["results"][0]["scored"], output["truncated"]) == (1, 1)
    [reply] = replies(bench)
    assert WINDOW / 2 < reply.usage.input_tokens < WINDOW


def test_a_prompt_that_leaves_no_room_is_cut_and_its_stub_is_not_scored(bench, server):
    bench.write(invented_cases(1, note="fever"))
    evaluate(bench, server, cache="sizing", max_tokens=1)
    [(frame,)] = bench.query("select input_tokens from replies", cache="sizing")
    bench.write(invented_cases(1, note=" ".join(["fever"] * (WINDOW - frame - 2))))
    assert evaluate(bench, server)["truncated"] == 1
    [reply] = replies(bench)
    assert reply.finish == "stop" or reply.usage.output_tokens == 24


@pytest.mark.parametrize("streamed", [False, True])
def test_a_full_shared_cache_cuts_no_record(bench, llama_cpp, streamed):
    (bench.folder / "vllm.toml").write_text(f"stream_above = {0 if streamed else 8192}")
    bench.write(invented_cases(4, words=160))
    logged = llama_cpp.log.stat().st_size
    output = evaluate(bench, llama_cpp, providers_dir=bench.folder)
    assert b"Context size has been exceeded" in llama_cpp.log.read_bytes()[logged:]
    assert (output["results"][0]["scored"], output["truncated"]) == (4, 0)
    assert bench.query("select count(*) from rejections") == [(0,)]
