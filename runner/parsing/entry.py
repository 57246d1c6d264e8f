"""Read one line: its name as against its description, its codes, and whether it is withdrawn."""

import re
from functools import cache, lru_cache

from runner.parsing.items import Item
from runner.parsing.series import divide, members
from runner.parsing.wording import (
    any_of,
    has,
    is_general,
    is_sentence,
    is_typical,
    listed,
    opens_as_talk,
    opens_with,
    verb_at,
    words_of,
)
from runner.parsing.written import find_codes
from runner.phrases.clauses import is_withdrawn
from runner.tasks import Task

MAX_PHRASE_CHARS = 250

_SEPARATOR = re.compile(r"[(\[)\]]|:(?!\d)|(?<!\d):| (?:--?|–|->|=>|=) | ?[—→] ?|\t")
_FULL_STOP = re.compile(
    r"(?<=[^\s.]{2})(?<!\b(?:vs|St|Dr|Mr|Ms|sp|no|No))"
    r"(?<!\b(?:Vit|vit|spp|Mrs|[eE]\.g|i\.e))[.!] +(?=[A-Z])|(?<=\d)\. +(?=[A-Z])"
)
_EDGE = ' \t:;,|=→—–-/+&>"“”'
_LEFT_BY_CODES = re.compile(
    r"[(\[](?:[\0 ,;/+&–-]|and|or)*+(?:[)\]]|$)|(?<=[(\[])\0[ ,;:–-]*|[ ,;:–-]*\0(?=[)\]])"
)
_SWITCH = re.compile(r"(?:switch|change|transition|convert)\b.{0,80}? to |replace .{1,80}? with ", re.I)
_OLD_CODE = re.compile(r"^\d{3}\.\d\d? +(?:[-–:] )?(?=[A-Z])")


def sentences(text: str) -> list[str]:
    return _FULL_STOP.split(text)


def split_label(text: str, bold: int = 0) -> tuple[str, str, str]:
    """The text before the first colon or dash outside brackets, that mark, and the rest.

    An emphasised name also ends where a new sentence follows it.
    """
    if 0 < bold < len(text) and text[bold - 1] != ":" and re.match(r" [A-Z][a-z]* [a-z]+ [a-z]", text[bold:]):
        return text[:bold], ":", text[bold:].strip()
    depth = 0
    for found in _SEPARATOR.finditer(text):
        if found[0] in "([)]":
            depth = depth + 1 if found[0] in "([" else max(0, depth - 1)
        elif not depth and found.start():
            return text[: found.start()].strip(), found[0], text[found.end() :].strip()
    return text, "", ""


@lru_cache(maxsize=8192)
def read_entry(text: str, task: Task, *, bold: int = 0, announced: bool = False) -> tuple[Item, ...] | None:
    """The decisions of a line. Empty if they are withdrawn, and None if it names none.

    >>> read_entry("Gout (M10.9): the toe is hot", "diagnoses")
    (Item(code='M10.9', phrase='Gout'),)
    """
    first = sentences(text)[0]
    name, description = _name(first, task, bold)
    codes = find_codes(name, task)
    titled = bool(codes) and codes[0].start <= 1
    if opens_as_talk(name) and not titled:
        return None
    if not titled and (verb := verb_at(name)) is not None:
        if is_withdrawn(first, task):
            return ()
        if not (is_typical(name[:verb], task) or 0 < bold <= verb) or len(words_of(name[:verb])) > 8:
            return None
        name, description = name[:verb], name[verb:]
    if description and is_withdrawn(f"x: {description[:200]}", task):
        return ()
    items = read_series(name, task, announced=announced)
    if items and len(items) == 1 and not items[0].code:
        later = find_codes(text[len(name) :], task)
        if len(later) == 1 and not is_withdrawn(
            text[len(name) : len(name) + later[0].end].lstrip(_EDGE), task
        ):
            return (Item(later[0].code, items[0].phrase),)
    return items


def _name(text: str, task: Task, bold: int) -> tuple[str, str]:
    """The name with the details that follow it, and the description that layout marks off from it."""
    name, mark, rest = split_label(text, bold)
    for _ in range(6):
        if not rest:
            break
        part, next_mark, after = split_label(rest)
        uncoded = _without_codes(part, task)[1]
        limit = 0 if 0 < bold <= len(name) + 1 else 3 if mark == ":" else 5
        if words_of(_without_codes(name, task)[1]) and uncoded and not _is_detail(uncoded, task, limit):
            break
        name, mark, rest = name + (": " if mark == ":" else " - ") + part, next_mark, after
    return name, rest


def _is_detail(text: str, task: Task, limit: int) -> bool:
    """Whether what follows a name is part of the decision: a dose, a side, or a few plain words."""
    if is_sentence(text) or opens_with("explains", text):
        return False
    if task == "prescriptions" and (
        text[0].isdigit() or opens_with("detail", text, task) or has("dose", text)
    ):
        return True
    words = words_of(text)
    return len(words) <= limit or set(words) <= listed("qualifier", task) | listed("detail", task) | listed(
        "specimen"
    )


def read_series(text: str, task: Task, *, announced: bool) -> tuple[Item, ...] | None:
    """As `read_entry`, for text that holds no description."""
    text = text.strip(_EDGE).removesuffix(".")
    if text[:1] + text[-1:] == "[]" and "[" not in text[1:]:
        text = text[1:-1]
    dropping = is_withdrawn(_without_codes(text, task)[1], task)
    if not dropping and (inner := members(_without_verb(text, task) or text, task)):
        text, announced = inner, True
    items: list[Item] = []
    withdrew = False
    for part in divide(text, task, announced=announced):
        codes, phrase = _without_codes(part, task)
        ordered = _without_verb(phrase, task)
        if is_withdrawn(phrase, task) or (dropping and ordered == phrase):
            withdrew, dropping = True, dropping or _opens_with_negation(phrase, task)
            continue
        dropping = False
        phrase = " ".join((ordered or "").split()).strip(_EDGE)[:MAX_PHRASE_CHARS].strip()
        if not any(map(str.isalpha, phrase)) or (not codes and _names_nothing(phrase, task)):
            phrase = ""
        if codes or phrase:
            items.append(Item(codes[0] if codes else None, phrase or None))
            items += (Item(code, None) for code in codes[1:])
    return tuple(items) if items or withdrew else None


def _opens_with_negation(phrase: str, task: Task) -> bool:
    return is_withdrawn(" ".join(phrase.split()[:2]), task)


def _without_codes(text: str, task: Task) -> tuple[list[str], str]:
    found = find_codes(text, task)
    if not found:
        return [], _OLD_CODE.sub("", text).strip(_EDGE) if task == "diagnoses" else text.strip(_EDGE)
    kept, end = [], 0
    for code in found:
        kept.append(text[end : code.start])
        end = code.end
    rest = _LEFT_BY_CODES.sub("", "\0".join([*kept, text[end:]]))
    pieces = [piece.strip(_EDGE + ".") for piece in rest.split("\0")]
    phrase = " - ".join(piece for piece in pieces if piece not in ("", "and", "or"))
    phrase = " ".join(phrase.split()).replace(" ,", ",").replace(" :", ":")
    if phrase[:1] + phrase[-1:] == "()" and "(" not in phrase[1:]:
        phrase = phrase[1:-1]
    # A code that the words set aside is not the line's: "I11.0 (instead of I10)".
    codes = [
        x.code
        for at, x in enumerate(found)
        if not (at and is_withdrawn(f"{kept[at].rpartition('(')[2]} x", task))
    ]
    return codes, phrase


@cache
def _verbs(task: Task) -> re.Pattern[str]:
    order, other = any_of("order", task), any_of("advice", task)
    return re.compile(
        rf"(?:(?:{order} )+|(?P<advice>{other}) )(?:(?:an?|the|her|his|their|for|with|on) )*(?![(\[:–—-])",
        re.I,
    )


def _without_verb(phrase: str, task: Task) -> str | None:
    """The phrase without "Start" or "Check". None if it is advice that orders nothing: "Monitor closely"."""
    if task == "prescriptions" and (switch := _SWITCH.match(phrase)):
        return phrase[switch.end() :]
    if not (verb := _verbs(task).match(phrase)):
        return phrase
    rest = phrase[verb.end() :]
    if verb["advice"] and not (
        task == "labs" and (is_typical(rest, task) or has("class", rest) or has("noun", rest, task))
    ):
        return None
    return rest


def _names_nothing(phrase: str, task: Task) -> bool:
    words = words_of(phrase)
    looping = len(words) > 5 and len(set(words)) * 3 <= len(words)
    vague = is_general(" ".join(word for word in words if word not in listed("vague")))
    vague = vague and (len(words) == 1 or listed("system").isdisjoint(words) or is_general(phrase))
    return looping or (vague and not is_typical(phrase, task)) or " ".join(words) in listed("blank")
