"""Copy one store's contents into another, as when shards are joined."""

from collections import defaultdict

from runner.store import decisions, result_ids
from runner.store.database import Store

COPIED_TABLES = (
    "messages", "requests", "replies", "rejections", "tool_results", "model_sizes",
    "calls", "jobs", "uploads", "runs", "invocations", "cases", "answers", "pools", "tool_uses",
)  # fmt: skip
OTHER_TABLES = ("spend", "budget", "decisions", "doubtful", "selection", "former_gold")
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


def merge_into(store: Store, other: Store) -> int:
    """Add what `store` lacks, in one transaction, and return the number of new replies.

    Merging again changes nothing, and merging a later state of the same store brings it up to date.
    """
    with store.attached(other), store.writing() as db:
        reversals = defaultdict(list)
        for run, key, kind in db.execute(
            f"select run, key, kind from ({_THEIR_DECISIONS}) theirs "
            "join main.decisions ours using (key, kind, run) where theirs.taken > ours.taken"
        ):
            reversals[run].append((key, kind))
        for run, follow_ups in reversals.items():
            decisions.take(store, run, follow_ups)
        db.execute(f"insert or ignore into decisions {_THEIR_DECISIONS}")
        for statement in _DOUBTS:
            db.execute(statement)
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
            "update calls set state = theirs.state, nano_usd = theirs.nano_usd from other.calls as theirs "
            "where calls.id = theirs.id and calls.state = 'sent' and theirs.state != 'sent' "
            "and calls.job is theirs.job"  # A bundle has no jobs, and so writes their calls off.
        )
        db.execute(
            "update jobs set state = theirs.state, file_id = theirs.file_id, "
            "provider_id = coalesce(theirs.provider_id, jobs.provider_id) from other.jobs as theirs "
            "where jobs.id = theirs.id and (jobs.state = 'submitting' and theirs.file_id is not null "
            "or jobs.state = 'submitted' and theirs.state != 'submitting')"
        )
        db.execute(
            "update uploads set state = theirs.state from other.uploads as theirs where "
            "uploads.job = theirs.job and (uploads.state = 'untraced' or theirs.state = 'deleted')"
        )
        db.execute(
            "update invocations set state = theirs.state, problems = theirs.problems, "
            "settings = theirs.settings, "
            "result = theirs.result, scored = theirs.scored, unanswered = theirs.unanswered "
            "from other.invocations as theirs "
            "where invocations.id = theirs.id and invocations.state = 'running'"
        )
        # Calls that were open at an earlier merge, and have since ended unbilled, are gone from their store.
        db.execute(
            "delete from calls where state = 'sent' and id not in (select id from other.calls) "
            "and owner in (select owner from other.invocations) "
            "and owner not in (select owner from other.invocations where state = 'running')"
        )
        other.check_undisturbed()
    return added["replies"]
