"""What every batch API shares. Nothing here retries: a repeated `create` could pay for a job twice."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import httpx2

from runner.logs import silenced
from runner.provider.arguments import NO_KEY
from runner.provider.call import CallError, Failure, NotFoundError, Request
from runner.provider.client import Client, Draft
from runner.provider.connections import CONNECT_TIMEOUT_S, broken_connection, login_header
from runner.provider.endpoint import is_loopback
from runner.provider.failures import parse_json, refusal
from runner.provider.headers import read_quota
from runner.provider.litellm.library import SDK_LOGGERS
from runner.provider.model import Model
from runner.provider.redaction import cleaned

BatchResult = dict[str, Any] | CallError

CLOCK_SKEW_S = 600
"""How far the provider's clock may be behind ours when a job is looked for by its time."""
FILE_WAITS_S = (0.2, 0.5, 1, 2, 4, *[8] * 72)
"""Between looks at an uploaded file that the provider is still checking."""
_QUIET_TIMEOUT_S = 600
_SLOT = re.compile(r"@clibench-text-(\d+)@")


@dataclass(frozen=True)
class JobStatus:
    ended: bool
    done: int
    total: int
    """Zero until the provider has counted the rows."""
    error: CallError | None = None
    """Why the job has no results at all, if it has none."""


class BatchService(ABC):
    """One model's batch jobs. Every method that uses the network raises `CallError`.

    A 404 is a `NotFoundError`, and a job that the account's queue has no room for is `SERVER_FULL`.
    """

    max_rows: int
    max_bytes: int
    """For the rows of one job, with one byte between each."""
    kept_s: float
    """The longest that the provider keeps any part of a job, from its submission."""
    takes_file: bool
    """Whether the rows go in a file, which needs the three methods on files. If not, they go in `create`."""
    labels_jobs: bool
    """Whether `find` gives only the job that it is asked for. If not, a job's results must prove it."""

    _status_error: type[Any] = httpx2.HTTPStatusError
    """With the next two, the exceptions of the client that `_connect` makes."""
    _connection_error: type[Exception] = httpx2.TransportError
    _other_error: type[Exception] = httpx2.HTTPError

    def __init__(self, model: Model) -> None:
        self._model = model
        client = Client()
        self._draft_shape = lru_cache(64)(lambda shape: client.draft(model, *json.loads(shape)))

    @abstractmethod
    def _connect(self, **options: Any) -> Any:
        """The SDK's client, made with these options, or with no SDK their `http_client`."""

    @abstractmethod
    def row(self, request: Request) -> bytes:
        """One line of JSON, with the request's key as its id and the body that a live call would send."""

    async def upload(self, name: str, rows: list[bytes]) -> str:
        """Upload a file, with an expiry where there is one, and give its id. Costs nothing."""
        raise NotImplementedError

    async def find_files(self, name: str) -> list[str]:
        """The ids of the files that were uploaded under this name."""
        raise NotImplementedError

    async def delete_file(self, file_id: str) -> None:
        raise NotImplementedError

    @abstractmethod
    async def create(self, token: str, rows: list[bytes], file_id: str | None) -> str:
        """Start a job, and give its id. After an error that is `maybe_billed`, the job may exist."""

    @abstractmethod
    async def find(self, token: str, file_id: str | None, row_count: int, since_unix_s: float) -> list[str]:
        """The ids of the jobs that may have come from such a `create`, oldest first."""

    @abstractmethod
    async def status(self, job_id: str) -> JobStatus: ...

    @abstractmethod
    def results(self, job_id: str) -> AsyncIterator[tuple[str, BatchResult]]:
        """An ended job's rows in any order: each key with its chat completion, as a live call gives it."""

    @abstractmethod
    async def delete_results(self, job_id: str) -> None:
        """Delete what the provider keeps of a job, but for its uploaded file. Fails while the job runs."""

    async def close(self) -> None:
        if vars(self).pop("_sdk", None):
            await self._http.aclose()

    def _draft(self, request: Request) -> Draft:
        """What a live call would send. Each shape of conversation is drafted once, with slots for texts."""
        shape: list[dict[str, Any]] = cleaned(request.messages)
        texts: list[str] = []
        for message in shape:
            # litellm has its own ways with a blank message.
            if isinstance(text := message.get("content"), str) and text.strip():
                message["content"] = f"@clibench-text-{len(texts)}@"
                texts.append(text)
        draft = self._draft_shape(json.dumps([shape, dict(request.parameters)]))
        return Draft(draft.url, draft.headers, _filled(draft.body, texts))

    @cached_property
    def _sdk(self) -> Any:
        if self._model.missing:
            raise CallError(Failure.BAD_KEY, f"{' and '.join(self._model.missing)} must be set.")
        # Unlike the SDKs' own, this follows no redirect, and takes no proxy to this machine.
        self._http = httpx2.AsyncClient(
            verify=httpx2.create_ssl_context(), trust_env=not is_loopback(self._model.endpoint)
        )
        return self._connect(
            api_key=self._model.key or NO_KEY,
            default_headers=login_header(self._model),
            max_retries=0,
            timeout=httpx2.Timeout(_QUIET_TIMEOUT_S, connect=CONNECT_TIMEOUT_S),
            http_client=self._http,
        )

    @contextmanager
    def _calling(self) -> Iterator[Any]:
        """The SDK's client. What goes wrong in the block becomes a `CallError` that quotes no record."""
        sdk = self._sdk
        try:
            with silenced(*SDK_LOGGERS):
                yield sdk
        except self._status_error as error:
            raise self._refusal(error.response) from None
        except (self._connection_error, httpx2.HTTPError) as error:
            raise broken_connection(self._model, error) from None
        except (self._other_error, ValueError, AttributeError, KeyError, TypeError):
            # The SDKs do not validate replies, so a broken one shows when it is read.
            unread = "The batch API's reply could not be read."
            raise CallError(Failure.TRANSIENT, unread, maybe_billed=True) from None

    def _refusal(self, response: Any) -> CallError:
        status = response.status_code
        if status in (404, 405):
            place = str(self._sdk.base_url).rstrip("/")
            return NotFoundError(f"No batch API answers at {place} (HTTP {status}).")
        quota = read_quota(
            dict(response.headers),
            now=time.time(),
            route=self._model.provider.litellm_prefix,
            body=response.text,
        )
        error = refusal(self._model, status, parse_json(response.content) or "", sent=None, quota=quota)
        error.maybe_billed |= status >= 500  # The job may have been stored before the fault.
        if error.failure is Failure.OVERFLOW:
            error.failure = Failure.REJECTED  # The job is too large, not any one record.
        return error

    async def _lines(self, path: str) -> AsyncIterator[dict[str, Any]]:
        """The rows of a results file. The SDKs' readers end one at Unicode's line breaks, or take its address
        from the job, which would send a gateway's key to the provider behind it."""
        rest = b""
        try:
            with self._calling() as sdk:
                async with aclosing(await self._download(sdk, path)) as response:
                    async for chunk in response.aiter_bytes():
                        *lines, rest = (rest + chunk).split(b"\n")
                        for line in filter(bytes.strip, lines):
                            yield self._row(line)
        except NotFoundError:
            raise NotFoundError("The job's results were not found.") from None
        if rest.strip():
            yield self._row(rest)

    async def _download(self, sdk: Any, path: str) -> Any:
        """A successful response, with its body unread."""
        return await sdk.get(path, cast_to=httpx2.Response, stream=True)

    def _is_row(self, row: Mapping[str, Any]) -> bool:
        return isinstance(row.get("custom_id"), str)

    def _row(self, line: bytes) -> dict[str, Any]:
        row = parse_json(line)
        if not isinstance(row, dict) or not self._is_row(row):
            raise CallError(Failure.TRANSIENT, "The job's results could not be read.", maybe_billed=True)
        return row


def fields(reply: Any, needs: str) -> dict[str, Any]:
    """An SDK's reply as the JSON object that was received, which must have the field `needs`."""
    found: dict[str, Any] = reply.to_dict(mode="json", warnings=False)
    if found.get(needs) is None:
        raise KeyError(needs)
    return found


async def listed(first_page: Any) -> AsyncIterator[dict[str, Any]]:
    """The entries on this page and those after it. An unreadable page is never taken for an empty one."""
    async for page in first_page.iter_pages():
        for job in page.data:
            yield fields(job, "id")


async def streamed(parts: Iterable[bytes]) -> AsyncIterator[bytes]:
    """A large body to send. Joined, it would be copied three times on its way to the socket."""
    for part in parts:
        yield part


def queue_full() -> CallError:
    return CallError(Failure.SERVER_FULL, "The job has more tokens than the account may queue at once.")


def _filled(value: Any, texts: list[str]) -> Any:
    if isinstance(value, str):
        return _SLOT.sub(lambda slot: texts[int(slot[1])], value)
    if isinstance(value, dict):
        return {key: _filled(item, texts) for key, item in value.items()}
    return [_filled(item, texts) for item in value] if isinstance(value, list) else value
