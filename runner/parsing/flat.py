"""Read a flat list of short names a line at a time, so that a line seen before costs nothing."""

import re
from functools import lru_cache

from runner.parsing.items import Item
from runner.parsing.labels import role_of
from runner.parsing.lines import read_line
from runner.parsing.revisions import revises
from runner.parsing.stance import declines, is_sentence, says_none
from runner.tasks import Task

_MAX_LINES = 1_000
# Too short to have been wrapped, and with no mark that could be markup, a label or the end of a sentence.
_WORD = r"[A-Za-z\d]++(?:(?:['/-]|(?<=\d)\.(?=\d))[A-Za-z\d]++)*+"
_LINE = re.compile(
    rf"(- |\d{{1,3}}\. |)(?=.{{2,52}}$)((?=[A-Z]){_WORD}(?:,? {_WORD}| \({_WORD}(?: {_WORD})*+\))*+) *",
    re.ASCII,
)
_OPEN_END = re.compile(r"\b(?:and|or|of|with|without|to|the|an?|for|in|on|by|due|from)$")


def read_flat(text: str, task: Task) -> list[Item] | None:
    """The items, repeats included, or None if some line may bear on another."""
    lines = [line for line in text.split("\n", _MAX_LINES) if line]
    items, markers = [], set()
    for line in lines:
        found = _LINE.fullmatch(line)
        if not found or not (item := only_item(found[2], task)):
            return None
        items.append(item)
        markers.add(found[1][-2:])
    return items if len(items) > 1 and len(markers) == 1 else None


@lru_cache(maxsize=8192)
def only_item(name: str, task: Task) -> Item | None:
    """The one decision in a line that reads the same wherever it stands, else None."""
    if name.count(",") > 1 or _OPEN_END.search(name) or role_of(name, task) not in ("other", "class"):
        return None
    if is_sentence(name) or says_none(name) or declines(name) or revises(name):
        return None
    items = read_line(name, task)
    return items[0] if len(items) == 1 and items[0].phrase else None
