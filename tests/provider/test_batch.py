import asyncio
import json
import logging
import time
from contextlib import aclosing

import pytest

from runner.errors import InputError
from runner.provider.batch import batch_service
from runner.provider.call import CallError, Failure, NotFoundError
from runner.provider.reply import read_reply
from tests.rigs.calls import LOOKUP, SCHEMA, default_model, request_for, send
from tests.rigs.loopback import Answer, Fault, Loopback


@pytest.fixture
def server():
    with Loopback(key="sk-batch-0123456789") as server:
        yield server


@pytest.fixture(params=["openai", "azure", "anthropic", "gemini"])
def model(request, server):
    return default_model(server, request.param)


def using(model, steps):
    async def run():
        service = batch_service(model)
        try:
            return await steps(service)
        finally:
            await service.close()

    return asyncio.run(run())


async def upload(service, rows):
    return await service.upload("rows.jsonl", rows) if service.takes_file else None


async def submit(service, requests, token="token"):
    rows = [service.row(request) for request in requests]
    file_id = await upload(service, rows)
    return await service.create(token, rows, file_id), file_id


async def collect(service, job_id):
    async with aclosing(service.results(job_id)) as results:
        return {key: result async for key, result in results}


def run_job(model, requests):
    async def steps(service):
        return await collect(service, (await submit(service, requests))[0])

    results = using(model, steps)
    return [results[request.key] for request in requests]


def test_a_job_from_upload_to_deletion(server, model):
    server.batch_delay_s, server.answer = 3600, lambda seen: seen.messages[-1]["content"].upper()
    requests = [request_for(model, f"case {number}\u2028é") for number in range(12)]

    async def steps(service):
        job_id, file_id = await submit(service, requests)
        running = await service.status(job_id)
        with pytest.raises(CallError, match=r"still running|rejected"):
            await service.delete_results(job_id)
        server.batch_delay_s = 0
        ended, results = await service.status(job_id), await collect(service, job_id)
        if file_id:
            assert await service.find_files("rows.jsonl") == [file_id]
            await service.delete_file(file_id)
        await service.delete_results(job_id)
        with pytest.raises(NotFoundError):
            await collect(service, job_id)
        return running, ended, results

    running, ended, results = using(model, steps)

    assert (running.ended, running.done, running.total) == (False, 0, 12 * (model.provider.name != "azure"))
    assert (ended.ended, ended.done, ended.error) == (True, 12, None)
    assert list(results) != [request.key for request in requests]
    replies = [read_reply(results[request.key]) for request in requests]
    assert [reply.text for reply in replies] == [f"CASE {number}\u2028É" for number in range(12)]
    assert sum(model.price.cost(reply.usage, batch=True) for reply in replies) == pytest.approx(
        server.bill_usd
    )
    assert server.files == {}
    assert None not in server.expiries.values()


@pytest.mark.parametrize("parameters", [{}, {"response_format": SCHEMA}, {"tools": [LOOKUP]}])
def test_a_row_and_its_result_are_those_of_a_live_call(server, model, parameters):
    answers = {
        "plain": Answer("- I10", reasoning_tokens=7),
        "long": Answer("word " * 900),
        "refuse": Answer(refusal="No."),
        "tool": Answer(tool_calls=(("look_up", {"phrase": "gout"}),)),
    }
    server.answer = lambda seen: answers[seen.messages[-1]["content"]]
    earlier = {"role": "assistant", "content": 'Said "so" \\1 @clibench-text-0@'}
    requests = [
        request_for(model, " Odd \ud800\x00 text\n", earlier, {"role": "user", "content": name}, **parameters)
        for name in answers
    ]

    def essence(raw):
        reply = read_reply(raw)
        calls = [(call.name, json.loads(call.arguments)) for call in reply.tool_calls]
        return reply.text, reply.finish, reply.refused, calls, reply.usage

    batched = [essence(raw) for raw in run_job(model, requests)]
    live = [essence(send(model, request)[0]) for request in requests]

    assert [seen.body for seen in server.seen[:4]] == [seen.body for seen in server.seen[4:]]
    assert batched == live


def test_failed_and_expired_rows_are_errors_that_quote_nothing(server, model):
    outcomes = [
        "I10",
        Fault("expired"),
        Fault("500"),
        Fault("overflow"),
        Fault("bad_request", "near Quenneville"),
    ]
    server.answer = lambda seen: outcomes[seen.number]
    answered, *errors = run_job(model, [request_for(model, f"Quenneville {n}") for n in range(5)])
    assert read_reply(answered).text == "I10"
    failures = [Failure.TRANSIENT, Failure.TRANSIENT, Failure.OVERFLOW, Failure.REJECTED]
    assert [(error.failure, error.maybe_billed) for error in errors] == [(it, False) for it in failures]
    assert "Quenneville" not in str(errors[-1])


@pytest.mark.parametrize("kind", ["drop", "cut", "500", "502"])
def test_a_job_whose_id_was_lost_is_found_among_others(server, model, kind):
    server.page_size = 2
    began = time.time()

    async def steps(service):
        await submit(service, [request_for(model, "old"), request_for(model, "older")], "old")
        server.jobs[0].created -= 3600
        rows = [service.row(request_for(model, text)) for text in ("a", "b")]
        file_id = await upload(service, rows)
        before = await service.find("lost", file_id, 2, began)
        server.on_create = lambda job: Fault(kind)
        with pytest.raises(CallError) as raised:
            await service.create("lost", rows, file_id)
        server.on_create = None
        for number in range(3):
            await submit(service, [request_for(model, "other")], f"other{number}")
        return before, raised.value.maybe_billed, await service.find("lost", file_id, 2, began)

    assert using(model, steps) == ([], True, [server.jobs[1].id])
    assert len(server.jobs) == 5


@pytest.mark.parametrize(
    ("kind", "failure"), [("bad_key", Failure.BAD_KEY), ("no_credit", Failure.NO_CREDIT)]
)
def test_a_refused_job_is_known_not_to_exist(server, model, kind, failure):
    server.refuse_create = lambda: Fault(kind)
    with pytest.raises(CallError) as raised:
        run_job(model, [request_for(model)])
    assert (raised.value.failure, raised.value.maybe_billed, server.jobs) == (failure, False, [])
    assert server.key not in str(raised.value)


@pytest.mark.parametrize(
    ("code", "failure"),
    [("token_limit_exceeded", Failure.SERVER_FULL), ("model_not_found", Failure.UNKNOWN_MODEL)],
)
def test_a_job_that_fails_whole_raises_its_error(server, code, failure):
    server.batch_failure = code
    model = default_model(server, "openai")
    with pytest.raises(CallError) as raised:
        run_job(model, [request_for(model)])
    status = using(model, lambda service: service.status(server.jobs[0].id))
    assert raised.value.failure == status.error.failure == failure
    assert server.bill_usd == 0


def test_a_job_takes_no_proxy_to_this_machine_and_logs_no_record(server, model, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with Loopback() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        run_job(model, [request_for(model, "Quenneville")])
    assert (len(server.jobs), proxy.jobs, proxy.files) == (1, [], {})
    assert "Quenneville" not in caplog.text


def test_a_redirect_is_not_followed(server, model):
    server.on_create = lambda job: Fault("redirect")
    with pytest.raises(CallError, match="redirects"):
        run_job(model, [request_for(model)])
    assert len(server.jobs) == 1


@pytest.mark.parametrize(
    ("code", "failure", "maybe_billed"),
    [
        ("EXPIRED", Failure.TRANSIENT, True),
        ("RESOURCE_EXHAUSTED", Failure.SERVER_FULL, False),
        ("INVALID_ARGUMENT", Failure.REJECTED, False),
    ],
)
def test_a_gemini_job_with_no_results_is_possibly_billed_if_it_answered_rows(
    server, code, failure, maybe_billed
):
    server.batch_failure = code
    model = default_model(server, "gemini")
    with pytest.raises(CallError) as raised:
        run_job(model, [request_for(model)])
    assert (raised.value.failure, raised.value.maybe_billed) == (failure, maybe_billed)


def test_a_gemini_tool_call_goes_back_with_its_signature(server):
    model = default_model(server, "gemini")
    server.answer = lambda seen: Answer(tool_calls=(("look_up", {"phrase": "gout"}),))
    reply = read_reply(run_job(model, [request_for(model, tools=[LOOKUP])])[0])
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "M10.9"}
    run_job(model, [request_for(model, "Again", reply.message, result, tools=[LOOKUP])])
    assert server.seen[1].body["contents"][1]["parts"][0]["thoughtSignature"] == "c2ln"


def test_other_providers_have_no_batch_service(server):
    with pytest.raises(InputError, match="mistral has no batch API"):
        batch_service(default_model(server, "mistral"))
