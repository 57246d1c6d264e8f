"""Which of a store's contents some leaderboard rows need. `bundle` copies those, and `purge` spares them.

Requests and replies belong to no run, so a run's are traced from its answers, its calls and its decisions.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from runner.store.records import LeaderboardRow, Run

OF_RUNS = "run in (select run from temp.needed_rows)"
_OF_ROWS = "(run, label) in (select run, label from temp.needed_rows)"
_ASKED = "key in temp.needed_keys"
_ASKED_OR_REJECTED = f"({_ASKED} or key in temp.needed_verdicts)"

NEEDED = {
    "messages": "hash in temp.needed_messages",
    "requests": _ASKED_OR_REJECTED,
    "replies": _ASKED,
    "rejections": _ASKED_OR_REJECTED,
    "doubtful": _ASKED_OR_REJECTED,
    "cleared_doubts": _ASKED_OR_REJECTED,
    "tool_results": "key in temp.needed_tool_results",
    "tool_uses": "user in temp.needed_users",
    "model_sizes": "(model, coalesce(json_extract(declared, '$[0]'), '')) in "
    "(select model, endpoint from temp.needed_rows)",
    # A decision on a part of a reply has a key that is no request's.
    "decisions": f"{OF_RUNS} and key not in temp.other_keys",
    "runs": "id in (select run from temp.needed_rows)",
    "invocations": OF_RUNS,
    "selection": "invocation in temp.needed_invocations",
    "cases": "(data, id) in temp.needed_cases",
    "answers": _OF_ROWS,
    "revisions": _OF_ROWS,
    "former_gold": OF_RUNS,
    "pools": "data in (select data from temp.needed_rows)",
}
"""For each table that holds runs' text or results, the condition on its rows. It holds after `trace`."""

_USES = """
select run, turn.value as key from {store}.answers, json_each(turns) as turn
union select run, key from {store}.calls
union select run, key from {store}.decisions
"""
_TRACED = {
    "needed_keys": """
        select distinct key from temp.uses join {store}.requests using (key)
        where (run, model) in (select run, model from temp.needed_rows)""",
    "other_keys": "select key from {store}.requests where key not in temp.needed_keys",
    # A prompt that overflowed is in no answer and had no bill, so it may be any run's. Its hash is enough.
    "needed_verdicts": """
        select distinct key from {store}.rejections join {store}.requests using (key)
        where (model, coalesce(endpoint, '')) in (select model, endpoint from temp.needed_rows)""",
    "needed_messages": """
        select distinct turn.value from {store}.requests, json_each(messages) as turn
        where requests.key in temp.needed_keys""",
    "needed_users": "select run from temp.needed_rows union select data from temp.needed_rows where similar",
    # Format 1 recorded no uses, and sent each result as a message of its own.
    "needed_tool_results": """
        select key from {store}.tool_uses where user in temp.needed_users
        union select key from {store}.tool_results where result in (
            select json_extract(message, '$.content') from {store}.messages
            where hash in temp.needed_messages and json_extract(message, '$.role') = 'tool')""",
    "needed_invocations": f"select id from {{store}}.invocations where {OF_RUNS}",
    "needed_cases": """
        with data_of as (select distinct run, data from temp.needed_rows)
        select data, case_id from data_of join {store}.answers using (run)
        union select data, case_id from data_of join {store}.invocations i using (run)
            join {store}.selection on invocation = i.id""",
}
_CONVERSATION = "model, endpoint, repeat, json_remove(parameters, '$.tool_choice')"


def trace(db: sqlite3.Connection, store: str, rows: Iterable[tuple[Run, LeaderboardRow]]) -> None:
    """Fill the temporary tables behind `NEEDED`, and `uses` (run, key), from the database named `store`."""
    for table in ("needed_rows", "uses", *_TRACED):
        db.execute(f"drop table if exists temp.{table}")
    db.execute(
        "create temp table needed_rows (run text, data text, label text, model text, endpoint text, similar)"
    )
    db.executemany(
        "insert into temp.needed_rows values (?, ?, ?, ?, ?, ?)",
        [
            (
                run.id,
                run.identity["data"],
                row.label,
                row.model,
                run.settings_of(row).get("endpoint") or "",
                has_similar_examples(run, row),
            )
            for run, row in rows
        ],
    )
    db.execute("create temp table uses (key text, run text, primary key (key, run)) without rowid")
    db.execute(f"insert into temp.uses (run, key) {_USES.format(store=store)}")
    db.executemany(
        "insert or ignore into temp.uses select ?, run from temp.uses where key = ?", _joined_turns(db, store)
    )
    for table, query in _TRACED.items():
        db.execute(f"create temp table {table} as {query.format(store=store)}")


def has_similar_examples(run: Run, row: LeaderboardRow) -> bool:
    """Examples that are drawn have a seed beside their checksum."""
    examples = run.settings_of(row)["examples"]
    return bool(examples) and examples[1] is None


def blank_rejected_prompts(db: sqlite3.Connection) -> None:
    """Of a request that is there for its verdict alone, keep only its key and its model."""
    db.execute(f"update main.requests set messages = '[]', parameters = '{{}}' where not {_ASKED}")


def _joined_turns(db: sqlite3.Connection, store: str) -> list[tuple[str, str]]:
    """(key, other key), where any run that uses the other request uses this one, though no table says so.

    An unscored request needs the earlier turns of its conversation, which another run may have bought. And
    tool results that overflowed the window are part of the conversation that called for them.
    """
    loose = db.execute(
        f"select key, messages, key in (select key from {store}.rejections), {_CONVERSATION} "
        f"from {store}.requests where key not in (select value from {store}.answers, json_each(turns))"
    )
    later_turns = defaultdict(list)
    overflowed_results = {}
    for key, text, rejected, *conversation in loose.fetchall():
        hashes = json.loads(text)
        for length in range(1, len(hashes)):
            later_turns[*conversation, *hashes[:length]].append(key)
        if rejected and (results := _closing_tool_results(db, store, hashes)):
            overflowed_results[key] = len(hashes) - results - 1
    pairs = []
    for key, text, *conversation in db.execute(
        f"select key, messages, {_CONVERSATION} from {store}.requests"
    ):
        hashes = json.loads(text)
        for later in later_turns.get((*conversation, *hashes), ()):
            pairs.append((key, later))
            if overflowed_results.get(later) == len(hashes):
                pairs.append((later, key))
    return pairs


def _closing_tool_results(db: sqlite3.Connection, store: str, hashes: list[str]) -> int:
    """How many of a request's last messages are tool results."""
    query = f"select 1 from {store}.messages where hash = ? and json_extract(message, '$.role') = 'tool'"
    others = (count for count, each in enumerate(hashes[::-1]) if not db.execute(query, [each]).fetchone())
    return next(others, 0)
