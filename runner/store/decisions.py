"""What each run did after each reply, where that rested on the parser's reading of it."""

from collections.abc import Collection, Mapping
from typing import Literal

from runner.digest import canonical
from runner.store import result_ids, revisions
from runner.store.database import Store

Kind = Literal["reprompt", "raise cap"]


def look_up(store: Store, run: str, key: str, kind: Kind) -> bool | None:
    """Whether `run` followed a reply up. If it has not met the reply, whether any run did. Else None."""
    row = store.row(
        "select taken from decisions where key = ? and kind = ? order by run = ? desc, taken desc limit 1",
        [key, kind, run],
    )
    return bool(row[0]) if row else None


def save(store: Store, run: str, parser: str, made: Mapping[tuple[str, Kind], tuple[bool, bool]]) -> None:
    """Record (taken, wanted) by key and kind. A follow-up that was taken stays taken."""
    with store.writing() as db:
        db.executemany(
            "insert into decisions values (?, ?, ?, ?, ?, ?) on conflict (key, kind, run) "
            "do update set taken = max(taken, excluded.taken), wanted = excluded.wanted, "
            "parser = excluded.parser",
            [(*which, run, *decision, parser) for which, decision in made.items()],
        )


def mark_read(store: Store, run: str, parser: str, keys: Collection[str]) -> None:
    """Note that `parser` has read these replies, and wants no follow-up unless `save` says so."""
    with store.writing() as db:
        db.executemany(
            "update decisions set parser = ?1, wanted = 0 where key = ?2 and run = ?3 and parser is not ?1",
            [(parser, key, run) for key in keys],
        )


def take(store: Store, run: str, follow_ups: Collection[tuple[str, Kind]], *, merged: bool = False) -> None:
    """Reverse decisions against a follow-up, and drop the run's answers that rested on them.

    `merged` says that another store reversed them, and has the record of when.
    """
    if not follow_ups:
        return
    with store.writing() as db:
        db.executemany(
            "update decisions set taken = 1 where key = ? and kind = ? and run = ?",
            [(*which, run) for which in follow_ups],
        )
        rested = "exists (select 1 from json_each(turns) where value in (select value from json_each(?)))"
        keys = [canonical([key for key, _ in follow_ups])]
        if not merged:
            revisions.record(db, run, rested, keys)
        result_ids.drop_answers(db, run, rested, keys)


def not_followed_up(store: Store, run: str, parser: str) -> dict[str, bool]:
    """The accepted replies that `parser` would follow up (True), or has not read yet (False), by key."""
    rows = store.rows(
        "select key, max(parser is ?1) from decisions "
        "where run = ?2 and not taken and (wanted or parser is not ?1) group by key",
        [parser, run],
    )
    return {key: bool(read) for key, read in rows}
