"""Copy one store's contents into another, as when shards are joined."""

import sqlite3
from collections import defaultdict
from itertools import permutations

from runner.store import decisions, result_ids, revisions
from runner.store.database import Store

COPIED_TABLES = (
    "messages", "requests", "replies", "rejections", "tool_results", "model_sizes", "cleared_doubts",
    "calls", "jobs", "uploads", "runs", "invocations", "cases", "answers", "pools", "tool_uses",
)  # fmt: skip
OTHER_TABLES = ("spend", "budget", "decisions", "doubtful", "selection", "former_gold", "revisions")
"""Triggers fill `spend`, a store keeps its own `budget`, and the others have rules of their own."""
# Where both stores have a reply to a request, this one's stands, and a decision on the other does not apply.
_THEIR_DECISIONS = (
    "select theirs.* from other.decisions theirs left join main.replies ours using (key) "
    "where ours.raw is null or ours.raw = (select raw from other.replies where key = theirs.key)"
)
# A doubt goes with the outcome that stands: our reply, else theirs, else our rejection.
_DOUBTS = (
    "delete from main.doubtful where key in (select key from other.replies) "
    "and key not in (select key from main.replies)",
    "insert or ignore into main.doubtful select key from other.doubtful "
    "where key not in (select key from main.replies) "
    "and (key in (select key from other.replies) or key not in (select key from main.rejections))",
)
_IS_OVER = "state in ('ended', 'abandoned')"
# Calls that were open when one copy was made, and have since ended unbilled, are gone from the later copy.
_ENDED_UNBILLED = (
    "select id from {earlier}.calls where state != 'billed' and id not in (select id from {later}.calls) "
    "and (owner, run) in "
    "(select owner, run from {later}.invocations group by 1, 2 having not max(state = 'running'))"
)
_ASKED_AGAIN = (
    "select key from main.doubtful left join main.replies using (key) "
    "where (key, coalesce(received_at, 0)) in (select * from {}.cleared_doubts)"
)


def merge_into(store: Store, other: Store) -> int:
    """Add what `store` lacks, in one transaction, and return the number of new replies.

    Merging again changes nothing. Two states of one store merge into the later, whichever of them `store` is.
    """
    with store.attached(other), store.writing() as db:
        unbilled = [
            call
            for earlier, later in permutations(("main", "other"))
            for call in db.execute(_ENDED_UNBILLED.format(earlier=earlier, later=later))
        ]
        _drop_asked_again(db, "other")
        _merge_decisions(store, db)
        for statement in _DOUBTS:
            db.execute(statement)
        revisions.drop_ours(db)
        revisions.list_theirs(db)
        revisions.copy_theirs(db)
        result_ids.keep_theirs(db)
        # `--precision` cuts a selection as its invocation ends, so one that has ended here stays as it is.
        unfinished = "invocation not in (select id from main.invocations where state != 'running')"
        theirs = "invocation in (select id from other.invocations)"
        db.execute(f"delete from main.selection where {unfinished} and {theirs}")
        db.execute(f"insert into main.selection select * from other.selection where {unfinished}")
        added = {
            table: db.execute(f"insert or ignore into {table} select * from other.{table}").rowcount
            for table in COPIED_TABLES
        }
        db.execute(  # A bundle or a purge may have left a rejected request without its prompt.
            "update requests set messages = theirs.messages, parameters = theirs.parameters "
            "from other.requests as theirs where requests.key = theirs.key and requests.messages = '[]'"
        )
        db.execute(
            "update invocations set state = theirs.state, problems = theirs.problems, "
            "settings = theirs.settings, "
            "result = theirs.result, scored = theirs.scored, unanswered = theirs.unanswered "
            "from other.invocations as theirs "
            "where invocations.id = theirs.id and invocations.state = 'running'"
        )
        _update_ledger(db)
        db.executemany("delete from calls where id = ?", unbilled)
        revisions.drop_listed(db)  # Only now, so that their results keep copies.
        stale = _drop_asked_again(db, "main")
        other.check_undisturbed()
    return added["replies"] - stale


def _drop_asked_again(db: sqlite3.Connection, store: str) -> int:
    """Drop the doubtful outcomes that `store` has replaced. Returns how many were replies."""
    keys = db.execute(_ASKED_AGAIN.format(store)).fetchall()
    db.executemany("delete from main.doubtful where key = ?", keys)
    db.executemany("delete from main.decisions where key = ?", keys)
    return db.executemany("delete from main.replies where key = ?", keys).rowcount


def _merge_decisions(store: Store, db: sqlite3.Connection) -> None:
    reversals = defaultdict(list)
    for run, key, kind in db.execute(
        f"select run, key, kind from ({_THEIR_DECISIONS}) theirs "
        "join main.decisions ours using (key, kind, run) where theirs.taken > ours.taken"
    ):
        reversals[run].append((key, kind))
    for run, follow_ups in reversals.items():
        decisions.take(store, run, follow_ups, merged=True)
    db.execute(f"insert or ignore into decisions {_THEIR_DECISIONS}")


def _update_ledger(db: sqlite3.Connection) -> None:
    """Bring the calls and jobs that both stores have to their later state."""
    db.execute(  # A bundle has no jobs, and so writes their calls off.
        "update calls set job = theirs.job, state = theirs.state, nano_usd = theirs.nano_usd "
        "from other.calls as theirs where calls.id = theirs.id and calls.job is null "
        "and theirs.job is not null and calls.state != 'billed'"
    )
    db.execute(
        "update calls set state = theirs.state, nano_usd = theirs.nano_usd from other.calls as theirs "
        "where calls.id = theirs.id and calls.job is theirs.job and ("
        "calls.state != 'billed' and theirs.state = 'billed' "
        "or calls.state = 'sent' and theirs.state = 'possibly billed' "
        # A purge writes off the calls of a job that is still open, and that can be collected here.
        f"and (calls.job is null or calls.job in (select id from other.jobs where {_IS_OVER})))"
    )
    db.execute(  # A copy made during an upload ends the job as never sent, though the original may send it.
        "update jobs set state = theirs.state, file_id = theirs.file_id, "
        "provider_id = coalesce(theirs.provider_id, jobs.provider_id) from other.jobs as theirs "
        "where jobs.id = theirs.id and theirs.file_id is not null and (jobs.file_id is null "
        "or jobs.state = 'submitting' or jobs.state = 'submitted' and theirs.state != 'submitting')"
    )
    db.execute(
        "update uploads set state = theirs.state from other.uploads as theirs where "
        "uploads.job = theirs.job and (uploads.state = 'untraced' or theirs.state = 'deleted')"
    )
    db.execute(f"delete from calls where state = 'sent' and job in (select id from jobs where {_IS_OVER})")
