"""Divide a line that lists several decisions, where that is safe."""

import re
from functools import cache

from runner.parsing.wording import (
    any_of,
    has,
    is_general,
    is_typical,
    listed,
    opens_with,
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
_EXAMPLES = re.compile(r",? \(?(?:including|such as|like|e\.g\.?,?|i\.e\.?,?) ", re.I)
_MEMBERS = re.compile(rf"{_EXAMPLES.pattern}| \(| with ", re.I)


def members(text: str, task: Task) -> str | None:
    """What a class stands for, if the line names it.

    >>> members("Treatment for gout (colchicine, prednisone)", "prescriptions")
    'colchicine, prednisone'
    """
    for found in list(_MEMBERS.finditer(text))[:3]:
        head, rest = text[: found.start()], text[found.end() :]
        if "(" in found[0]:
            rest = rest.replace(")", "", 1) if "(" not in rest.partition(")")[0] else rest.removesuffix(")")
        bare = without_brackets(head)
        if task == "prescriptions":
            broad = not is_typical(bare, task) and (
                has("class", bare)
                or role_of(bare, task) != "other"
                or has("noun", bare, task)
                or has("treatment", bare)
            )
        else:
            broad = is_general(bare) or (
                task == "labs" and role_of(bare, task) == "class" and not is_typical(bare, task)
            )
        if broad and words_of(head) and is_typical(rest, task):
            return rest
    return None


def divide(text: str, task: Task, *, announced: bool) -> list[str]:
    """The decisions in `text`. `announced` says that a label or a sentence leads one to expect several.

    >>> divide("Bilirubin, total, lipase and type and screen", "labs", announced=True)
    ['Bilirubin, total', 'lipase', 'type and screen']
    """
    pieces = _pieces(text, task)
    if len(pieces) == 1:
        return [text]
    coded = [bool(find_codes(piece, task)) for _, piece in pieces]
    named = [
        code or is_typical(without_brackets(x), task) for code, (_, x) in zip(coded, pieces, strict=True)
    ]
    free = [
        at == 0 or coded[at] or not _continues(pieces[at - 1][1], *pieces[at], task)
        for at in range(len(pieces))
    ]
    count, names = sum(free), sum(a and b for a, b in zip(free, named, strict=True))
    commas = any(
        mark[:1] in ",;|" for (mark, _), is_free in zip(pieces[1:], free[1:], strict=True) if is_free
    )
    if sum(coded) == 1 and not (announced and count > 2):
        return [text]  # A code and its title.
    if sum(coded) > 1:
        divided = _by_codes(pieces, coded, free if announced else [False] * len(free))
        return [part for part in divided if part]
    by_words = task in ("labs", "prescriptions")
    if not (by_words or announced or (names == count and (count > 3 or ";" in text))):
        return [text]
    long_list = commas and count > 2 and names >= count * (0.3 if announced else 0.6)
    parts = [pieces[0][1]]
    for at, (mark, piece) in enumerate(pieces[1:], 1):
        sure = named[at] and (named[at - 1] or is_typical(parts[-1], task))
        listing = mark[0] in ",;" or mark.strip() == "|" or (by_words and at == len(pieces) - 1)
        if free[at] and (sure or (long_list and listing) or (announced and mark[0] == ";")):
            parts.append(piece)
        else:
            parts[-1] += mark + piece
    return parts


def _by_codes(pieces: list[tuple[str, str]], coded: list[bool], free: list[bool]) -> list[str]:
    """Each code takes the words after it if the line opens with a code, and else those before it."""
    first = pieces[0][1].lstrip("([")
    leading = coded[0] and any(character.isdigit() for character in first.split(" ")[0])
    parts = [pieces[0][1]]
    for at, (mark, piece) in enumerate(pieces[1:], 1):
        bare = coded[at] and len(piece.split()) == 1 and not coded[at - 1]  # "Obesity, E66.9"
        if (
            mark[0] == ";"
            or (coded[at] if leading else coded[at - 1])
            or (free[at] and mark[0] == "," and not leading and not bare)
        ):
            parts.append(piece)
        else:
            parts[-1] += mark + piece
    return parts


def _pieces(text: str, task: Task) -> list[tuple[str, str]]:
    """(the mark before it, piece), at each mark outside brackets, set pairs and a name's examples."""
    pairs = {at for found in _pairs(task).finditer(text) for at in range(*found.span())}
    examples = _EXAMPLES.search(text)
    pieces, mark, start, depth = [], "", 0, 0
    for found in _BREAK.finditer(text):
        if found[0] in "([":
            depth += 1
        elif found[0] in ")]":
            depth = max(0, depth - 1)
        elif not depth and found.start() not in pairs:
            if (
                examples
                and "(" not in examples[0]
                and found.start() >= examples.start()
                and found[0][0] != ";"
            ):
                continue
            pieces.append((mark, text[start : found.start()]))
            mark, start = found[0], found.end()
    return [*pieces, (mark, text[start:])] if text[start:] or not pieces else pieces


@cache
def _pairs(task: Task) -> re.Pattern[str]:
    joined = any_of("pair", task).replace(r"\ and\ ", r"(?: and | [+&/] |, )")
    return re.compile(rf"\b{joined}", re.I)


def _continues(before: str, mark: str, piece: str, task: Task) -> bool:
    """Whether `piece` only says more about what stands before it."""
    words = [word for word in words_of(without_brackets(piece)) if not word[0].isdigit()]
    qualifiers = listed("qualifier", task) | listed("detail", task) | listed("specimen")
    if all(word in qualifiers for word in words) or opens_with("continues", piece, task):
        return not (
            task == "labs"
            and mark[0] in ",;"
            and words in (["igg"], ["igm"], ["iga"])
            and not has("serology", before)
        )
    if not is_typical(piece, task) and (opens_with("detail", piece, task) or piece[0].isdigit()):
        return True
    # "Urine sodium and creatinine" share their specimen, and "CT of the head and neck" its method.
    return (
        mark == " and " and task == "labs" and opens_with("specimen", before) and not has("specimen", piece)
    )
