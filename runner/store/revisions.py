"""When each of a run's answers was last replaced by another conversation, so that `merge` keeps the later.

A row's answers to a unit hold one conversation under every scorer. Results' copies are no part of that.
"""

import sqlite3
import time
from collections.abc import Sequence

from runner.store import result_ids

_UNIT = "run, label, task, case_id, repeat"
_KEY = f"scorer, {_UNIT}"
_IS_LIVE = "scorer not like run || '-%'"
_SAME_UNIT = " and ".join(f"{{0}}.{column} = a.{column}" for column in _UNIT.split(", "))
_SAME_CONVERSATION = "(b.turns, b.text) = (a.turns, a.text)"


def record(db: sqlite3.Connection, run: str, condition: str, parameters: Sequence[object]) -> None:
    """Before those of a run's answers that meet an SQL condition give way to another conversation."""
    db.execute(
        f"insert or replace into revisions select {_UNIT}, ? from answers "
        f"where run = ? and {condition} and turns != '[]' and {_IS_LIVE}",
        [time.time(), run, *parameters],
    )


def drop_ours(db: sqlite3.Connection) -> None:
    """Before the attached store `other` is merged: drop the answers that it has replaced since."""
    is_same = _has_answer(db, "other", _SAME_CONVERSATION)
    _list_superseded(db, "main", f"{_revised_at('other')} > {_revised_at('main')} and not {is_same}")
    drop_listed(db)


def list_theirs(db: sqlite3.Connection) -> None:
    """List the answers of `other` that would come in beside, or in place of, a later conversation here.

    Where neither store has replaced its answer, ours is the later if we were the last to work on the run.
    """
    ours, theirs = _revised_at("main"), _revised_at("other")
    worked_last = (
        "a.run in (select run from main.invocations group by run having max(started_at) >= "
        "(select max(started_at) from other.invocations t where t.run = invocations.run))"
    )
    _list_superseded(
        db,
        "other",
        f"({ours} > {theirs} or {ours} = {theirs} and {worked_last} and {_has_answer(db, 'main', 'true')}) "
        f"and not {_has_answer(db, 'main', f'(b.scorer = a.scorer or {_SAME_CONVERSATION})')}",
    )


def drop_listed(db: sqlite3.Connection) -> None:
    for (run,) in db.execute("select distinct run from temp.superseded").fetchall():
        result_ids.drop_answers(db, run, f"({_KEY}) in (select {_KEY} from temp.superseded)", [])


def copy_theirs(db: sqlite3.Connection) -> None:
    db.execute(
        f"insert into main.revisions select * from other.revisions where true on conflict ({_UNIT}) "
        "do update set revised_at = max(revised_at, excluded.revised_at)"
    )


def _list_superseded(db: sqlite3.Connection, store: str, condition: str) -> None:
    db.execute("drop table if exists temp.superseded")
    db.execute(
        f"create temp table superseded as select {_KEY} from {store}.answers a "
        f"where {_IS_LIVE} and turns != '[]' and {condition}"
    )


def _revised_at(store: str) -> str:
    """SQL for when a store replaced its answer to the unit of the answer `a`. 0 if it never did."""
    return f"coalesce((select revised_at from {store}.revisions r where {_SAME_UNIT.format('r')}), 0)"


def _has_answer(db: sqlite3.Connection, store: str, condition: str) -> str:
    """SQL for whether a store has an answer `b` to the unit of the answer `a`, that meets a condition."""
    scorers = f"temp.scorers_of_{store}"  # Answers are indexed by their scorer before their unit.
    db.execute(f"drop table if exists {scorers}")
    db.execute(f"create table {scorers} as select distinct run, scorer from {store}.answers where {_IS_LIVE}")
    return (
        f"exists (select 1 from {scorers} s cross join {store}.answers b on b.scorer = s.scorer "
        f"where s.run = a.run and {_SAME_UNIT.format('b')} and {condition})"
    )
