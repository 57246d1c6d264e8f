"""From a reply's text to its outcome and items."""

import re
from functools import lru_cache

from runner.parsing.cleaning import cleaned, final_part, split_reasoning
from runner.parsing.items import Item, Node, Parsed
from runner.parsing.outline import outline
from runner.parsing.statements import are_typical, declines, read_prose, revises
from runner.parsing.structured import read_json
from runner.parsing.walk import OutlineWalk
from runner.parsing.wording import is_typical, role_of
from runner.parsing.written import find_codes
from runner.tasks import Task

VERSION = "5"
"""Changes whenever some answer could be read differently."""
MAX_CHARS = 50_000
"""How much of an answer is read, once its reasoning is set aside."""
MAX_ITEMS = 200

_PLAIN_LINE = re.compile(r"(- |\d{1,3}\. |)([A-Z\d][\w ,.()\[\]/'%–—:-]{0,200})", re.ASCII)
_LIST_LINE = re.compile(r" *(?:[-*•]|\d{1,3}[.)]) \S|[A-Z\d]\w[\w.-]*\d")


def parse(text: str, task: Task, *, cut_off: bool = False) -> Parsed:
    """Read a reply. Pure, linear in the length of `text`, and never raises.

    `cut_off` says that the reply hit its output cap, which makes a short last item more suspect.

    >>> parse("1. **Sepsis** (A41.9)\\n2. Pneumonia - ruled out", "diagnoses")
    Parsed(outcome='list', items=(Item(code='A41.9', phrase='Sepsis'),))
    """
    answer, unclosed = split_reasoning(text)
    answer = answer.lstrip() or _answer_within(unclosed[-MAX_CHARS:], cut_off=cut_off)
    if len(answer) > MAX_CHARS:
        answer, cut_off = answer[:MAX_CHARS], True
    if items := read_flat(answer, task):
        return _as_list(items, answer, task, cut_off=cut_off)
    return read_in_full(answer, task, cut_off=cut_off)


def read_flat(answer: str, task: Task) -> list[Item] | None:
    """The items of a flat list, a line at a time, so that a line seen before costs nothing."""
    lines = list(filter(None, answer.split("\n")))
    plain = list(filter(None, map(_PLAIN_LINE.fullmatch, lines)))
    if not 1 < len(plain) == len(lines) or len({line[1][-2:] for line in plain}) > 1:
        return None
    items = []
    for line in plain:
        if not (item := only_item(line[2], task)):
            return None
        items.append(item)
    if any(not x.phrase for x in items) and any(not x.code for x in items):
        return None  # A code may belong to the line above it.
    return items


@lru_cache(maxsize=1 << 14)
def only_item(text: str, task: Task) -> Item | None:
    """The decision of a line that reads the same wherever it stands."""
    codes = find_codes(text, task)
    leads = bool(codes) and text.startswith(codes[0].code[:3])
    if leads and codes[0].end == len(text):
        return Item(codes[0].code, None)
    if not leads and (":" in text or text[0].isdigit() or "." in text[:4] or text.endswith(".")):
        return None
    if text.endswith(":") or (
        not codes and (role_of(text, task) not in ("other", "class") or declines(text))
    ):
        return None
    entries = OutlineWalk(task).walk([Node(text)]).entries
    return entries[0][0] if len(entries) == 1 else None


def read_in_full(answer: str, task: Task, *, cut_off: bool = False) -> Parsed:
    """Read an answer of any shape that has no reasoning tags."""
    answer = cleaned(answer)
    if final := final_part(answer):
        parsed = _read(final, task, cut_off=cut_off)
        if parsed.outcome in ("list", "none"):
            return parsed
    return _read(answer, task, cut_off=cut_off)


def _read(answer: str, task: Task, *, cut_off: bool) -> Parsed:
    found = OutlineWalk(task)
    nodes, around = read_json(answer, task) or ([], answer)
    if not found.walk(nodes).entries:
        found.walk(outline(around, task), alone=True)
    items = found.items
    if items and any(map(revises, answer.strip().split("\n")[1:][-3:])):
        return Parsed("unreadable")
    if (found.said_none or declines(answer[:300])) and not are_typical(items, task, 0.25):
        items = []  # What follows "none needed" or a refusal is mostly reasons and advice.
    if not items:
        items = [] if found.said_none else OutlineWalk(task).walk(found.secondary, alone=True).items
        if not items or not are_typical(items, task, 0.5):
            items = read_prose(found.prose, task)
    elif found.unread > len(items):
        return Parsed("unreadable")
    if items:
        return _as_list(items, answer, task, cut_off=cut_off)
    if found.said_none and not declines(answer.partition(". ")[0]):
        return Parsed("none")
    if declines(answer):
        return Parsed("refusal")
    only_withdrew = found.withdrew and not cut_off and not any(is_typical(x, task) for x in found.prose)
    return Parsed("none" if only_withdrew else "unreadable")


def _answer_within(reasoning: str, *, cut_off: bool) -> str:
    """The answer inside a think tag that was never closed: a marked one, or a list that ends the text."""
    if final := final_part(reasoning):
        return final
    block = reasoning.rstrip().rpartition("\n\n")[2].split("\n")
    is_list = len(block) > 1 and all(map(_LIST_LINE.match, block))
    return "\n".join(block) if not cut_off and (is_list or block[0].startswith(("{", "```"))) else ""


def _paired(items: list[Item]) -> list[Item]:
    """Join codes and titles that take turns, each on a line of its own."""
    for codes, titles in ((items[::2], items[1::2]), (items[1::2], items[::2])):
        if (
            len(codes) == len(titles) > 1
            and not any(x.phrase for x in codes)
            and not any(x.code for x in titles)
        ):
            return [Item(code.code, title.phrase) for code, title in zip(codes, titles, strict=True)]
    return items


def _as_list(items: list[Item], answer: str, task: Task, *, cut_off: bool) -> Parsed:
    if len(items) > 1 and _ends_in_fragment(items, answer, task, cut_off=cut_off):
        items = items[:-1]
    return Parsed("list", _distinct(_paired(items)))


def _ends_in_fragment(items: list[Item], answer: str, task: Task, *, cut_off: bool) -> bool:
    """Whether the text ends inside its last item, too early to tell what that is."""
    *earlier, last = items
    written = last.phrase or last.code or ""
    if (last.code and last.phrase) or not answer.rstrip(" .").upper().endswith(written.upper()):
        return False
    looping = len(set(earlier[-6:])) < len(earlier[-6:])
    if looping and any((text or "").startswith(written) for x in earlier for text in (x.code, x.phrase)):
        return True
    if answer[: -len(written)].endswith(('"', "**")) and (" " not in written or cut_off):
        return True
    if last.code:
        full = {"diagnoses": 4, "labs": 0}.get(task, min(len(x.code or "") for x in earlier))
        titled = task != "diagnoses" or all(x.phrase for x in earlier)
        return len(written) < full and titled and (cut_off or answer.endswith("."))
    longest = 4 if len(earlier) > 2 and all(item.code for item in earlier) else 2
    stub = len(written) <= longest and not any(map(str.isupper, written[1:]))
    return (cut_off or stub) and " " not in written and not is_typical(written, task)


def _distinct(items: list[Item]) -> tuple[Item, ...]:
    """Each decision once, where it first appears, with the code or the words that a repeat adds."""
    kept: list[Item] = []
    by_code: dict[str | None, int] = {}
    by_phrase: dict[str | None, int] = {}
    for item in items:
        phrase = item.phrase and item.phrase.lower()
        at = by_code.get(item.code) if item.code else None
        if at is None and phrase and phrase in by_phrase and not (item.code and kept[by_phrase[phrase]].code):
            at = by_phrase[phrase]
        if at is not None:
            kept[at] = Item(kept[at].code or item.code, kept[at].phrase or item.phrase)
        elif (at := len(kept)) < MAX_ITEMS:
            kept.append(item)
        else:
            break
        by_code[item.code] = at
        by_phrase.setdefault(phrase, at)
    return tuple(kept)
