"""Work out the decisions of a store of format 1, which kept none, from the shape of its conversations.

The parser that made them is gone, so nothing here reads a reply. Like a migration, it must never change.
"""

import json
import sqlite3
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_WORKFLOW_STEPS = ("labs", "procedures", "prescriptions", "diagnoses")
_SHIPPED_REPROMPTS = ("I could not find a list in that answer.", "Reply with the ")
_ANSWERS = """
select distinct run, json_extract(definition, '$.identity.reprompts'), instr(label, ' [workflow') > 0,
    task, reprompts, turns
from answers join runs on runs.id = run where turns != '[]'
"""


class _StoredTurn(NamedTuple):
    key: str
    messages: list[str]
    """Their hashes."""
    cut_off: bool


def derive_decisions(db: sqlite3.Connection) -> Iterator[tuple[str, str, str, bool]]:
    """(request key, kind, run, whether the follow-up was taken) for the replies behind each stored answer."""
    reader = _Conversations(db)
    for run, most_reprompts, workflow, task, reprompts, keys in db.execute(_ANSWERS):
        turns = reader.turns(keys)
        for before, turn, after in zip([None, *turns], turns, [*turns[1:], None], strict=False):
            if turn.cut_off and not (before and before.messages == turn.messages):
                yield turn.key, "raise cap", run, after is not None and after.messages == turn.messages
        *overflowed, last = _attempts(turns)
        attempts = [(reader.with_overflow(attempt), None) for attempt in overflowed]
        for attempt, steps in [*attempts, (last, _WORKFLOW_STEPS.index(task))]:
            if workflow:
                reprompted = reader.workflow_reprompts(attempt, steps, reprompts)
            else:
                reprompted = [reader.is_follow_up(*pair) for pair in pairwise(attempt)]
            in_a_row = 0
            for turn, taken in zip(attempt, [*reprompted, False], strict=True):
                if in_a_row < most_reprompts:  # With no reprompt left, nothing was decided.
                    yield turn.key, "reprompt", run, taken
                in_a_row = in_a_row + 1 if taken else 0


def _attempts(turns: list[_StoredTurn]) -> list[list[_StoredTurn]]:
    """A conversation starts again after each overflow. A try with a raised cap replaces the one before."""
    attempts: list[list[_StoredTurn]] = []
    for turn in turns:
        before = attempts[-1][-1].messages if attempts else None
        if before == turn.messages:
            attempts[-1][-1] = turn
        elif before and turn.messages[: len(before)] == before:
            attempts[-1].append(turn)
        else:
            attempts.append([turn])
    return attempts


class _Conversations:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._overflows = {
            (*asked, *json.loads(messages)[:-2]): key
            for key, messages, *asked in db.execute(
                "select key, messages, model, endpoint, repeat from rejections join requests using (key) "
                "where failure = 'overflow'"
            )
        }
        self._known_reprompts = {
            turn.messages[-1]
            for *_, reprompts, keys in db.execute(f"{_ANSWERS} and reprompts > 0")
            for turn in _attempts(self.turns(keys))[-1][-reprompts:]
        }

    def turns(self, keys: str) -> list[_StoredTurn]:
        return [self._turn(key) for key in json.loads(keys)]

    def with_overflow(self, attempt: list[_StoredTurn]) -> list[_StoredTurn]:
        """An attempt with the follow-up that ended it, which an answer does not list."""
        last = attempt[-1]
        query = "select model, endpoint, repeat from requests where key = ?"
        key = self._overflows.get((*(self._db.execute(query, [last.key]).fetchone() or ()), *last.messages))
        return [*attempt, self._turn(key)] if key else attempt

    def is_follow_up(self, turn: _StoredTurn, following: _StoredTurn) -> bool:
        """Whether a reply was answered by one message of the user's, and not by tool results."""
        added = following.messages[len(turn.messages) :]
        return len(added) == 2 and self._message(added[1])["role"] == "user"

    def workflow_reprompts(self, attempt: list[_StoredTurn], steps: int | None, reprompts: int) -> list[bool]:
        """For each turn after the first, whether it is a reprompt and not the next step.

        A whole conversation has `steps` such steps, and ends in `reprompts` reprompts. Before that, a
        reprompt is known by its text, or failing that by being shorter than the steps' instructions.
        """
        hashes = [turn.messages[-1] for turn in attempt[1:]]
        texts = [self._message(each)["content"] for each in hashes]
        known = [
            each in self._known_reprompts or text.startswith(_SHIPPED_REPROMPTS)
            for each, text in zip(hashes, texts, strict=True)
        ]
        if steps is None:
            return known
        own_step = len(hashes) - reprompts - 1
        likeliest = sorted(range(own_step), key=lambda place: (known[place], -len(texts[place])))
        return [place not in (*likeliest[: steps - 1], own_step) for place in range(len(hashes))]

    def _turn(self, key: str) -> _StoredTurn:
        query = "select messages, finish from requests left join replies using (key) where key = ?"
        messages, finish = self._db.execute(query, [key]).fetchone() or ("[]", None)
        return _StoredTurn(key, json.loads(messages), finish == "length")

    def _message(self, message_hash: str) -> dict[str, str]:
        (text,) = self._db.execute("select message from messages where hash = ?", [message_hash]).fetchone()
        return dict(json.loads(text))
