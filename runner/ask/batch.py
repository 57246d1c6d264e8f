"""Gather missing requests into a provider's batch jobs, at half price."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from runner.ask.budget import worst_case_usd
from runner.ask.cache import LASTING, CallStats
from runner.ask.jobs import JobWatcher
from runner.ask.retry import RETRIED, with_retries
from runner.ask.session import ModelSession
from runner.provider.call import CallError, Request
from runner.store import jobs
from runner.store.jobs import BatchJob

SUBMISSIONS = 4
_QUIET_S = 0.4  # With no new request for this long, the wave is whole.


@dataclass(frozen=True)
class _Waiting:
    request: Request
    worst_usd: float | None
    job: asyncio.Future[str | None]
    """The job that it went into, or None if it had been taken meanwhile."""


class BatchQueue:
    def __init__(self, session: ModelSession, watcher: JobWatcher) -> None:
        self._session, self._watcher = session, watcher
        self._queue: dict[str, _Waiting] = {}
        self._submitter: asyncio.Task[None] | None = None
        self._refused: dict[str, CallError] = {}
        self._most_lines: int | None = None

    async def send(self, request: Request, stats: CallStats) -> None:
        """Return once the store has an outcome for `request`, or another process has taken it on."""
        for submission in range(SUBMISSIONS):
            stats.retries += submission > 0
            if (job := await self._enqueue(request)) is None:
                return
            failures = await self._watcher.follow(job)
            error = self._refused.get(job) or failures.get(request.key)
            if error is None or error.failure in LASTING:
                return
            if error.failure not in RETRIED:
                break
            if len(failures) > 1 and job in self._watcher.failed_whole:
                self._most_lines = len(failures) // 2  # Most often the account's limit on queued tokens.
        assert error is not None
        self._session.give_up(error)

    async def close(self) -> None:
        if self._submitter:
            self._submitter.cancel()
            await asyncio.gather(self._submitter, return_exceptions=True)

    async def _enqueue(self, request: Request) -> str | None:
        worst_usd = worst_case_usd(self._session.model, request, batch=True)
        waiting = _Waiting(request, worst_usd, asyncio.get_running_loop().create_future())
        async with self._session.signal.waiting():
            self._queue[request.key] = waiting
            if self._submitter is None or self._submitter.done():
                self._submitter = asyncio.create_task(self._submit_all())
            return await waiting.job

    async def _submit_all(self) -> None:
        try:
            while self._queue:
                seen = -1
                while seen != len(self._queue):
                    seen = len(self._queue)
                    await self._session.signal.sleep(_QUIET_S)
                first = next(iter(self._queue.values()))
                if not self._session.cache.is_taken(first.request.key):
                    await self._session.wait_for_budget(first.worst_usd)
                await self._submit_one()
        except Exception as error:
            for waiting in self._queue.values():
                if not waiting.job.done():
                    waiting.job.set_exception(error)
            self._queue.clear()

    async def _submit_one(self) -> None:
        session = self._session
        session.signal.check()
        job, lines, placed = self._fill(jobs.new_job(session.store, session.model.id, session.model.endpoint))
        try:
            if lines:
                await self._submit(job, lines)
        finally:
            self._watcher.submitting.discard(job.id)
            if session.signal.reason:
                # Nobody will follow the job, so other models must not wait for its money.
                for call in jobs.open_calls(session.store, job.id).values():
                    session.budget.forget(call)
            for waiting, job_id in placed:
                if not waiting.job.done():
                    waiting.job.set_result(job_id)
        if lines and self._most_lines:
            await self._watcher.follow(job.id)

    def _fill(self, job: BatchJob) -> tuple[BatchJob, list[bytes], list[tuple[_Waiting, str | None]]]:
        """Record a job of as many queued requests as the provider's limits and the budget allow."""
        session, service = self._session, self._watcher.service
        lines: list[bytes] = []
        placed: list[tuple[_Waiting, str | None]] = []
        size, most_lines = 0, self._most_lines or service.max_rows
        with session.store.writing():
            for waiting in self._queue.values():
                line = service.row(waiting.request)
                if lines and (size + len(line) >= service.max_bytes or len(lines) >= most_lines):
                    break
                if (call := session.open_call(waiting.request, waiting.worst_usd, job.id)) == "no room":
                    break
                placed.append((waiting, None if call == "taken" else job.id))
                if call != "taken":
                    lines.append(line)
                    size += len(line) + 1
            if lines:
                job = jobs.save_job(session.store, replace(job, size=len(lines)))
        self._watcher.submitting.add(job.id)
        for waiting, _ in placed:
            del self._queue[waiting.request.key]
        return job, lines, placed

    async def _submit(self, job: BatchJob, lines: list[bytes]) -> None:
        session, service = self._session, self._watcher.service

        async def create() -> str | None:
            try:
                return await service.create(job.id, lines, file_id)
            except CallError as error:
                if error.maybe_billed:
                    return None  # The job may exist. The watcher looks for it, as it would after a kill.
                raise

        try:
            file_id = await with_retries(partial(service.upload, lines), session.signal.sleep)
            job = jobs.save_job(session.store, replace(job, file_id=file_id or ""))
            session.store.sync()
            if provider_id := await with_retries(create, session.signal.sleep):
                jobs.save_job(session.store, replace(job, state="submitted", provider_id=provider_id))
        except CallError as error:
            self._refused[job.id] = error
            self._watcher.end(job, CallError(error.failure, str(error)))
