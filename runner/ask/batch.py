"""Gather missing requests into a provider's batch jobs, at half price."""

import asyncio
import json
import zlib
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace

from runner.ask.asker import Deferred, Stopped
from runner.ask.budget import worst_case_usd
from runner.ask.cache import LASTING, CallStats
from runner.ask.jobs import JobWatcher
from runner.ask.retry import RETRIED, with_retries
from runner.ask.session import ModelSession
from runner.ask.uploads import new_upload
from runner.provider.call import CallError, Failure, Request
from runner.store import jobs, uploads
from runner.store.jobs import BatchJob

SUBMISSIONS = 4
_JOB_BYTES = 32_000_000  # A job is in memory, more than once, while it is sent.
_QUIET_S = 0.4  # With no new request for this long, the wave is whole.
_FIRST_QUEUE_WAIT_S = 1.0
_CREATION_GRACE_S = 10
_OTHER_SUBMISSION_S = 20  # A slow provider holds up no other for longer.


@dataclass(frozen=True, slots=True)
class _Waiting:
    key: str
    without_messages: Request
    messages: bytes
    """As compressed JSON. A job's worth waits for each model."""
    worst_usd: float | None
    job: asyncio.Future[str | Exception | None]
    """The job that it went into, or what kept it from one, or None if it had been taken meanwhile."""

    def request(self) -> Request:
        return replace(self.without_messages, messages=tuple(json.loads(zlib.decompress(self.messages))))


class BatchQueue:
    """One model's. All queues share `submitting`, so that one job at a time is in memory."""

    def __init__(
        self, session: ModelSession, watcher: JobWatcher, submitting: asyncio.Lock, *, restricted: bool
    ) -> None:
        self._session, self._watcher, self._restricted = session, watcher, restricted
        self._submitting = submitting
        self._queue: dict[str, _Waiting] = {}
        self._submitter: asyncio.Task[None] | None = None
        self._jobs: set[str] = set()
        """Those that this invocation made."""
        self._submissions: Counter[str] = Counter()
        """How often each request has failed."""
        self._found_too_large: set[str] = set()
        self._refused: dict[str, CallError] = {}
        self._most_lines: int | None = None
        """Set once a job has been too large for the account's queue. Jobs then go one at a time."""
        self._too_large: BatchJob | None = None
        self._queue_full_s = 0.0
        self._creating = False

    async def send(self, request: Request, stats: CallStats, *, defer: bool) -> None:
        """Return once the store has an outcome for `request`, or another process has taken it on.

        With `defer`, raise Deferred once it is queued. The next call takes up from its job's end.
        """
        job = self._watcher.failed_in.get(request.key)
        if job not in self._jobs:
            job = await self._enqueue(request, defer=defer)
        while job is not None:
            failures = await self._watcher.follow(job)
            error = self._refused.get(job) or failures.get(request.key)
            if error is None or error.failure in LASTING:
                self._watcher.failed_in.pop(request.key, None)
                return
            # A full queue is no fault of this request's.
            is_full = error.failure is Failure.SERVER_FULL and self._was_refused_whole(job)
            self._submissions[request.key] += not is_full
            if error.failure not in RETRIED or self._submissions[request.key] >= SUBMISSIONS:
                self._session.give_up(error)
            is_whole = is_full or (len(failures) > 1 and job in self._watcher.failed_whole)
            if is_whole and job not in self._found_too_large:
                self._found_too_large.add(job)
                self._too_large = jobs.load_job(self._session.store, job)
            stats.retries += 1
            self._watcher.failed_in.pop(request.key, None)
            job = await self._enqueue(request, defer=defer)

    async def submitted(self, key: str) -> str | None:
        """Wait for a queued request to be submitted, and give its job. None if it is not queued."""
        if key not in self._queue:
            return None
        async with self._session.signal.waiting():
            job = await asyncio.shield(self._queue[key].job)
        if isinstance(job, Exception):
            raise job
        return job

    async def close(self) -> None:
        if self._submitter:
            if self._creating:  # Cut short, it would leave the job in doubt.
                await asyncio.wait([self._submitter], timeout=_CREATION_GRACE_S)
            self._submitter.cancel()
            await asyncio.gather(self._submitter, return_exceptions=True)

    def _was_refused_whole(self, job: str) -> bool:
        return job in self._refused or job in self._watcher.failed_whole

    async def _enqueue(self, request: Request, *, defer: bool) -> str | None:
        self._session.signal.check()
        if request.key not in self._queue:
            self._queue[request.key] = _Waiting(
                request.key,
                replace(request, messages=()),
                zlib.compress(json.dumps(request.messages).encode(), level=1),
                worst_case_usd(self._session.model, request, batch=True),
                asyncio.get_running_loop().create_future(),
            )
        if self._submitter is None or self._submitter.done():
            self._submitter = asyncio.create_task(self._submit_all())
        if defer:
            raise Deferred(request.key)
        return await self.submitted(request.key)

    async def _submit_all(self) -> None:
        try:
            while self._queue:
                seen = -1
                while seen != len(self._queue):
                    seen = len(self._queue)
                    await self._session.signal.sleep(_QUIET_S)
                await self._make_room()
                first = next(iter(self._queue.values()))
                if not self._session.cache.is_taken(first.key):
                    await self._session.wait_for_budget(first.worst_usd)
                async with self._after_other_submissions():
                    job = await self._submit_one()
                if job.size and self._most_lines:
                    await self._watcher.follow(job.id)
                    if not self._was_refused_whole(job.id):
                        self._most_lines, self._queue_full_s = 2 * self._most_lines, 0
        except Exception as error:
            for waiting in self._queue.values():
                waiting.job.set_result(error)
            self._queue.clear()

    @asynccontextmanager
    async def _after_other_submissions(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            async with self._session.signal.waiting():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_OTHER_SUBMISSION_S):
                        await held.enter_async_context(self._submitting)
            yield

    async def _submit_one(self) -> BatchJob:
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
                    session.budget.forget(call.id)
            elif lines and job.id not in self._refused:
                self._watcher.start_following(job.id)
            for waiting, job_id in placed:
                waiting.job.set_result(job_id)
        return job

    async def _make_room(self) -> None:
        """After a job that was too large: wait for our other jobs, else halve, else wait for others' jobs."""
        session, job, self._too_large = self._session, self._too_large, None
        if job is None:
            return
        if await self._watcher.follow_all():
            self._most_lines = min(job.size, self._most_lines or job.size)
        elif job.size > 1:
            self._most_lines = min(job.size // 2, self._most_lines or job.size)
        elif self._queue_full_s >= session.patience(has_answered=True):
            session.stop_model(
                "the account's batch queue has no room for even one request. Resume when its other jobs "
                "have ended, raise its limit on queued tokens, or use --no-batch."
            )
        else:
            wait_s = max(self._queue_full_s, _FIRST_QUEUE_WAIT_S)
            self._most_lines, self._queue_full_s = self._watcher.service.max_rows, self._queue_full_s + wait_s
            await session.signal.sleep(wait_s)

    def _fill(self, job: BatchJob) -> tuple[BatchJob, list[bytes], list[tuple[_Waiting, str | None]]]:
        """Record a job of as many queued requests as the provider's limits and the budget allow."""
        session, service = self._session, self._watcher.service
        lines: list[bytes] = []
        placed: list[tuple[_Waiting, str | None]] = []
        size, most_lines = 0, self._most_lines or service.max_rows
        most_bytes = min(service.max_bytes, _JOB_BYTES)
        with session.store.writing():
            for waiting in self._queue.values():
                request = waiting.request()
                line = service.row(request)
                if lines and (size + len(line) >= most_bytes or len(lines) >= most_lines):
                    break
                if (call := session.open_call(request, waiting.worst_usd, job.id)) == "no room":
                    break
                placed.append((waiting, None if call == "taken" else job.id))
                if call != "taken":
                    lines.append(line)
                    size += len(line) + 1
            if lines:
                job = jobs.save_job(session.store, replace(job, size=len(lines)))
                upload = new_upload(job, session.model, service, restricted=self._restricted)
                uploads.record(session.store, upload)
        self._jobs.add(job.id)
        self._watcher.submitting.add(job.id)
        for waiting, _ in placed:
            del self._queue[waiting.key]
        return job, lines, placed

    async def _submit(self, job: BatchJob, lines: list[bytes]) -> None:
        """Every error that gets here was a refusal, or came before the job was asked for: there is no job."""
        session = self._session
        try:
            if self._watcher.service.takes_file:
                job = await self._upload(job, lines)
            else:
                job = jobs.save_job(session.store, replace(job, file_id=""))
            session.store.sync()
            if provider_id := await self._create(job, lines):
                jobs.identify(session.store, job.id, provider_id)
        except CallError as error:
            self._refused[job.id] = error
            failures = self._watcher.end(job.id, CallError(error.failure, str(error)))
            self._watcher.failed_in |= dict.fromkeys(failures, job.id)
        except Stopped:
            self._watcher.end(job.id, CallError(Failure.TRANSIENT, "The batch job was never submitted."))
            raise

    async def _upload(self, job: BatchJob, lines: list[bytes]) -> BatchJob:
        session, lost = self._session, 0

        async def attempt() -> str:
            nonlocal lost
            lost += 1  # Until the provider says otherwise, there is a file whose id we lack.
            try:
                file_id = await self._watcher.service.upload(job.file_name, lines)
            except CallError as error:
                lost -= not error.maybe_billed
                raise
            lost -= 1
            return file_id

        session.store.sync()
        try:
            file_id = await with_retries(attempt, session.signal.sleep)
            return jobs.save_job(session.store, replace(job, file_id=file_id))
        finally:
            if not lost:
                uploads.set_state(session.store, job.id, "traced")

    async def _create(self, job: BatchJob, lines: list[bytes]) -> str | None:
        """None if the job may exist. The watcher then looks for it, as it would after a kill."""
        session = self._session

        async def attempt() -> str | CallError | None:
            session.signal.check()
            self._creating = True
            try:
                return await self._watcher.service.create(job.id, lines, job.file_id or None)
            except CallError as error:
                if error.maybe_billed:
                    return None
                if error.failure is Failure.SERVER_FULL:
                    return error  # Not retried as it is: it may be too large for an empty queue.
                raise
            finally:
                self._creating = False

        outcome = await with_retries(attempt, session.signal.sleep)
        if isinstance(outcome, CallError):
            raise outcome
        return outcome
