"""OpenAI's Batch API, and Azure's copy of it."""

import asyncio
import io
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any

import openai

from runner.provider.batch.service import (
    FILE_WAITS_S,
    BatchResult,
    BatchService,
    JobStatus,
    fields,
    listed,
    queue_full,
)
from runner.provider.call import CallError, Failure, NotFoundError, Request
from runner.provider.completions import from_failed_generation, from_responses
from runner.provider.connections import CONNECT_TIMEOUT_S
from runner.provider.failures import no_answer, refusal
from runner.provider.redaction import cleaned

_TOKEN_FIELD = "clibench_job"
_ENDED = ("completed", "failed", "expired", "cancelled", "canceled")
_QUEUE_FULL = "token_limit_exceeded"
_DAY_S = 86400
_RESULTS_KEPT_S = 30 * _DAY_S  # The longest allowed, since they are paid for.


class OpenAIBatches(BatchService):
    max_rows = 50_000
    max_bytes = 199_000_000
    kept_s = _DAY_S + _RESULTS_KEPT_S
    takes_file = True
    labels_jobs = True
    _status_error = openai.APIStatusError
    _connection_error = openai.APIConnectionError
    _other_error = openai.APIError
    _file_kept_s = 3 * _DAY_S  # A job has a day to read it.
    _lists_newest_first = True

    def _connect(self, **options: Any) -> Any:
        # As for live calls, the SDK reads the account to bill from OPENAI_ORG_ID and OPENAI_PROJECT_ID.
        return openai.AsyncOpenAI(base_url=self._model.endpoint or "https://api.openai.com/v1", **options)

    def row(self, request: Request) -> bytes:
        draft = self._draft(request)
        # litellm takes some calls to the Responses API, such as those with tools to a reasoning model.
        url = "/v1/chat/completions" if "messages" in draft.body else "/v1/responses"
        return json.dumps(
            {"custom_id": request.key, "method": "POST", "url": url, "body": draft.body}
        ).encode()

    async def upload(self, name: str, rows: list[bytes]) -> str:
        content = (name, io.BytesIO(b"\n".join([*rows, b""])), "application/jsonl")
        with self._calling() as sdk:
            expiry = _expiry(self._file_kept_s)
            file = fields(await sdk.files.create(file=content, purpose="batch", expires_after=expiry), "id")
        for wait_s in FILE_WAITS_S:  # Azure refuses a job whose file it is still checking.
            if str(file.get("status")).lower() not in ("pending", "running"):
                break
            await asyncio.sleep(wait_s)
            with suppress(CallError), self._calling() as sdk:
                file = fields(await sdk.files.retrieve(file["id"]), "id")
        return str(file["id"])

    async def find_files(self, name: str) -> list[str]:
        with self._calling() as sdk:
            files = listed(await sdk.files.list(purpose="batch"))
            return [file["id"] async for file in files if file.get("filename") == name]

    async def delete_file(self, file_id: str) -> None:
        with self._calling() as sdk:
            await sdk.files.delete(file_id, timeout=CONNECT_TIMEOUT_S)

    async def create(self, token: str, rows: list[bytes], file_id: str | None) -> str:
        with self._calling() as sdk:
            job = await sdk.batches.create(
                input_file_id=file_id,
                endpoint=self._endpoint(rows[0]),
                completion_window="24h",
                metadata={_TOKEN_FIELD: token},
                output_expires_after=_expiry(_RESULTS_KEPT_S),
            )
            return str(fields(job, "id")["id"])

    async def find(self, token: str, file_id: str | None, row_count: int, since_unix_s: float) -> list[str]:
        found = []
        with self._calling() as sdk:
            async for job in listed(await sdk.batches.list(limit=100)):
                by_token = (job.get("metadata") or {}).get(_TOKEN_FIELD) == token
                if by_token or (file_id and job.get("input_file_id") == file_id):
                    found.append(job["id"])
                elif self._lists_newest_first and job["created_at"] < since_unix_s - _DAY_S:
                    break  # The match is exact, so a generous margin costs only a few pages.
        return found[::-1]

    async def status(self, job_id: str) -> JobStatus:
        job = await self._job(job_id)
        counts = job.get("request_counts") or {}
        completed, failed, total = (counts.get(name) or 0 for name in ("completed", "failed", "total"))
        return JobStatus(job["status"] in _ENDED, completed + failed, total, self._failure(job))

    async def results(self, job_id: str) -> AsyncIterator[tuple[str, BatchResult]]:
        job = await self._job(job_id)
        if error := self._failure(job):
            raise error
        for file_id in _result_files(job):
            async for row in self._lines(f"/files/{file_id}/content"):
                yield row["custom_id"], self._result(row)

    async def delete_results(self, job_id: str) -> None:
        job = await self._job(job_id)
        if job["status"] not in _ENDED:
            raise CallError(Failure.TRANSIENT, "The batch job is still running.")
        missing = None
        for file_id in _result_files(job):
            try:
                await self.delete_file(file_id)
            except NotFoundError as error:
                missing = error
        if missing:
            raise missing

    async def _job(self, job_id: str) -> dict[str, Any]:
        with self._calling() as sdk:
            job = fields(await sdk.batches.retrieve(job_id), "status")
            return job | {"status": job["status"].lower()}  # Azure may write `Validating`.

    def _endpoint(self, row: bytes) -> str:
        return str(json.loads(row)["url"])

    def _refusal(self, response: Any) -> CallError:
        # Some of Azure's regions refuse such a job at once. Elsewhere it is made, and then fails.
        if response.status_code < 500 and _QUEUE_FULL in response.text:
            return queue_full()
        return super()._refusal(response)

    def _failure(self, job: Mapping[str, Any]) -> CallError | None:
        if job["status"] not in _ENDED or _result_files(job):
            return None
        if (job.get("request_counts") or {}).get("completed"):  # These were billed.
            raise NotFoundError("The batch job names no file for the rows that it answered.")
        if job["status"] != "failed":
            return CallError(Failure.TRANSIENT, f"The batch job ended ({job['status']}) with no results.")
        errors = (job.get("errors") or {}).get("data") or [{}]
        if errors[0].get("code") == _QUEUE_FULL:
            return queue_full()
        return refusal(self._model, 400, errors[0], sent=None)

    def _result(self, row: Mapping[str, Any]) -> BatchResult:
        response = row.get("response") or {}
        body, status = response.get("body"), response.get("status_code")
        if status == 200:
            if error := no_answer(self._model, body, sent=None):
                return error
            assert isinstance(body, dict)
            raw: dict[str, Any] = cleaned(
                body if "choices" in body else from_responses(body), self._model.secrets
            )
            return raw
        problem = body or row.get("error") or {}
        if not status and problem.get("code") in ("batch_expired", "batch_cancelled", "request_timeout"):
            return CallError(Failure.TRANSIENT, "The batch job ended before this row was answered.")
        error = refusal(self._model, status or 400, problem, sent=None)
        if error.failure is Failure.FAILED_GENERATION:
            return from_failed_generation(cleaned(problem, self._model.secrets))
        error.maybe_billed = False  # Only the rows of the output file are charged.
        return error


class AzureBatches(OpenAIBatches):
    max_rows = 100_000
    _file_kept_s = 14 * _DAY_S  # The shortest allowed.
    _lists_newest_first = False  # No order is promised, and its dates may be numbers or text.

    def _endpoint(self, row: bytes) -> str:
        return "/chat/completions"  # Whatever the rows are: Azure reads the true one from the file.

    def _connect(self, **options: Any) -> Any:
        resource = (self._model.endpoint or "").removesuffix("/openai/v1")
        unwanted = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        options["default_headers"] = {
            **unwanted,
            "api-key": self._model.key or openai.omit,
            **options["default_headers"],
        }
        return openai.AsyncOpenAI(base_url=f"{resource}/openai/v1", **options)


def _expiry(seconds: int) -> dict[str, Any]:
    return {"anchor": "created_at", "seconds": seconds}


def _result_files(job: Mapping[str, Any]) -> list[str]:
    return [job[name] for name in ("output_file_id", "error_file_id") if job.get(name)]
