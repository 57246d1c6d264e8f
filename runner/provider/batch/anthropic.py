"""Anthropic's Message Batches API."""

import json
from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from typing import Any

import anthropic

from runner.provider.batch.service import (
    CLOCK_SKEW_S,
    BatchResult,
    BatchService,
    JobStatus,
    fields,
    listed,
    streamed,
)
from runner.provider.call import CallError, Failure, Request
from runner.provider.completions import from_anthropic
from runner.provider.connections import CONNECT_TIMEOUT_S
from runner.provider.failures import no_answer, refusal
from runner.provider.model import Model
from runner.provider.redaction import cleaned

_PATH = "/v1/messages/batches"
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class AnthropicBatches(BatchService):
    max_rows = 100_000
    max_bytes = 255_000_000
    kept_s = 29 * 86400
    takes_file = False
    labels_jobs = False
    _status_error = anthropic.APIStatusError
    _connection_error = anthropic.APIConnectionError
    _other_error = anthropic.APIError

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._betas: set[str] = set()

    def _connect(self, **options: Any) -> Any:
        return anthropic.AsyncAnthropic(
            base_url=self._model.endpoint or "https://api.anthropic.com", **options
        )

    def row(self, request: Request) -> bytes:
        draft = self._draft(request)
        self._betas.update(filter(None, draft.headers.get("anthropic-beta", "").split(",")))
        return json.dumps({"custom_id": request.key, "params": draft.body}).encode()

    async def create(self, token: str, rows: list[bytes], file_id: str | None) -> str:
        # The rows go as they were measured. `batches.create` would parse, copy and write out each again.
        parts = [b'{"requests":[', *(part for row in rows for part in (row, b","))]
        parts[-1] = b"]}"
        headers = {"content-type": "application/json", "content-length": str(sum(map(len, parts)))}
        if self._betas:
            headers["anthropic-beta"] = ",".join(sorted(self._betas))
        with self._calling() as sdk:
            job = await sdk.post(
                _PATH,
                cast_to=anthropic.types.messages.MessageBatch,
                content=streamed(parts),
                options={"headers": headers},
            )
            return str(fields(job, "id")["id"])

    async def find(self, token: str, file_id: str | None, row_count: int, since_unix_s: float) -> list[str]:
        """A job carries no label of ours, so only the keys in its results can prove that it is the one."""
        found = []
        with self._calling() as sdk:
            async for job in listed(await sdk.messages.batches.list(limit=100)):
                if datetime.fromisoformat(job["created_at"]).timestamp() < since_unix_s - CLOCK_SKEW_S:
                    break
                if sum(job["request_counts"].values()) == row_count:
                    found.append(job["id"])
        return found[::-1]

    async def status(self, job_id: str) -> JobStatus:
        with self._calling() as sdk:
            job = fields(await sdk.messages.batches.retrieve(job_id), "request_counts")
        total = sum(job["request_counts"].values())
        error = None
        if job.get("archived_at"):
            error = CallError(Failure.TRANSIENT, "The job's results have expired.", maybe_billed=True)
        return JobStatus(
            job["processing_status"] == "ended", total - job["request_counts"]["processing"], total, error
        )

    async def results(self, job_id: str) -> AsyncIterator[tuple[str, BatchResult]]:
        async for row in self._lines(f"{_PATH}/{job_id}/results"):
            yield row["custom_id"], self._result(row["result"])

    async def delete_results(self, job_id: str) -> None:
        with self._calling() as sdk:
            await sdk.messages.batches.delete(job_id, timeout=CONNECT_TIMEOUT_S)

    def _result(self, result: Mapping[str, Any]) -> BatchResult:
        if result["type"] == "succeeded":
            if error := no_answer(self._model, result["message"], sent=None):
                return error
            raw: dict[str, Any] = cleaned(from_anthropic(result["message"]), self._model.secrets)
            return raw
        if result["type"] == "errored":
            problem = result["error"].get("error", result["error"])
            return refusal(self._model, _STATUSES.get(problem.get("type"), 500), problem, sent=None)
        return CallError(Failure.TRANSIENT, "The batch job ended before this row was answered.")
