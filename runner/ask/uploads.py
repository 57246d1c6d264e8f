"""Delete what batch jobs leave with a provider, and name what remains."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from runner.digest import digest
from runner.provider.call import CallError, Failure, NotFoundError
from runner.provider.model import Model
from runner.store import Store, jobs, ledger, uploads
from runner.store.jobs import BatchJob
from runner.store.uploads import Upload

if TYPE_CHECKING:
    from runner.provider.batch.service import BatchService

_DELETION_WAITS_S = (0, 0.3, 1)
_FILE_LISTED_S = 600  # A file that is not listed this long after its upload never arrived.
_JOB_LISTED_S = 86400  # Nor did a job that is not listed by the time that it would have ended.


def new_upload(job: BatchJob, model: Model, service: "BatchService", *, restricted: bool) -> Upload:
    return Upload(
        job.id,
        "untraced" if service.takes_file else "traced",
        _account(job, model),
        restricted,
        job.created_at + service.kept_s,
    )


def deletable(store: Store, job_id: str | None = None) -> list[tuple[BatchJob, Upload]]:
    """The uploads, or that of one job, with no reply left to collect."""
    return [
        (job, upload)
        for job, upload in _held(store, job_id)
        if upload.state != "shared" and not jobs.open_calls(store, job.id)
    ]


async def delete_upload(
    store: Store, model: Model, service: "BatchService", job: BatchJob, upload: Upload
) -> None:
    """Delete a job's files and results. If any of it fails, the upload stays on record for another try."""
    same_account = upload.account in (None, _account(job, model))
    age_s = time.time() - job.created_at
    files, is_whole = {job.file_id} if job.file_id else set(), True
    if upload.state == "untraced":
        strays: set[str] = set()
        is_whole = False
        with suppress(CallError):
            strays = set(await service.find_files(job.file_name)) - files
            is_whole = bool(strays) or (same_account and age_s > _FILE_LISTED_S)
        files |= strays
    deletions = [partial(service.delete_file, file) for file in sorted(files)]
    if job.state == "abandoned" and not job.provider_id:
        try:
            found = await _find_abandoned(store, service, job)
        except CallError:
            is_whole = False
        else:
            if len(found) > 1:
                uploads.set_state(store, job.id, "shared")
            elif found:
                job = jobs.identify(store, job.id, found[0])
            elif same_account and age_s > _JOB_LISTED_S:
                ledger.release_job(store, job.id)
            is_whole &= len(found) == 1 or (not found and same_account and age_s > _JOB_LISTED_S)
    if job.provider_id:
        deletions.append(partial(service.delete_results, job.provider_id))
    deleted = [await _is_deleted(deletion, same_account=same_account) for deletion in deletions]
    if is_whole and all(deleted):
        uploads.set_state(store, job.id, "deleted")


def describe_remaining(store: Store) -> list[str]:
    """A sentence for each upload that a provider may still hold, but for those of other running commands."""
    sentences = []
    for job, upload in _held(store):
        if job.owner != store.owners.me and store.owners.is_alive(job.owner):
            continue
        names = [
            job.file_id and f"file {job.file_id}",
            upload.state == "untraced" and f"any file named {job.file_name}",
            job.provider_id and f"job {job.provider_id}",
            not job.provider_id and job.state != "ended" and f"any {job.description}",
        ]
        if jobs.open_calls(store, job.id):
            fate = "They are deleted once its run is resumed and has the replies."
        elif upload.state == "shared":
            fate = "Another store may have sent the same job, so delete it yourself."
        else:
            fate = "Each run with that provider's key and address tries to delete them."
        expiry = f" They expire by {date.fromtimestamp(upload.expires_at)}." if upload.expires_at else ""
        sentences.append(
            f"{job.endpoint or job.model.partition('/')[0]} may still hold "
            f"{'restricted ' * upload.restricted}records sent to {job.model}: "
            f"{', '.join(name for name in names if isinstance(name, str) and name)}. {fate}{expiry}"
        )
    return sentences


def _held(store: Store, job_id: str | None = None) -> list[tuple[BatchJob, Upload]]:
    """Not the uploads that never left this machine, or that the provider refused."""
    pairs = [(jobs.load_job(store, upload.job), upload) for upload in uploads.remaining(store, job_id)]
    return [
        (job, upload)
        for job, upload in pairs
        if upload.state != "traced" or job.file_id or job.provider_id or job.state != "ended"
    ]


async def _find_abandoned(store: Store, service: "BatchService", job: BatchJob) -> list[str]:
    found = await service.find(job.id, job.file_id or None, job.size, job.created_at)
    if service.labels_jobs:
        return found
    keys, ours = jobs.request_keys(store, job.id), []
    for provider_id in found:
        if jobs.is_known(store, provider_id):
            continue
        if keys == {key async for key, _ in service.results(provider_id)}:
            if any(ledger.open_call(store, key) for key in keys):
                raise CallError(Failure.TRANSIENT, "It may be the job that took this one's place.")
            ours.append(provider_id)
    return ours


async def _is_deleted(delete: Callable[[], Awaitable[None]], *, same_account: bool) -> bool:
    """One 404 proves nothing, and neither do several under a key that may be another account's."""
    always_missing = True
    for wait_s in _DELETION_WAITS_S:
        await asyncio.sleep(wait_s)
        try:
            await delete()
        except CallError as error:
            always_missing &= isinstance(error, NotFoundError)
        else:
            return True
    return always_missing and same_account


def _account(job: BatchJob, model: Model) -> str:
    return digest([job.id, model.key])[:8]
