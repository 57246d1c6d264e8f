import asyncio
import urllib.request

import aiohttp
import httpx
import pytest

from runner.errors import InputError
from runner.provider.call import Failure
from runner.provider.client import Client
from runner.provider.litellm import library, tap
from tests.rigs.calls import default_model, request_for, send
from tests.rigs.loopback import Fault, Loopback


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture
def litellm():
    with library.configured() as litellm:
        pass
    return litellm


def assert_nothing_is_sent(server, model, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, server.url)
    for use in (
        lambda: Client().prepare(model, {"max_tokens": 200}),
        lambda: Client().draft(model, request_for(model).messages, {"max_tokens": 200}),
        lambda: send(model),
    ):
        with pytest.raises(InputError, match=r"Nothing was sent: litellm \d.* does not pass its requests"):
            use()
    assert (server.seen, server.other_paths) == ([], [])


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_tap_holds_on_litellms_other_transport(server, litellm, monkeypatch, provider):
    monkeypatch.setattr(litellm, "disable_aiohttp_transport", True)
    model = default_model(server, provider)
    Client().prepare(model, {"max_tokens": 200})
    assert server.seen == []
    server.answer = lambda seen: Fault("redirect")
    assert (send(model).failure, len(server.seen)) == (Failure.UNKNOWN_MODEL, 1)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
def test_nothing_is_sent_if_the_tap_catches_nothing(server, monkeypatch, provider):
    monkeypatch.setattr(tap, "tapped_send", lambda module: module.AsyncClient.send)
    assert_nothing_is_sent(server, default_model(server, provider), monkeypatch)


def test_nothing_is_sent_by_a_litellm_with_a_blocking_client(server, litellm, monkeypatch):
    async def acompletion(api_base, **_):
        await asyncio.to_thread(urllib.request.urlopen, f"{api_base}/greeting", b"{}")

    monkeypatch.setattr(litellm, "acompletion", acompletion)
    assert_nothing_is_sent(server, default_model(server, "openai"), monkeypatch)


def test_nothing_is_sent_by_a_litellm_that_ignores_the_base_url(server, litellm, monkeypatch):
    async def acompletion(**_):
        async with aiohttp.ClientSession() as session:
            await session.post(f"{server.url}/greeting")

    monkeypatch.setattr(litellm, "acompletion", acompletion)
    assert_nothing_is_sent(server, default_model(server, "openai"), monkeypatch)


def test_other_requests_pass_untouched(server):
    async def fetch():
        async with httpx.AsyncClient(trust_env=False) as client:
            return await client.get(f"{server.url}/absent")

    with library.configured():
        assert asyncio.run(fetch()).status_code == 404
