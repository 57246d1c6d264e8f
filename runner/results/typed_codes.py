"""Read the codes that a person typed into a cell, and undo what a spreadsheet made of them."""

import logging
import re
from collections.abc import Iterator
from datetime import date, timedelta

from runner.cases import values
from runner.codes import SYSTEMS, Vocabulary
from runner.codes.forms import has_loinc_check_digit

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep")
"""A LOINC code's check digit becomes the month."""
_DATE = re.compile(r"(\w{1,4})[-/. ](\w{1,4})(?:[-/. ](\w{1,4}))?(?:[ T]0?0:00(?::00)?)?", re.ASCII)
_DAY_ZERO = date(1899, 12, 30)
_WORD = re.compile(r"[^\s,\[\]\"'‘’“”]+")


def typed_words(cell: str, vocabulary: Vocabulary, where: str) -> Iterator[str]:
    """The words of a cell that are meant as codes. A code may be followed by its title."""
    for part in re.split(r"[|\n]", cell):
        for piece in [part] if _is_titled(part, vocabulary) else part.split(";"):
            if code := restored(piece.strip(), vocabulary, where):
                yield code
            else:
                yield from _WORD.findall(piece)[: 1 if _is_titled(piece, vocabulary) else None]


def shaped_code(word: str, vocabulary: Vocabulary) -> str:
    """The normalised code, which may not exist. Raises ValueError, in words that quote no phrase."""
    if repaired := vocabulary.repair(word):
        return repaired
    if not (found := values.codes(vocabulary.task, word)):
        raise ValueError(f"expected a code in {SYSTEMS[vocabulary.task]}.")
    return found[0]


def restored(text: str, vocabulary: Vocabulary, where: str) -> str | None:
    """The code that a spreadsheet turned into this date or number, if only one can have been."""
    if vocabulary.task == "procedures":
        padded = text.removesuffix(".0").zfill(7)
        return padded if re.fullmatch(r"\d{6}(\.0)?", text) and vocabulary.title(padded) else None
    if vocabulary.task != "labs" or re.fullmatch(r"\d+-\d", text) or not (found := _year_and_month(text)):
        return None
    year, month = found
    if len(year) == 4:
        return code if has_loinc_check_digit(code := f"{year}-{month}") else None
    known = [code for century in range(19, 100) if vocabulary.title(code := f"{century}{year}-{month}")]
    if len(known) != 1:
        return None
    logging.getLogger(__name__).warning(
        "%s: a spreadsheet turned a code into the date %s. It is read as %s (%s), the pool's only such code.",
        where, text, known[0], vocabulary.title(known[0]),
    )  # fmt: skip
    return known[0]


def _year_and_month(text: str) -> tuple[str, int] | None:
    """Of the first day of a month, which is what a spreadsheet takes 2951-2 for.

    >>> [_year_and_month(text) for text in ("2951-02-01", "2/1/2951", "01.02.2951", "383903", "Feb-51")]
    [('2951', 2), ('2951', 2), ('2951', 2), ('2951', 2), ('51', 2)]
    """
    if re.fullmatch(r"[12]?\d{5,6}", text):
        day = _DAY_ZERO + timedelta(min(int(text), 2_958_465))
        return (str(day.year), day.month) if day.day == 1 else None
    if not (found := _DATE.fullmatch(text.lower())):
        return None
    parts = [part for part in found.groups() if part]
    year = parts.pop(0 if len(parts[0]) == 4 or (len(parts) == 2 and parts[1] in _MONTHS) else -1)
    numbers = sorted(
        _MONTHS.index(part) + 1 if part in _MONTHS else int(part) if part.isdigit() else 0 for part in parts
    )
    is_first_day = numbers[:-1] in ([], [1]) and 0 < numbers[-1] < 10
    return (year, numbers[-1]) if is_first_day and re.fullmatch(r"\d\d|\d{4}", year) else None


def _is_titled(text: str, vocabulary: Vocabulary) -> bool:
    """Whether it is one code and then words, as a review sheet lists them. Other codes would be lost."""
    first, *rest = _WORD.findall(text) or [""]
    if not rest or not (code := vocabulary.read_code(first)):
        return False
    title = _WORD.findall((vocabulary.title(code) or "").casefold())
    further = [word for word in rest if word.casefold() not in title]
    return not any(character.isdigit() for word in further for character in word) and not (
        further and ";" in text
    )
