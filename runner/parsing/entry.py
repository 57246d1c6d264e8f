"""Read one line: its name as against its description, its codes, and whether it is withdrawn."""

import re
from functools import cache, lru_cache

from runner.parsing.items import Item
from runner.parsing.series import divide, members
from runner.parsing.wording import (
    any_of,
    are_general,
    has,
    is_general,
    is_sentence,
    is_typical,
    listed,
    opens_as_talk,
    opens_with,
    qualifies,
    verb_at,
    without_brackets,
    words_of,
)
from runner.parsing.written import find_codes
from runner.phrases.clauses import is_withdrawn
from runner.tasks import Task

MAX_PHRASE_CHARS = 250

_SEPARATOR = re.compile(r"[(\[)\]]|:(?!\d)|(?<!\d):| (?:--?|–|->|=>|=) | ?[—→] ?|\t")
_FULL_STOP = re.compile(r"[.!](?:(?<=[^\s.]{2}.)|(?<=\d.)) +(?=[A-Z])(?=.{0,80}?(?: [a-z]|[:.]))")
_EDGE = ' \t:;,|=→—–-/&>"“”'
_LEFT_BY_CODES = re.compile(
    r"[(\[](?:[\0 ,;/+&–-]|and|or)*+(?:[)\]]|$)|(?<=[(\[])\0[ ,;:–-]*|[ ,;:–-]*\0(?=[)\]])"
)
_SWITCH = re.compile(r"(?:switch|change|transition|convert)\b.{0,80}? to |replace .{1,80}? with ", re.I)
_DETAIL_WORDS = {(True, True): 0, (True, False): 3, (False, True): 3, (False, False): 5}
"""The most words after a name that may still be part of it, by (a diagnosis, after a colon)."""
_OLD_CODE = re.compile(r"^\d{3}\.\d\d? +(?:[-–:] )?(?=[A-Z])")


def sentences(text: str) -> list[str]:
    """`text` cut at each full stop that is outside brackets and ends no abbreviation.

    >>> sentences("Gout. It hurts"), sentences("Ferrous Gluc. Elixir PO")
    (['Gout', 'It hurts'], ['Ferrous Gluc. Elixir PO'])
    """
    found, start, depth, seen = [], 0, 0, 0
    for stop in _FULL_STOP.finditer(text):
        at = stop.start()
        depth, seen = max(0, depth + text.count("(", seen, at) - text.count(")", seen, at)), at
        if not depth and text[max(0, at - 8) : at].rpartition(" ")[2].lower() not in listed("abbreviation"):
            found.append(text[start:at])
            start = stop.end()
    return [*found, text[start:]]


@lru_cache(maxsize=1024)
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
def read_entry(
    text: str, task: Task, *, bold: int = 0, announced: bool = False, listed_over: bool = False
) -> tuple[Item, ...] | None:
    """The decisions of a line. Empty if they are withdrawn, and None if it names none.

    `listed_over` says that remarks stand under the line, so that even a broad name is meant as a decision.

    >>> read_entry("Gout (M10.9): the toe is hot", "diagnoses")
    (Item(code='M10.9', phrase='Gout'),)
    """
    first = sentences(text)[0]
    name, detail, description = _parts(first, task, bold)
    codes = find_codes(name, task)
    if not (codes and codes[0].start <= 1) and is_sentence(name):
        verb = verb_at(name)
        if opens_as_talk(name) or verb is None or len(words_of(name[:verb])) > 8:
            return None
        if is_withdrawn(first, task) or is_withdrawn(name[verb:].partition(" ")[2], task):
            return ()
        if not (is_typical(name[:verb], task) or 0 < bold <= verb):
            return None
        first, name, detail = name[:verb], name[:verb], ""
    if withdraws(first[len(name) :].lstrip(_EDGE), task):
        return ()
    items = read_series(name, task, announced=announced)
    if items is None and (description or listed_over) and has("system", name) and len(words_of(name)) > 1:
        items = (Item(None, " ".join(name.split())[:MAX_PHRASE_CHARS]),)
    if detail and (items is None or len(items) == 1 or not any(item.phrase for item in items)):
        whole = not (codes and find_codes(detail, task)) and len(find_codes(detail, task)) < 2
        items = read_series(name + detail, task, announced=announced, whole=whole)
    if items and len(items) == 1 and not items[0].code:
        later = find_codes(text, task)
        if len(later) == 1 and not is_withdrawn(text[len(name) : later[0].end].lstrip(_EDGE), task):
            return (Item(later[0].code, items[0].phrase),)
    return items


def withdraws(remark: str, task: Task) -> bool:
    """Whether a remark on a decision holds it, stops it or rules it out."""
    return bool(remark) and (remark.lower() in listed("no") or is_withdrawn(f"x: {remark[:200]}", task))


def _parts(text: str, task: Task, bold: int) -> tuple[str, str, str]:
    """The name, the details that follow it with their marks, and the description that layout sets apart."""
    name, mark, rest = split_label(text, bold)
    detail = ""
    for _ in range(6):
        part, next_mark, after = split_label(rest)
        if not part:
            break
        words, named = _without_codes(part, task)[1], words_of(_without_codes(name + detail, task)[1])
        limit = 0 if 0 < bold <= len(name) + 1 else _DETAIL_WORDS[task == "diagnoses", mark == ":"]
        named = () if " ".join(named) in listed("incomplete") else named
        if named and words and not _is_detail(words, task, limit):
            break
        detail, mark, rest = detail + (": " if mark == ":" else " - ") + part, next_mark, after
    return name, detail, rest


def _is_detail(text: str, task: Task, limit: int) -> bool:
    """Whether what follows a name is part of the decision: a dose, a side, or up to `limit` plain words."""
    if is_sentence(text) or opens_with("explains", text):
        return False
    if task == "prescriptions" and (
        text[0].isdigit() or opens_with("detail", text, task) or has("dose", text)
    ):
        return True
    size = len(words_of(text))
    return size <= limit or qualifies(text, task) or (size < 5 and opens_with("specifies", text))


def read_series(text: str, task: Task, *, announced: bool, whole: bool = False) -> tuple[Item, ...] | None:
    """As `read_entry`, for text that holds no description. `whole` says that it is one decision."""
    text = text.strip(_EDGE).removesuffix(".")
    if text[:1] + text[-1:] == "[]" and "[" not in text[1:]:
        text = text[1:-1]
    dropping = is_withdrawn(_without_codes(text, task)[1], task)
    if not (dropping or whole) and (inner := members(_without_verb(text, task) or text, task)):
        text, announced = inner, True
    items: list[Item] = []
    withdrew = False
    for part in [text] if whole else divide(text, task, announced=announced):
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
    pieces = [piece.strip(_EDGE + ".+") for piece in rest.split("\0")]
    phrase = " - ".join(piece for piece in pieces if piece not in ("", "and", "or"))
    phrase = " ".join(phrase.split()).replace(" ,", ",").replace(" :", ":")
    if phrase[:1] + phrase[-1:] == "()" and "(" not in phrase[1:]:
        phrase = phrase[1:-1]
    # A code that the words set aside is not the line's: "I11.0 (instead of I10)".
    codes = [
        x.code
        for at, x in enumerate(found)
        if not (at and is_withdrawn(" ".join([*words_of(kept[at])[-2:], "x"]), task))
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
    tests = task == "labs" and (has("class", rest) or has("noun", rest, task))
    orders = tests or (task in ("labs", "procedures") and is_typical(rest, task))
    return rest if orders or not verb["advice"] else None


def _names_nothing(phrase: str, task: Task) -> bool:
    words = words_of(without_brackets(phrase)) or words_of(phrase)
    if task == "prescriptions" and words[0].isdigit() and qualifies(phrase, task):
        return True
    looping = len(words) > 5 and len(set(words)) * 3 <= len(words)
    vague = are_general(set(words) - listed("vague"))
    vague = vague and (len(words) == 1 or listed("system").isdisjoint(words) or is_general(phrase))
    return looping or (vague and not is_typical(phrase, task)) or " ".join(words) in listed("blank")
