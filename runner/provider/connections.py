"""The HTTP connections that live calls are sent on, and what it means when one fails."""

import base64
import ssl
import urllib.request
from functools import cache, cached_property
from typing import Any

import aiohttp
import httpx
from yarl import URL

from runner.provider.call import CallError, Failure
from runner.provider.endpoint import is_loopback
from runner.provider.model import Model

CONNECT_TIMEOUT_S = 20.0
# How the names of errors begin, in httpx and in aiohttp, when no byte of the request was sent.
_BEFORE_SENDING = (
    "ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError",
    "ClientConnector", "ConnectionTimeout", "ClientHttpProxy", "InvalidU",
)  # fmt: skip


class Connections:
    """A pool for one event loop. It never retries or follows a redirect. The caller holds the deadline."""

    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            # Concurrency is limited by the caller, for whom a wait is no time-out.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=120, ttl_dns_cache=300),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_TIMEOUT_S),
            auto_decompress=False,
        )
        self._proxy = cache(_proxy)

    async def send(self, model: Model, request: Any) -> tuple[int, list[tuple[bytes, bytes]], bytes]:
        """The status, headers and undecoded body of the response to an httpx request."""
        request.headers.update(login_header(model))
        if model.ad_token:
            request.headers.pop("api-key", None)  # It holds a placeholder, which Azure would try first.
        url = URL(str(request.url), encoded=True)
        async with self._session.request(
            request.method,
            url,
            headers=request.headers.multi_items(),
            data=request.content or None,
            allow_redirects=False,
            proxy=self._proxy(url.origin()),
            ssl=self._certificates if url.scheme == "https" else True,
        ) as response:
            return response.status, list(response.raw_headers), await response.read()

    async def close(self) -> None:
        await self._session.close()

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()  # Those of SSL_CERT_FILE or SSL_CERT_DIR, else certifi's.


def _proxy(origin: URL) -> str | None:
    """HTTP_PROXY and its like never carry a prompt for this machine to another."""
    if is_loopback(str(origin)) or urllib.request.proxy_bypass(origin.host or ""):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(origin.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def login_header(model: Model) -> dict[str, str]:
    """The header for an Azure AD token, or for the `user:password` that the model's base URL held."""
    if model.ad_token:
        return {"Authorization": f"Bearer {model.ad_token}"}
    if not model.login:
        return {}
    return {"Authorization": f"Basic {base64.b64encode(model.login.encode()).decode()}"}


def broken_connection(model: Model, error: BaseException) -> CallError:
    """The error for a request that got no whole response."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    place = model.endpoint or model.provider.title
    if any(isinstance(link, ssl.SSLCertVerificationError) for link in chain):
        return CallError(
            Failure.UNREACHABLE,
            f"The certificate of {place} is not trusted. SSL_CERT_FILE can name its issuer.",
        )
    if any(type(link).__name__.startswith(_BEFORE_SENDING) for link in chain):
        return CallError(Failure.UNREACHABLE, f"Could not connect to {place}.")
    return CallError(
        Failure.TRANSIENT, "The connection broke before the whole reply came.", maybe_billed=True
    )
