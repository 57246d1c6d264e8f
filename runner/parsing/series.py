"""Divide a line that lists several decisions, where that is safe."""

import re
from functools import cache

from runner.parsing.wording import (
    any_of,
    has,
    is_general,
    is_sentence,
    is_typical,
    opens_with,
    opens_with_name,
    qualifies,
    role_of,
    without_brackets,
    words_of,
)
from runner.parsing.written import find_codes
from runner.tasks import Task

_BREAK = re.compile(
    r"[(\[)\]]|(?:;|(?<!\d),|,(?!\d)) *(?:and |but |then |followed by |as well as )?"
    r"|\s(?:and|but|plus|followed by|as well as|[+&/|])\s"
)
_EXAMPLES = re.compile(r",? (?:including|such as|like|e\.g\.?,?|i\.e\.?,?|to (?=[a-z]{4,} ))", re.I)
_MEMBERS = re.compile(
    r",? \(?(?:including|such as|for example,?|like|e\.g\.?,?|i\.e\.?,?) | [(\[]| with ", re.I
)


def members(text: str, task: Task) -> str | None:
    """What a class stands for, if the line names it.

    >>> members("Treatment for gout (colchicine, prednisone)", "prescriptions")
    'colchicine, prednisone'
    """
    for found in list(_MEMBERS.finditer(text))[:3]:
        head, rest = without_brackets(text[: found.start()]), text[found.end() :].removeprefix("a ")
        if "[" in found[0]:
            rest = rest.replace("]", "", 1)
        elif "(" in found[0]:
            rest = rest.replace(")", "", 1) if "(" not in rest.partition(")")[0] else rest.removesuffix(")")
        first_names = (
            opens_with_name(rest, task) and not has("effect", rest) and not opens_with("explains", rest)
        )
        treats = has("treatment", head) and is_typical(head, "diagnoses")
        if not words_of(head) or (is_typical(head, task) and not treats) or not first_names:
            continue
        purpose = has("class", head) or has("treatment", head) or is_typical(head, "diagnoses")
        if task == "prescriptions" and (purpose or has("noun", head, task) or ", " in rest):
            return rest
        by_example = task in ("labs", "prescriptions") or found[0] not in (" (", " [", " with ")
        if (by_example or has("noun", head, task)) and role_of(head, task) in ("heading", "class"):
            return rest if task != "diagnoses" or is_general(head) else None
    return None


def divide(text: str, task: Task, *, announced: bool) -> list[str]:
    """The decisions in `text`. `announced` says that a label or a sentence leads one to expect several.

    >>> divide("Bilirubin, total, lipase and type and screen", "labs", announced=True)
    ['Bilirubin, total', 'lipase', 'type and screen']
    """
    pieces = _pieces(text, task)
    if len(pieces) == 1:
        return [text]
    codes = [find_codes(piece, task) for _, piece in pieces]
    starts = _starts_by_words(pieces, task, announced=announced)
    if sum(map(bool, codes)) > 1:
        leading = bool(codes[0]) and codes[0][0].start < 2
        for at, (mark, _) in enumerate(pieces[1:], 1):
            # A code takes the words after it if the line opens with one, and else those before it.
            starts[at] = mark[0] == ";" or bool(codes[at] if leading else codes[at - 1])
            if leading and mark.strip() in "+/&" and pieces[at - 1][1].count(" ") == 0:
                starts[at] = False
    elif any(codes) and not (announced and sum(starts) > 2):
        return [text]  # A code and its title.
    parts: list[str] = []
    for (mark, piece), start in zip(pieces, starts, strict=True):
        parts.append(piece if start else parts.pop() + mark + piece)
    return parts


def _starts_by_words(pieces: list[tuple[str, str]], task: Task, *, announced: bool) -> list[bool]:
    """Whether each piece begins a decision. Diagnoses and procedures have commas and "and" in their names."""
    short_names = task in ("labs", "prescriptions")
    starts = [True] + [False] * (len(pieces) - 1)
    if not (short_names or announced or any(mark.startswith(";") for mark, _ in pieces)):
        return starts
    free = [at for at in range(1, len(pieces)) if not _continues(pieces[at - 1][1], *pieces[at], task)]
    named = {at for at in (0, *free) if is_typical(without_brackets(pieces[at][1]), task)}
    marks = {at: pieces[at][0].strip()[:1] for at in free}
    all_named = len(named) > len(free)
    if not (short_names or announced or (all_named and ";" in marks.values())):
        return starts
    is_list = len(free) > 1 and "," in marks.values() and len(named) > len(free) * (0.3 if announced else 0.7)
    for at in free:
        sure = (
            at in named
            and min(named) < at
            and (announced or opens_with_name(pieces[at][1], task) or all_named)
        )
        listing = marks[at] in ",;|" or (short_names and at == len(pieces) - 1)
        starts[at] = (
            sure
            or (is_list and listing)
            or (announced and marks[at] in (",;" if short_names and named else ";"))
        )
    return starts


def _pieces(text: str, task: Task) -> list[tuple[str, str]]:
    """(the mark before it, piece), at each mark outside brackets, set pairs, examples and purposes."""
    if not (breaks := list(_BREAK.finditer(text))):
        return [("", text)]
    pairs = {at for found in _pairs(task).finditer(text) for at in range(*found.span())}
    pieces, mark, start, depth = [], "", 0, 0
    for found in breaks:
        if found[0] in "([)]":
            depth = depth + 1 if found[0] in "([" else max(0, depth - 1)
        elif not depth and found.start() not in pairs:
            piece = text[start : found.start()]
            if found[0][0] == ";" or not _EXAMPLES.search(
                without_brackets(text[start : found.end() + 12][:300])
            ):
                pieces.append((mark, piece))
                mark, start = found[0], found.end()
    return [*pieces, (mark, text[start:])] if text[start:] or not pieces else pieces


@cache
def _pairs(task: Task) -> re.Pattern[str]:
    joined = any_of("pair", task).replace(r"\ and\ ", r"(?: and | [+&/] )")
    return re.compile(rf"\b{joined}", re.I)


def _continues(before: str, mark: str, piece: str, task: Task) -> bool:
    """Whether `piece` only says more about what stands before it."""
    words = words_of(piece)
    if not words or is_sentence(piece):
        return True
    if (
        (task == "labs" and mark[0] == ";")
        or _pairs(task).match(piece)
        or (words[0] == "type" and is_typical(piece, task))
    ):
        return False
    if task == "labs" and words[0] in ("igg", "igm", "iga"):
        return has("serology", before)
    if task == "labs" and opens_with("specimen", piece) and has("own specimen", piece):
        return False
    if qualifies(piece, task) or opens_with("continues", piece, task):
        return True
    if (opens_with("detail", piece, task) or words[0][0].isdigit()) and not is_typical(piece, task):
        return True
    if mark == " and " and task in ("diagnoses", "procedures"):
        return " with " in before
    # "Urine sodium and creatinine" share their specimen.
    return (
        mark == " and " and task == "labs" and opens_with("specimen", before) and not has("specimen", piece)
    )
