"""The tap: litellm builds each request and reads each reply, but the request is sent by us.

litellm's exceptions blur statuses and lose headers, differently for each provider, and some of its routes
retry or follow redirects by themselves. So a call ends here at the first response that is not a success.
The tap is on `AsyncClient.send`, a public method of httpx, and so holds whichever transport litellm picks.
Requests that are not ours pass untouched.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NoReturn, TypeVar

from runner.provider import streaming

T = TypeVar("T")
Send = Callable[[Any], Awaitable[tuple[int, list[tuple[bytes, bytes]], bytes]]]
"""Sends an httpx request, and gives the response's status, headers and undecoded body."""

NOWHERE = "unsendable://localhost"
"""A base URL that no HTTP client can send to, directly or through a proxy."""
_BODY_HEADERS = ("content-type", "content-length", "content-encoding", "transfer-encoding")


class Ended(BaseException):
    """Leaves litellm at once. As it is no `Exception`, litellm neither retries, logs nor rewords it."""


@dataclass
class Exchange:
    """One call's request and response, filled in by the tap."""

    send: Send | None = None
    """None ends the call as soon as its request is built."""
    stream: bool = False
    """Whether to ask for a stream, if the request's format has one. litellm still reads one whole reply."""
    stream_options: bool = True
    request: Any = None
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    error: Exception | None = None


current: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


def tapped_send(httpx: Any) -> Callable[..., Awaitable[Any]]:
    """A replacement for `AsyncClient.send` of this module, which is httpx or its successor httpx2."""
    untapped = httpx.AsyncClient.send

    async def send(client: Any, request: Any, **options: Any) -> Any:
        if (exchange := current.get()) is None:
            return await untapped(client, request, **options)
        await request.aread()
        exchange.request = request
        if exchange.send is None:
            raise Ended
        streamed = exchange.stream and streaming.ask_for_stream(
            str(request.url), request.content, ask_for_usage=exchange.stream_options
        )
        exchange.stream = bool(streamed)
        if streamed:
            kept = [it for it in request.headers.multi_items() if it[0] not in ("accept", "content-length")]
            request = httpx.Request(request.method, streamed.url, headers=kept, content=streamed.body)
        try:
            status, headers, body = await exchange.send(request)
            response = httpx.Response(status, headers=headers, content=body, request=request)
            if streamed and status < 300:
                kept = [it for it in response.headers.multi_items() if it[0] not in _BODY_HEADERS]
                kept.append(("content-type", "application/json"))
                whole = streamed.gather(response.content)
                response = httpx.Response(status, headers=kept, content=whole, request=request)
        except Exception as error:
            exchange.error = error
            raise Ended from None
        exchange.status, exchange.headers, exchange.body = status, dict(response.headers), response.content
        if status >= 300:
            raise Ended
        response.elapsed = timedelta()  # httpx raises if it is read before it is set.
        return response

    return send


def run_offline(call: Coroutine[Any, Any, T]) -> T:
    """Run `call` on an event loop that can open no connection. The caller's own loop may be running."""

    def run() -> T:
        with asyncio.Runner(loop_factory=_OfflineLoop) as runner:
            return runner.run(call)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


class _OfflineLoop(asyncio.SelectorEventLoop):
    async def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise OSError("A draft may not use the network.")

    create_connection = getaddrinfo = sock_connect = _refuse
