"""Batch jobs. Each is recorded before it is submitted, so that a run killed at any point finds it again."""

import time
import uuid
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from typing import Literal

from runner.store.database import Store
from runner.store.ledger import OpenCall
from runner.text import counted


@dataclass(frozen=True)
class BatchJob:
    id: str
    model: str
    endpoint: str | None
    owner: str
    state: Literal["submitting", "submitted", "ended", "abandoned"]
    """`abandoned` if it could not be found, and its requests were freed to be sent again."""
    file_id: str | None
    """None until the upload is done, after which the job may exist. Empty if the provider takes no file."""
    provider_id: str | None
    size: int
    created_at: float

    @property
    def is_over(self) -> bool:
        return self.state in ("ended", "abandoned")

    @property
    def file_name(self) -> str:
        return f"clibench-{self.id}.jsonl"

    @property
    def description(self) -> str:
        """What to look for in the provider's console."""
        when = datetime.fromtimestamp(self.created_at, UTC)
        return f"job of {counted(self.size, 'request')} from {when:%Y-%m-%d %H:%M} UTC"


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


def identify(store: Store, job: str, provider_id: str) -> BatchJob:
    """Record the provider's id for a job, which another process may have ended meanwhile."""
    with store.writing() as db:
        db.execute(
            "update jobs set provider_id = ?, state = iif(state = 'submitting', 'submitted', state) "
            "where id = ?",
            [provider_id, job],
        )
    return load_job(store, job)


def end_unsent_jobs(store: Store, *, mine: bool = False) -> None:
    """Free the money and the requests of jobs whose process stopped before it asked the provider for them."""
    query = "select id, owner from jobs where state = 'submitting' and file_id is null"
    with store.writing() as db:
        for job, owner in db.execute(query).fetchall():
            if mine if owner == store.owners.me else not store.owners.is_alive(owner):
                db.execute("delete from calls where state = 'sent' and job = ?", [job])
                db.execute("update jobs set state = 'ended' where id = ?", [job])


def request_keys(store: Store, job: str) -> set[str]:
    return {key for (key,) in store.rows("select key from calls where job = ?", [job])}


def count_waiting(store: Store, run: str) -> int:
    """How many of a run's requests are in jobs that a provider has, or may have."""
    (count,) = store.row(
        "select count(*) from calls indexed by calls_open join jobs on jobs.id = job "
        "where calls.state = 'sent' and run = ? and file_id is not null",
        [run],
    )
    return int(count)


def is_known(store: Store, provider_id: str) -> bool:
    return store.row("select 1 from jobs where provider_id = ?", [provider_id]) is not None


def open_jobs(store: Store, run: str, shard: str) -> list[BatchJob]:
    """Those that hold a reservation of a run's shard."""
    held = "select job from calls indexed by calls_open where state = 'sent' and run = ? and shard = ?"
    return [BatchJob(*row) for row in store.rows(f"select * from jobs where id in ({held})", [run, shard])]


def open_calls(store: Store, job: str) -> dict[str, OpenCall]:
    """A job's unsettled calls, by request key."""
    rows = store.rows("select id, key, owner, job from calls where state = 'sent' and job = ?", [job])
    return {row[1]: OpenCall(*row) for row in rows}
