"""Answers that a strategy gives as items, or as a vote. Their text is JSON, which reads back exactly."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from runner.parsing import Item
from runner.scoring.answers import Answer

_ITEMS, _VOTE = "returned_items", "vote_among"


def listed(items: Sequence[Item]) -> Answer:
    text = json.dumps({_ITEMS: _as_json(items)}, ensure_ascii=False)
    return Answer("list" if items else "none", tuple(items), text)


def voted(samples: Sequence[Sequence[Item]]) -> Answer:
    """The votes are counted by the scorer, so another matcher counts them afresh."""
    text = json.dumps({_VOTE: [_as_json(items) for items in samples]}, ensure_ascii=False)
    items = tuple(chain(*samples))
    return Answer("list" if items else "none", items, text, samples=samples)


def read_listed(text: str) -> Answer | None:
    """The answer that `listed` or `voted` gave this text, if either did.

    >>> answer = voted([[Item("I10", None)], [], [Item(None, "Gout")]])
    >>> read_listed(answer.text) == answer, read_listed("I10")
    (True, None)
    """
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if text.startswith(f'{{"{_ITEMS}": '):
            return listed(_as_items(json.loads(text)[_ITEMS]))
        if text.startswith(f'{{"{_VOTE}": '):
            return voted([_as_items(sample) for sample in json.loads(text)[_VOTE]])
    return None


def _as_json(items: Sequence[Item]) -> list[dict[str, str]]:
    return [{"code": item.code or "", "name": item.phrase or ""} for item in items]


def _as_items(entries: list[dict[str, object]]) -> list[Item]:
    return [Item(str(entry["code"]) or None, str(entry["name"]) or None) for entry in entries]
