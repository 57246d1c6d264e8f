"""Read the list that a strategy returns."""

import re
from collections.abc import Mapping

from runner.codes import normalise
from runner.parsing import Item, parse
from runner.strategy.failures import Misuse
from runner.tasks import Task
from runner.text import encodable

_MARKER = re.compile(r"^(?:[-*•]|\d{1,3}[.)])\s+")


def as_items(returned: object, task: Task) -> list[Item]:
    if isinstance(returned, set | frozenset):
        returned = sorted(returned, key=repr)
    if not isinstance(returned, list | tuple):
        raise Misuse(f"it returned {type(returned).__name__}, and not a text, a reply or a list of items")
    items = (_as_item(entry, task) for entry in returned)
    return list(dict.fromkeys(item for item in items if item.code or item.phrase))


def _as_item(entry: object, task: Task) -> Item:
    if isinstance(entry, str):
        return _read_line(_MARKER.sub("", _tidy(entry)), task)
    if isinstance(entry, Item):
        entry = (entry.code, entry.phrase)
    elif isinstance(entry, Mapping) and entry.keys() & {"code", "name", "phrase"}:
        entry = (entry.get("code"), entry.get("name") or entry.get("phrase"))
    if not (isinstance(entry, tuple) and len(entry) == 2 and all(isinstance(it, str | None) for it in entry)):
        raise Misuse('each item of a returned list is a text, or {"code": "...", "name": "..."}')
    written, phrase = (_tidy(text or "") for text in entry)
    code = normalise(task, written)
    return Item(code, phrase or (None if code else written or None))


def _read_line(line: str, task: Task) -> Item:
    """The strategy has chosen this line, so the parser only parts its code from its words."""
    if code := normalise(task, line):
        return Item(code, None)
    found = parse(f"- {line}", task).items
    return found[0] if len(found) == 1 and found[0].code else Item(None, line or None)


def _tidy(text: str) -> str:
    return " ".join(encodable(text).split())
