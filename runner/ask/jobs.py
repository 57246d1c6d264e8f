"""Follow a batch job until its replies are in the store, whichever process submitted it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from runner.ask.retry import RETRIED, with_retries
from runner.ask.session import ModelSession
from runner.provider.call import CallError, Failure
from runner.store import jobs
from runner.store.jobs import BatchJob

if TYPE_CHECKING:
    from runner.provider.batch.service import BatchService

T = TypeVar("T")
Failures = Mapping[str, CallError]
"""Why calls of a job gave no reply, by request key."""

_FIRST_POLL_S, _LONGEST_POLL_S = 0.2, 60
_LOOKS_FOR_LOST_JOB_S = (0, 1, 3)  # The provider may still be making it.
_RESULTS_KEPT_S = 31 * 86400


class JobWatcher:
    """Live runs use it too: a request that sits in a job is waited for, not bought again."""

    def __init__(self, session: ModelSession) -> None:
        self._session = session
        self._watches: dict[str, asyncio.Task[Failures]] = {}
        self.submitting: set[str] = set()
        self.failed_whole: set[str] = set()
        self.collected: set[str] = set()
        """The keys of the replies that this invocation fetched from jobs."""
        self.statuses: dict[str, str] = {}
        """What each job is doing, for the display."""

    @cached_property
    def service(self) -> "BatchService":
        from runner.provider.batch import batch_service

        return batch_service(self._session.model)

    async def follow(self, job: str) -> Failures:
        """Return when each of the job's calls is settled."""
        if job not in self._watches:
            self._watches[job] = asyncio.create_task(self._watch(job))
        async with self._session.signal.waiting():
            return await asyncio.shield(self._watches[job])

    async def close(self) -> None:
        for watch in self._watches.values():
            watch.cancel()
        await asyncio.gather(*self._watches.values(), return_exceptions=True)
        if "service" in self.__dict__:
            await self.service.close()

    def end(self, job: BatchJob, error: CallError | None) -> Failures:
        """Close a job, and whatever calls are still open in it with `error`, or else as possibly billed."""
        session = self._session
        with session.store.writing():
            calls = jobs.open_calls(session.store, job.id)
            for call in calls.values():
                session.fail(call, error)
            jobs.save_job(session.store, replace(job, state="ended"))
        return dict.fromkeys(calls, error or CallError(Failure.TRANSIENT, "The batch job gave no result."))

    async def _watch(self, job_id: str) -> Failures:
        session = self._session
        calls = jobs.open_calls(session.store, job_id)
        session.budget.followed_jobs += 1
        try:
            job = await self._once_submitted(job_id)
            return {} if job.state == "ended" else await self._wait_and_collect(job)
        except CallError as error:
            if time.time() - job.created_at > _RESULTS_KEPT_S:
                return self.end(job, None)
            if error.failure is Failure.BAD_KEY:
                session.give_up(error)
            session.stop_model(f"its batch job cannot be read just now. ({error})")
        finally:
            session.budget.followed_jobs -= 1
            self.statuses.pop(job_id, None)
            for call in calls.values():  # Another process that follows the job may have settled them.
                session.budget.forget(call)

    async def _once_submitted(self, job_id: str) -> BatchJob:
        store = self._session.store
        while (job := jobs.load_job(store, job_id)).state == "submitting":
            mine = job.owner == store.owners.me
            if not (job_id in self.submitting if mine else store.owners.is_alive(job.owner)):
                return jobs.load_job(store, job_id)
            await self._session.signal.sleep(_FIRST_POLL_S)
        return job

    async def _wait_and_collect(self, job: BatchJob) -> Failures:
        for provider_id in [job.provider_id] if job.provider_id else await self._candidates(job):
            await self._until_ended(job, provider_id)
            failures = await self._outlasting_outage(partial(self._collect, job, provider_id))
            if failures is not None:
                failures = {**failures, **self.end(replace(job, provider_id=provider_id), None)}
                if _is_identified(job):  # Never delete what may be somebody else's.
                    await self.service.discard(provider_id, job.file_id or None)
                return failures
        return self.end(job, CallError(Failure.TRANSIENT, "The batch job never reached the provider."))

    async def _candidates(self, job: BatchJob) -> list[str]:
        """The provider's jobs that may be this one, whose id was never recorded."""
        if job.file_id is None:
            return []
        find = partial(self.service.find, job.id, job.file_id or None, job.size, job.created_at)
        for wait_s in _LOOKS_FOR_LOST_JOB_S:
            await self._session.signal.sleep(wait_s)
            found = await self._outlasting_outage(find)
            if unclaimed := [each for each in found if not jobs.is_known(self._session.store, each)]:
                return unclaimed
        return []

    async def _until_ended(self, job: BatchJob, provider_id: str) -> None:
        wait_s = _FIRST_POLL_S
        while not (status := await self._outlasting_outage(partial(self.service.status, provider_id))).ended:
            self.statuses[job.id] = f"batch job {provider_id}: {status.done} of {job.size} done"
            await self._session.signal.sleep(wait_s)
            wait_s = min(wait_s * 1.25, _LONGEST_POLL_S)

    async def _collect(self, job: BatchJob, provider_id: str) -> Failures | None:
        """Settle the job's calls. None if it turns out to be somebody else's."""
        session = self._session
        calls = jobs.open_calls(session.store, job.id)
        ours = _is_identified(job)
        failures = {}
        if (error := (await self.service.status(provider_id)).error) and ours:
            self.failed_whole.add(job.id)
            return self.end(job, error)
        async for key, result in self.service.results(provider_id):
            if call := calls.pop(key, None):
                ours = True
                if isinstance(result, CallError):
                    session.fail(call, result)
                    failures[key] = result
                elif isinstance(outcome := session.settle(call, result)[0], CallError):
                    failures[key] = outcome
                else:
                    self.collected.add(key)
        return failures if ours else None

    async def _outlasting_outage(self, call: Callable[[], Awaitable[T]]) -> T:
        """A job takes hours, so a look at it outlasts an outage as a live run would."""
        session, began = self._session, time.monotonic()
        while True:
            try:
                return await with_retries(call, session.signal.sleep)
            except CallError as error:
                waited_s = time.monotonic() - began
                if error.failure not in RETRIED or waited_s > session.patience(has_answered=True):
                    raise


def _is_identified(job: BatchJob) -> bool:
    """Without an id or a file, a job is only guessed at, by its time and its size."""
    return bool(job.provider_id or job.file_id)
