"""Batch jobs. Each is recorded before it is submitted, so that a run killed at any point finds it again."""

import time
import uuid
from dataclasses import astuple, dataclass
from typing import Literal

from runner.store.database import Store
from runner.store.ledger import OpenCall


@dataclass(frozen=True)
class BatchJob:
    id: str
    model: str
    endpoint: str | None
    owner: str
    state: Literal["submitting", "submitted", "ended"]
    file_id: str | None
    """None until the upload is done, after which the job may exist. Empty if the provider takes no file."""
    provider_id: str | None
    size: int
    created_at: float


def new_job(store: Store, model: str, endpoint: str | None) -> BatchJob:
    return BatchJob(
        uuid.uuid4().hex, model, endpoint, store.owners.me, "submitting", None, None, 0, time.time()
    )


def save_job(store: Store, job: BatchJob) -> BatchJob:
    with store.writing() as db:
        db.execute("insert or replace into jobs values (?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(job))
    return job


def load_job(store: Store, job: str) -> BatchJob:
    return BatchJob(*store.row("select * from jobs where id = ?", [job]))


def is_known(store: Store, provider_id: str) -> bool:
    return store.row("select 1 from jobs where provider_id = ?", [provider_id]) is not None


def open_calls(store: Store, job: str) -> dict[str, OpenCall]:
    """A job's unsettled calls, by request key."""
    rows = store.rows("select id, key, owner, job from calls where state = 'sent' and job = ?", [job])
    return {row[1]: OpenCall(*row) for row in rows}
