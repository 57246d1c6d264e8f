"""Follow a batch job until its replies are in the store, whichever process submitted it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from runner.ask.cache import CallStats
from runner.ask.retry import RETRIED, with_retries
from runner.ask.session import ModelSession
from runner.ask.uploads import deletable, delete_upload
from runner.provider.call import CallError, Failure, NotFoundError
from runner.store import jobs, uploads
from runner.store.jobs import BatchJob

if TYPE_CHECKING:
    from runner.provider.batch.service import BatchService

T = TypeVar("T")
Failures = Mapping[str, CallError]
"""Why calls of a job gave no reply, by request key."""

_FIRST_POLL_S, _LONGEST_POLL_S = 0.2, 60
_LONGEST_LOOK_S = 10  # Between two looks for a job that cannot be found.
_LAST_LOOKS_S = 1  # For a job that the user has given up, in case it has appeared since.


class JobWatcher:
    """Live runs use it too: a request that sits in a job is waited for, not bought again."""

    def __init__(self, session: ModelSession) -> None:
        self._session = session
        self._watches: dict[str, asyncio.Task[Failures]] = {}
        self._missing_s: dict[str, float] = {}
        """How long each job has been looked for since it was last seen."""
        self.submitting: set[str] = set()
        self.failed_whole: set[str] = set()
        self.failed_in: dict[str, str] = {}
        """The job in which a request last failed, by its key."""
        self.payers: dict[str, CallStats] = {}
        """Where to count the reply to each deferred request, which may never be asked for again."""
        self.collected: set[str] = set()
        """The keys of the replies that this invocation fetched from jobs, until they are first used."""
        self.statuses: dict[str, str] = {}
        """What each job is doing, for the display."""

    @cached_property
    def service(self) -> "BatchService":
        from runner.provider.batch import batch_service

        return batch_service(self._session.model)

    def start_following(self, job: str) -> None:
        """Even a job that no answer waits for yet must be collected: others may need its reserved money."""
        if job not in self._watches:
            self._watches[job] = asyncio.create_task(self._watch(job))

    def take_up(self, job: BatchJob) -> bool:
        """Start following a job of this model's. False if it is another's, or has been followed already."""
        session = self._session
        is_ours = (job.model, job.endpoint) == (session.model.id, session.model.endpoint)
        if not is_ours or job.id in self._watches or session.signal.reason:
            return False
        self.start_following(job.id)
        return True

    async def follow(self, job: str) -> Failures:
        """Return when each of the job's calls is settled."""
        self.start_following(job)
        async with self._session.signal.waiting():
            return await asyncio.shield(self._watches[job])

    async def follow_all(self) -> bool:
        """Return when no job is being followed. False if none was."""
        running = [job for job, watch in self._watches.items() if not watch.done()]
        for job in running:
            await self.follow(job)
        return bool(running)

    async def close(self) -> None:
        for watch in self._watches.values():
            watch.cancel()
        await asyncio.gather(*self._watches.values(), return_exceptions=True)
        if "service" in self.__dict__:
            await self.service.close()

    def end(self, job_id: str, error: CallError | None, *, abandon: bool = False) -> Failures:
        """Close a job, and whatever calls are still open in it with `error`, or else as possibly billed."""
        session = self._session
        with session.store.writing():
            calls = jobs.open_calls(session.store, job_id)
            for call in calls.values():
                session.fail(call, error)
            if not (job := jobs.load_job(session.store, job_id)).is_over:
                jobs.save_job(session.store, replace(job, state="abandoned" if abandon else "ended"))
        return dict.fromkeys(calls, error or CallError(Failure.TRANSIENT, "The batch job gave no result."))

    async def _watch(self, job_id: str) -> Failures:
        session = self._session
        call_ids = [call.id for call in jobs.open_calls(session.store, job_id).values()]
        session.budget.followed_jobs += 1
        try:
            await self._once_submitted(job_id)
            failures = await self._find_and_collect(job_id)
        except CallError as error:
            if self._has_expired(jobs.load_job(session.store, job_id)):
                return self.end(job_id, None)
            if error.failure is Failure.BAD_KEY:
                session.give_up(error)
            session.stop_model(f"its batch job cannot be read just now. ({error})")
        finally:
            session.budget.followed_jobs -= 1
            self.statuses.pop(job_id, None)
            for call_id in call_ids:  # Another process that follows the job may have settled them.
                session.budget.forget(call_id)
        self.failed_in |= dict.fromkeys(failures, job_id)
        for job, upload in deletable(session.store, job_id):
            await delete_upload(session.store, session.model, self.service, job, upload)
        return failures

    async def _once_submitted(self, job_id: str) -> None:
        store = self._session.store
        while (job := jobs.load_job(store, job_id)).state == "submitting":
            mine = job.owner == store.owners.me
            if not (job_id in self.submitting if mine else store.owners.is_alive(job.owner)):
                return
            await self._session.signal.sleep(_FIRST_POLL_S)

    async def _find_and_collect(self, job_id: str) -> Failures:
        """A job that may exist and cannot be found keeps its requests and its money, however long for."""
        session = self._session
        strangers: set[str] = set()
        while not (job := jobs.load_job(session.store, job_id)).is_over:  # Another process may end it.
            if job.file_id is None:
                return self.end(job_id, CallError(Failure.TRANSIENT, "The batch job was never submitted."))
            with suppress(NotFoundError):
                if (failures := await self._look(job, strangers)) is not None:
                    return failures
            missing_s = self._missing_s.get(job_id, 0)
            given_up = session.resubmit and job.owner != session.store.owners.me
            if missing_s >= _LAST_LOOKS_S and (given_up or self._has_expired(job)):
                return self.end(job_id, None, abandon=True)
            if missing_s >= session.patience(has_answered=True) and not given_up:
                session.stop_model(_in_doubt(job, missing_s))
            self.statuses[job_id] = f"looking for the batch {job.description}"
            wait_s = min(max(missing_s / 2, _FIRST_POLL_S), _LONGEST_LOOK_S)
            self._missing_s[job_id] = missing_s + wait_s
            await session.signal.sleep(wait_s)
        return {}

    async def _look(self, job: BatchJob, strangers: set[str]) -> Failures | None:
        """Wait for the job and collect it, if it can be found. Adds the jobs of others to `strangers`."""
        store = self._session.store
        candidates = [job.provider_id] if job.provider_id else await self._candidates(job, strangers)
        for provider_id in candidates:
            if not job.provider_id and self.service.labels_jobs:
                job = jobs.identify(store, job.id, provider_id)
            await self._until_ended(job, provider_id)
            failures = await self._outlasting_outage(partial(self._collect, job, provider_id))
            if failures is None:
                strangers.add(provider_id)
                continue
            with store.writing():
                if not job.provider_id and provider_id != candidates[-1]:
                    uploads.set_state(store, job.id, "shared")
                jobs.identify(store, job.id, provider_id)
                return {**failures, **self.end(job.id, None)}
        return None

    async def _candidates(self, job: BatchJob, strangers: set[str]) -> list[str]:
        """The provider's jobs that may be this one, whose id was never recorded."""
        find = partial(self.service.find, job.id, job.file_id or None, job.size, job.created_at)
        found = await self._outlasting_outage(find)
        return [each for each in found if not (each in strangers or jobs.is_known(self._session.store, each))]

    def _has_expired(self, job: BatchJob) -> bool:
        return time.time() - job.created_at > self.service.kept_s

    async def _until_ended(self, job: BatchJob, provider_id: str) -> None:
        wait_s = _FIRST_POLL_S
        while not (status := await self._outlasting_outage(partial(self.service.status, provider_id))).ended:
            self._missing_s.pop(job.id, None)
            self.statuses[job.id] = f"batch job {provider_id}: {status.done} of {job.size} done"
            await self._session.signal.sleep(wait_s)
            wait_s = min(wait_s * 1.25, _LONGEST_POLL_S)

    async def _collect(self, job: BatchJob, provider_id: str) -> Failures | None:
        """Settle the job's calls. None if it turns out to be somebody else's."""
        session = self._session
        calls = jobs.open_calls(session.store, job.id)
        ours = bool(job.provider_id)
        failures = {}
        if (error := (await self.service.status(provider_id)).error) and ours:
            self.failed_whole.add(job.id)
            return self.end(job.id, error)
        async for key, result in self.service.results(provider_id):
            if call := calls.pop(key, None):
                ours = True
                if isinstance(result, CallError):
                    session.fail(call, result)
                    failures[key] = result
                    continue
                outcome, cost_usd = session.settle(call, result)
                if isinstance(outcome, CallError):
                    failures[key] = outcome
                elif stats := self.payers.pop(key, None):
                    session.cache.count(key, cost_usd, stats, bought=True)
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


def _in_doubt(job: BatchJob, missing_s: float) -> str:
    what = f"the batch job {job.provider_id}" if job.provider_id else f"a batch {job.description}"
    return (
        f"{what} may be running, and could not be found in {missing_s:.0f} s. Its money stays reserved, and "
        "a resume looks again. If the provider's console shows no such job, add --resubmit to send its "
        "requests again; its reservation then counts as possibly spent."
    )
