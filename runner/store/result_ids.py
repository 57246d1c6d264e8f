"""Give an invocation's result an id, and keep what that id stands for.

The id is the run's, then a checksum of the cases, the scorers and every answer with its counts. People cite
it, so the checksum never changes. A result shares its answers with its run. It records which cases had no
answer, and is given a copy of an answer, with its own id for a scorer, before that is replaced or dropped.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from runner.digest import canonical
from runner.store.records import LeaderboardRow

Query = Callable[[str, Sequence[Any]], Iterable[Any]]
UnansweredCases = Mapping[str, Sequence[Collection[int]]]
"""By task, positions in the selection for each of the task's rows, in the order of their labels."""

_SCORE = "outcome, reprompts, truncated, cut_off, counts, first_counts, turns"
_REST = "items, text, uncorrected_counts"
_COPIED = f"label, task, case_id, repeat, {_SCORE}, {_REST}"
_CASE = "run = ? and scorer = ? and label = ? and task = ? and case_id = ?"
_SELECTED = "s.invocation = ? and s.task = ? and s.position % ? = ?"
_IN_RESULT = "result is not null and json_extract(scorers, '$.' || task || '.id') = scorer"


@dataclass(frozen=True)
class Fingerprint:
    result: str
    scored: int
    """Cases with all their repeats, summed over rows and tasks."""
    unanswered: UnansweredCases


def fingerprint(query: Query, invocation: str, shard: Sequence[int], *, kept: bool = False) -> Fingerprint:
    """Of the answers that an invocation covers now or, if `kept`, of those kept for its result."""
    [(run, result, *texts)] = query(
        "select run, result, definition, scorers, sizes, unanswered "
        "from invocations i join runs on runs.id = run where i.id = ?",
        [invocation],
    )
    definition, scorers, sizes, skipped = map(json.loads, texts)
    repeats = definition["identity"].get("repeats", 1)
    checksum, scored = hashlib.sha256(canonical([sizes, list(shard)]).encode()), 0
    unanswered: dict[str, list[list[int]]] = {task: [] for task in scorers}
    for task, scorer in sorted(scorers.items()):
        where = [invocation, task, shard[1], shard[0]]
        cases = query(f"select case_id from selection s where {_SELECTED} order by position", where)
        checksum.update(canonical([task, scorer["id"], [case_id for (case_id,) in cases]]).encode())
        rows = []
        labels = sorted(_label(row) for row in definition["rows"] if task in row["tasks"])
        for place, label in enumerate(labels):
            answers = _answers(query, [run, scorer["id"], result if kept else None, label, *where])
            row, whole, gaps = _row_checksum(answers, repeats, set(skipped[task][place] if kept else ()))
            rows.append(row)
            scored += whole
            unanswered[task].append(gaps)
        # Without the labels, which a copy for someone else may have lost a secret from.
        checksum.update(canonical(sorted(rows)).encode())
    return Fingerprint(f"{run}-{checksum.hexdigest()[:6]}", scored, unanswered)


def _answers(query: Query, parameters: Sequence[object]) -> Iterator[tuple[int, dict[int, Any]]]:
    """Each selected position in order, with a row's scores by repeat. A result's copy of one stands."""
    found = query(
        f"select position, a.scorer = ?3, repeat, {_SCORE}, text from selection s left join answers a "
        "on a.run = ?1 and a.scorer in (?2, ?3) and a.label = ?4 and a.task = s.task "
        f"and a.case_id = s.case_id where {_SELECTED} order by position",
        parameters,
    )
    for position, own in groupby(found, itemgetter(0)):
        copies_last = sorted(own, key=lambda answer: bool(answer[1]))
        yield position, {repeat: score for _, _, repeat, *score in copies_last if repeat is not None}


def _row_checksum(
    answers: Iterable[tuple[int, dict[int, Any]]], repeats: int, skipped: Collection[int]
) -> tuple[str, int, list[int]]:
    """The `digest` of the whole cases' scores by position, taken one at a time; their number; the gaps."""
    checksum, whole, gaps = hashlib.sha256(b"{"), 0, []
    for position, own in answers:
        if len(own) < repeats or position in skipped:
            gaps.append(position)
        else:
            checksum.update(f'{"," if whole else ""}"{position}":{canonical(own)}'.encode())
            whole += 1
    checksum.update(b"}")
    return checksum.hexdigest(), whole, gaps


def record_result(db: sqlite3.Connection, invocation: str) -> Fingerprint:
    """Name what an invocation covers now. A shard's result is that shard's part."""
    [(settings,)] = db.execute("select settings from invocations where id = ?", [invocation])
    found = fingerprint(db.execute, invocation, json.loads(settings).get("shard") or (0, 1))
    db.execute(
        "update invocations set result = ?, scored = ?, unanswered = ? where id = ?",
        [found.result, found.scored, canonical(found.unanswered), invocation],
    )
    return found


def keep_if_replaced(db: sqlite3.Connection, answer: Sequence[object]) -> None:
    """Before `answer`, a row of the table, is saved."""
    stored = db.execute(f"select {_SCORE}, {_REST} from answers where {_CASE} and repeat = ?", answer[:6])
    if stored.fetchone() not in (None, tuple(answer[6:])):
        _keep(db, answer[:5])


def drop_answers(db: sqlite3.Connection, run: str, condition: str, parameters: Sequence[object]) -> None:
    """Delete those of a run's answers that meet an SQL condition, and leave its results as they are."""
    copies = "select result from invocations where run = answers.run and result is not null"
    chosen = f"from answers where run = ? and {condition} and scorer not in ({copies})"
    for case in db.execute(
        f"select run, scorer, label, task, case_id {chosen}", [run, *parameters]
    ).fetchall():
        _keep(db, case)
    db.execute(f"delete {chosen}", [run, *parameters])


def _keep(db: sqlite3.Connection, case: Sequence[object]) -> None:
    """Copy all the repeats of a row's case for each result that has no copy yet."""
    db.execute(
        f"insert or ignore into answers select run, result, {_COPIED} "
        f"from answers join invocations using (run) where {_CASE} and {_IN_RESULT}",
        case,
    )


def keep_theirs(db: sqlite3.Connection) -> None:
    """Before the attached store `other` is merged: where ours will stand, its results keep what they had."""
    db.execute("insert or ignore into main.former_gold select * from other.former_gold")
    db.execute(
        "insert or ignore into main.answers select * from other.answers "
        "where (run, scorer) in (select run, result from other.invocations)"
    )
    db.execute(
        f"""insert or ignore into main.answers
        select run, result, {_COPIED} from (
            select distinct run, scorer, label, task, case_id
            from other.answers t join main.answers o using (run, scorer, label, task, case_id, repeat)
            where (t.counts, t.first_counts, t.turns, t.outcome, t.reprompts, t.truncated, t.cut_off, t.text)
                != (o.counts, o.first_counts, o.turns, o.outcome, o.reprompts, o.truncated, o.cut_off, o.text)
        ) join other.answers using (run, scorer, label, task, case_id) join other.invocations using (run)
        where {_IN_RESULT}"""
    )
    db.execute(
        """insert or ignore into main.former_gold
        select i.run, i.result, t.id, t.gold from other.cases t join main.cases o using (data, id)
        join other.runs on json_extract(definition, '$.identity.data') = t.data
        join other.invocations i on i.run = runs.id where t.gold != o.gold and i.result is not null"""
    )


def _label(row: Mapping[str, Any]) -> str:
    return LeaderboardRow(row["model"], row["variant"], ()).label
