"""Run the engine on a clock that skips every wait, against the stand-in provider's logic with no HTTP."""

import asyncio
import json
import random
import selectors
import time
from contextlib import contextmanager, nullcontext

import pytest

from runner.api import load_cases
from runner.engine.loop import run_and_close
from runner.engine.run import run
from runner.engine.run_file import read_settings
from runner.provider.failures import refusal
from runner.provider.headers import read_quota
from tests.rigs.loopback.refusals import write_error
from tests.rigs.loopback.replies import write_reply
from tests.rigs.loopback.requests import read_request

_ROUND_TRIP_S = 0.02


class Clock(selectors.SelectSelector):
    now = 1000.0

    def select(self, timeout=None):
        self.now += timeout + 1e-6
        return []


@contextmanager
def fake_clock():
    """A clock that `time.monotonic` reads. An event loop that has it as its selector moves it."""
    clock = Clock()
    random.seed(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: clock.now)
        yield clock


def simulate(server, cases, cache, **options):
    """A run's JSON. `server` is a `Loopback` that is not started, and the models are of OpenAI's format."""

    async def send(_client, model, request, **_):
        body = {"model": model.name, "messages": list(request.messages), **request.parameters}
        seen = read_request("openai", model.name, body)
        seen.path = "/v1/chat/completions"
        answer, fault, headers, wait_s = server.decide(seen)
        latency_s = 0 if fault else server.model_latency_s.get(model.name, server.latency_s)
        await asyncio.sleep(_ROUND_TRIP_S + latency_s)
        seen.ended = time.monotonic()
        if not fault:
            return write_reply(seen, answer), read_quota(headers, now=0)
        status, error = write_error(seen, fault, wait_s=wait_s)
        quota = read_quota(headers, now=0, body=json.dumps(error))
        raise refusal(model, status, error, sent=request.messages, quota=quota)

    class Frontend:
        command = ""

        def show(self, quote):
            pass

        confirm = show

        def starting(self):
            return nullcontext()

        def execute(self, execution):
            with fake_clock() as clock:
                return run_and_close(asyncio.SelectorEventLoop(clock), execution.run())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("runner.provider.client.Client.prepare", lambda *_: None)
        patch.setattr("runner.provider.client.Client.send", send)
        patch.setattr("runner.store.Store.sync_every_commit", lambda _: None)
        settings = read_settings({"cache": cache, "api_base": "http://127.0.0.1:9/v1", **options})
        ending = run(settings, load_cases(cases), Frontend())
    return ending.summary.as_json() | ending.extras
