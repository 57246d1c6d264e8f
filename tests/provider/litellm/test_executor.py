import asyncio
import threading

import pytest

from runner.provider.client import Client
from runner.provider.litellm import library
from runner.provider.litellm.executor import CallExecutor, inline
from tests.rigs.calls import default_model, request_for
from tests.rigs.loopback import Loopback


def on_a_loop_with_the_executor(main):
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(CallExecutor())
        return runner.run(main)


@pytest.mark.parametrize(("provider", "stays"), [("openai", True), ("anthropic", True), ("bedrock", False)])
def test_litellm_sets_a_call_up_on_the_loops_thread_where_that_cannot_block(monkeypatch, provider, stays):
    async def call(model):
        client = Client()
        await client.send(model, request_for(model), deadline_s=30)
        await client.close()

    with Loopback() as server, library.configured() as litellm:
        threads, set_up = [], litellm.main.completion

        def watched(*arguments, **options):
            threads.append(threading.current_thread())
            return set_up(*arguments, **options)

        monkeypatch.setattr(litellm.main, "completion", watched)
        on_a_loop_with_the_executor(call(default_model(server, provider)))
    assert (threads[-1] is threading.current_thread()) == stays


def test_a_plain_function_such_as_a_dns_look_up_goes_to_a_thread():
    async def look_up():
        inline.set(True)
        return await asyncio.get_running_loop().run_in_executor(None, threading.get_ident)

    assert on_a_loop_with_the_executor(look_up()) != threading.get_ident()
