"""Datasets' own code pools, which a bundle carries so that its runs can be scored again without the data."""

from hashlib import sha256

from runner.store.database import Store
from runner.tasks import Task


def stored_pools(store: Store, data: str, task: Task) -> list[bytes]:
    """The pool files of the data with this checksum. It has several if it was rebuilt with other maps."""
    return [
        pool for (pool,) in store.rows("select pool from pools where data = ? and task = ?", [data, task])
    ]


def save_pool(store: Store, data: str, task: Task, pool: bytes) -> None:
    with store.writing() as db:
        db.execute(
            "insert or ignore into pools values (?, ?, ?, ?)", [data, task, sha256(pool).hexdigest(), pool]
        )
