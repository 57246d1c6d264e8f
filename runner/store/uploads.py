"""What each batch job may have left with its provider. It is recorded before any record is sent."""

import time
from dataclasses import astuple, dataclass
from typing import Literal

from runner.store.database import Store

UploadState = Literal["untraced", "traced", "shared", "deleted"]


@dataclass(frozen=True)
class Upload:
    """A job's file of records, and its results."""

    job: str
    state: UploadState
    """`untraced` if there may be a file whose id never came back. `shared` if the provider's job may be
    another store's, with the same requests, and so is never deleted."""
    account: str | None
    """A salted checksum that tells whether a key is the one that was used. None for a job of format 1."""
    restricted: bool
    expires_at: float | None
    """By when the provider deletes it unasked."""


def record(store: Store, upload: Upload) -> None:
    with store.writing() as db:
        db.execute("insert into uploads values (?, ?, ?, ?, ?)", astuple(upload))


def set_state(store: Store, job: str, state: UploadState) -> None:
    with store.writing() as db:
        db.execute("update uploads set state = ? where job = ?", [state, job])


def remaining(store: Store, job: str | None = None) -> list[Upload]:
    """The uploads, or that of one job, that are neither deleted nor expired."""
    rows = store.rows(
        "select * from uploads where state != 'deleted' and coalesce(expires_at > ?, true) "
        "and job = coalesce(?, job) order by expires_at",
        [time.time(), job],
    )
    return [Upload(*row) for row in rows]
