"""Read the commonest answer, a code and perhaps its title on every line, without building an outline."""

import re

from runner.codes import normalise
from runner.parsing.items import Item
from runner.parsing.phrases import core_phrase
from runner.parsing.stance import is_withdrawn, opens_as_talk
from runner.tasks import Task

_MAX_LINES = 1_000
# Only forms that have no look-alike, and titles with no mark or word that could begin something else.
_WORD = r"(?:[A-Za-z]++(?:['/-][A-Za-z]++)*+|\d[a-z]?|\([a-z]+\)|\[[A-Za-z/#]+\])"
_TITLE = rf"[A-Z][A-Za-z'-]*+(?:,? {_WORD}){{0,30}}+"
_CODES: dict[Task, str] = {
    "diagnoses": r"[A-Z]\d\d\.(?:\d{1,3}|[\dX]{3}[ADS]|A)|(?!T1|B12|D[125]|Q10|O15|P45|[SU]\d00)[A-Z]\d{2,5}",
    "procedures": r"(?:0[\dA-HJ-NP-Z]{5}|[3-6B][\dA-HJ-NP-Z]\d[\dA-HJ-NP-Z]{3})[ZX\d]",
    "labs": r"\d{3,6}-\d",
    "prescriptions": r"[ABCDGHJLMNPRSV]\d\d[A-Z]{2}(?:\d\d)?",
}
_LINES = {
    task: re.compile(rf"(?:- |\d{{1,3}}\. |)({code})(?:(?: - |: | [–—] | )({_TITLE}))? *", re.ASCII)
    for task, code in _CODES.items()
}


def read_plain(text: str, task: Task) -> list[Item] | None:
    """The items, repeats included, or None if any line needs the full reader."""
    items = []
    pattern = _LINES[task]
    lines = text.split("\n")
    if len(lines) > _MAX_LINES:
        return None
    for line in lines:
        if not line:
            continue
        found = pattern.fullmatch(line)
        if not found:
            return None
        title = found[2]
        if title and (is_withdrawn(title) or opens_as_talk(title)):
            return None
        items.append(Item(normalise(task, found[1]), title and core_phrase(title, task)))
    return items or None
