"""The Gemini API's batches and files, called over HTTP.

Google's SDK repeats an upload's chunks whatever its retry options say, and holds tenacity below our version.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, suppress
from typing import Any

import httpx2

from runner.provider.batch.service import (
    FILE_WAITS_S,
    BatchResult,
    BatchService,
    JobStatus,
    queue_full,
    streamed,
)
from runner.provider.call import CallError, Failure, NotFoundError, Request
from runner.provider.completions import from_gemini
from runner.provider.connections import CONNECT_TIMEOUT_S
from runner.provider.failures import no_answer, refusal
from runner.provider.model import Model
from runner.provider.redaction import cleaned

_OWN_URL = "https://generativelanguage.googleapis.com/v1beta"
_FILE_TYPE = "application/jsonl"
_ENDED = ("SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
# A job's or a row's error has a google.rpc.Code, where a live call has an HTTP status.
_STATUSES = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 11: 400, 16: 401}


class GeminiBatches(BatchService):
    max_rows = 100_000  # Ours: Google limits only bytes and queued tokens.
    max_bytes = 1_990_000_000
    kept_s = (2 + 42) * 86400  # A job may run for two days, and its results stay for six weeks.
    takes_file = True
    labels_jobs = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._base = (model.endpoint or _OWN_URL).rstrip("/")
        self._name = model.name

    def _connect(self, **options: Any) -> Any:
        client = options["http_client"]
        client.base_url, client.timeout = self._base, options["timeout"]
        client.headers.update({"x-goog-api-key": options["api_key"], **options["default_headers"]})
        return client

    def row(self, request: Request) -> bytes:
        draft = self._draft(request)
        # litellm may have resolved an alias, and a row names no model.
        self._name = draft.url.rpartition("/models/")[2].partition(":")[0]
        return json.dumps({"key": request.key, "request": draft.body}).encode()

    async def upload(self, name: str, rows: list[bytes]) -> str:
        size = str(sum(map(len, rows)) + len(rows))
        start = {
            "x-goog-upload-protocol": "resumable",
            "x-goog-upload-command": "start",
            "x-goog-upload-header-content-length": size,
            "x-goog-upload-header-content-type": _FILE_TYPE,
        }
        finish = {
            "x-goog-upload-command": "upload, finalize",
            "x-goog-upload-offset": "0",
            "content-length": size,
        }
        with self._calling() as client:
            described = {"file": {"displayName": name, "mimeType": _FILE_TYPE}}
            started = await client.post(self._media_url("upload", "files"), headers=start, json=described)
            # Only the session is taken from the reply: records and key go to no host but the user's choice.
            session = httpx2.URL(started.raise_for_status().headers["x-goog-upload-url"])
            url = started.url.copy_with(query=session.query)
            lines = streamed(row + b"\n" for row in rows)
            file = (await self._json("POST", url, headers=finish, content=lines))["file"]
            file_id = str(file["name"])
            for wait_s in FILE_WAITS_S:
                if file.get("state") != "PROCESSING":
                    break
                await asyncio.sleep(wait_s)
                with suppress(CallError):
                    file = await self._json("GET", file_id)
        return file_id

    async def find_files(self, name: str) -> list[str]:
        with self._calling():
            return [
                it["name"] async for it in self._listed("files", "files") if it.get("displayName") == name
            ]

    async def delete_file(self, file_id: str) -> None:
        await self._json("DELETE", file_id, timeout=CONNECT_TIMEOUT_S)

    async def create(self, token: str, rows: list[bytes], file_id: str | None) -> str:
        batch = {"displayName": _label(token), "inputConfig": {"fileName": file_id}}
        try:
            with self._calling():
                path = f"models/{self._name}:batchGenerateContent"
                return str((await self._json("POST", path, json={"batch": batch}))["name"])
        except CallError as error:
            # Too many queued tokens or jobs give the 429 of any quota, but name no wait.
            if error.failure is Failure.RATE_LIMIT and not error.quota.retry_after_s:
                raise queue_full() from None
            raise

    async def find(self, token: str, file_id: str | None, row_count: int, since_unix_s: float) -> list[str]:
        """No order is promised, so every page is read."""
        with self._calling():
            jobs = self._listed("batches", "operations")
            return [job["name"] async for job in jobs if job["metadata"].get("displayName") == _label(token)]

    async def status(self, job_id: str) -> JobStatus:
        with self._calling():
            job = await self._json("GET", job_id)
            done = _count(job, "successfulRequestCount") + _count(job, "failedRequestCount")
            return JobStatus(_has_ended(job), done, _count(job, "requestCount"), self._failure(job))

    async def results(self, job_id: str) -> AsyncIterator[tuple[str, BatchResult]]:
        with self._calling():
            job = await self._json("GET", job_id)
            if error := self._failure(job):
                raise error
            if not (file_id := _results_file(job)):
                raise CallError(Failure.TRANSIENT, "The batch job is still running.")
        async for row in self._lines(self._download_url(file_id)):
            if "key" in row:
                yield row["key"], self._result(row)

    async def delete_results(self, job_id: str) -> None:
        """The Files API may refuse a results file's name as too long, so the file is looked for after."""
        file_id = f"files/batch-{job_id.rpartition('/')[2]}"
        missing = None
        try:
            with self._calling():
                job = await self._json("GET", job_id)
                if not _has_ended(job):
                    raise CallError(Failure.TRANSIENT, "The batch job is still running.")
                file_id = _results_file(job) or file_id
            with suppress(CallError):
                await self.delete_file(file_id)
            await self._json("DELETE", job_id, timeout=CONNECT_TIMEOUT_S)
        except NotFoundError as error:
            missing = error
        with suppress(NotFoundError), self._calling() as client:
            async with aclosing(await self._download(client, self._download_url(file_id))):
                raise CallError(Failure.TRANSIENT, "The job's results file is still there.")
        if missing:
            raise missing

    async def _json(self, method: str, url: str | httpx2.URL, **options: Any) -> dict[str, Any]:
        with self._calling() as client:
            return {**(await client.request(method, url, **options)).raise_for_status().json()}

    async def _listed(self, path: str, field: str) -> AsyncIterator[dict[str, Any]]:
        query = {"pageSize": "100"}
        while True:
            page = await self._json("GET", path, params=query)
            if page.keys() - {field, "nextPageToken", "unreachable"} and field not in page:
                raise KeyError(field)  # An empty page is `{}`. Anything else is not taken for one.
            for entry in page.get(field, ()):
                yield entry
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]

    def _media_url(self, direction: str, path: str) -> str:
        """Files' contents are served under `/upload` and `/download`, before the API's version."""
        version = found[0] if (found := re.search(r"/v\d+(alpha|beta)?$", self._base)) else ""
        return f"{self._base.removesuffix(version)}/{direction}{version}/{path}"

    def _download_url(self, file_id: str) -> str:
        return self._media_url("download", f"{file_id}:download?alt=media")

    async def _download(self, sdk: Any, path: str) -> Any:
        response = await sdk.send(sdk.build_request("GET", path), stream=True)
        if not response.is_success:
            await response.aread()
        return response.raise_for_status()

    def _is_row(self, row: Mapping[str, Any]) -> bool:
        """The guide allows a bare status, whose request then counts as having had no result."""
        return isinstance(row.get("key"), str) or "error" in row or "code" in row

    def _refusal(self, response: Any) -> CallError:
        if response.status_code == 403 and "may not exist" in response.text:
            return NotFoundError("The file was not found.")  # Google's answer for a missing one.
        return super()._refusal(response)

    def _failure(self, job: Mapping[str, Any]) -> CallError | None:
        if not _has_ended(job) or _results_file(job):
            return None
        if _state(job) == "SUCCEEDED":
            raise NotFoundError("The batch job names no file for the rows that it answered.")
        error = CallError(Failure.TRANSIENT, f"The batch job ended ({_state(job).lower()}) with no results.")
        if _state(job) == "FAILED" and job.get("error"):
            error = self._error(job["error"])
            error = queue_full() if error.failure is Failure.RATE_LIMIT else error
        error.maybe_billed = _count(job, "successfulRequestCount") > 0
        return error

    def _result(self, row: Mapping[str, Any]) -> BatchResult:
        if (body := row.get("response")) is None:
            return self._error(row.get("error") or row.get("status") or {})
        if error := no_answer(self._model, body, sent=None):
            return error
        raw: dict[str, Any] = cleaned(from_gemini(body), self._model.secrets)
        return raw

    def _error(self, status: Mapping[str, Any]) -> CallError:
        code = status.get("code") or 0
        error = refusal(self._model, code if code >= 400 else _STATUSES.get(code, 500), status, sent=None)
        error.maybe_billed = False
        return error


def _label(token: str) -> str:
    return f"clibench-{token}"


def _state(job: Mapping[str, Any]) -> str:
    """The reference writes `BATCH_STATE_FAILED`, and the guide `JOB_STATE_FAILED`."""
    return str(job["metadata"].get("state", "")).rpartition("_")[2]


def _has_ended(job: Mapping[str, Any]) -> bool:
    return _state(job) in _ENDED


def _count(job: Mapping[str, Any], name: str) -> int:
    """Counts come as text, and are left out at zero."""
    return int(job["metadata"].get("batchStats", {}).get(name, 0))


def _results_file(job: Mapping[str, Any]) -> str | None:
    outputs = (job["metadata"].get("output"), job.get("response"))
    return next((it["responsesFile"] for it in outputs if it and it.get("responsesFile")), None)
