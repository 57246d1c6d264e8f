"""Lasting failures of a prompt, and the outcomes from format 1 that may have had a passing cause."""

from runner.provider.call import Failure
from runner.store.database import Store


def look_up(store: Store, key: str, window: int | None) -> Failure | None:
    """An overflow holds only under the window that the model was then taken to have."""
    row = store.row(
        "select failure from rejections where key = ?1 and (window = ?2 or failure != 'overflow') "
        "order by window = ?2 desc",
        [key, window or 0],
    )
    return Failure(row[0]) if row else None


def save(store: Store, key: str, window: int | None, failure: Failure) -> None:
    with store.writing() as db:
        db.execute("insert or replace into rejections values (?, ?, ?)", [key, failure.value, window or 0])


def doubtful(store: Store, model: str) -> set[str]:
    """The keys of a model's overflows and unfinished replies that nobody has asked for again."""
    rows = store.rows("select key from doubtful cross join requests using (key) where model = ?", [model])
    return {key for (key,) in rows}


def is_doubtful(store: Store, key: str) -> bool:
    return bool(store.row("select 1 from doubtful where key = ?", [key]))


def clear_doubt(store: Store, key: str) -> None:
    """Make way for a new outcome. An unfinished reply goes, with the decisions that were made on it."""
    with store.writing() as db:
        if db.execute("delete from doubtful where key = ?", [key]).rowcount:
            db.execute(
                "insert or ignore into cleared_doubts "
                "values (?1, coalesce((select received_at from replies where key = ?1), 0))",
                [key],
            )
            db.execute("delete from replies where key = ?", [key])
            db.execute("delete from decisions where key = ?", [key])
