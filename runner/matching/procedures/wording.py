"""Rewrite a procedure's words as terms, and take apart words such as "gastrojejunostomy"."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from runner.codes.tables import alternatives, read_table
from runner.phrases.normaliser import MARKS, Normaliser, read_wordings

Terms = tuple[str, ...]
TABLES = Path(__file__).with_name("tables")
_LEVELS = r"\d{1,2}(?: ?[-–/] ?[ctls]?\d{1,2})?\b"
_PATTERNS = (
    (r"scop(?:ically|ic)\b", "scopy"),
    (r"graph(?:y|ic|ies)\b", "gram"),
    (r"(?:\b|(?<=cabg)|(?<=des))x ?(\d)\b|× ?(\d)|\b(\d)[xv]\b", r" \1\2\3 "),
    (r"\bl5 ?[-–/]? ?s1\b", "lumbosacral"),
    (rf"\bc{_LEVELS}", "cervical spine"),
    (rf"\bt{_LEVELS}", "thoracic spine"),
    (rf"\bl{_LEVELS}", "lumbar spine"),
)
_DURATION = re.compile(
    r"(?:\bfor )?(?:(<|less than|under)|(>|(?:more|greater|longer) than|over))? ?(?:\d{1,3} ?(?:-|–|to) ?)?"
    r"\b(\d{1,3}) ?(?:consecutive )?(?:(days?)|hours?|hrs?|h)\b"
)


@cache
def normaliser() -> Normaliser:
    tables = (read_wordings(TABLES / f"{name}.tsv") for name in ("wording", "idioms"))
    plural = (rf"\b(?:{'|'.join(sorted(word_class('paired')))})\b", r"bilateral \g<0>")
    return Normaliser(*tables, patterns=(*_PATTERNS, plural))


@cache
def word_class(name: str) -> frozenset[str]:
    rows = read_table(TABLES / "classes.tsv")
    return frozenset(word for kind, listed in rows if kind == name for word in listed.split())


@lru_cache(maxsize=1 << 14)
def name_terms(text: str) -> frozenset[str]:
    """The terms by which a name or title is compared with a phrase."""
    return frozenset(normaliser().terms(text)).difference(word_class("filler"), MARKS)


def band_hours(text: str) -> str:
    """Lower-case text, with a time on a ventilator put as titles put it.

    >>> band_hours("Ventilation for 5 days").split()
    ['ventilation', 'greater', 'than', '96']
    """

    def band(duration: re.Match[str]) -> str:
        below, above, number, days = duration.groups()
        hours = int(number) * (24 if days else 1) - bool(below) + bool(above)
        return " less than 24 " if hours < 24 else " 24 96 " if hours <= 96 else " greater than 96 "

    text = text.lower()
    return _DURATION.sub(band, text) if re.search("ventilat|vent\\b|pap", text) else text


@cache
def roots() -> dict[str, Terms]:
    rows = read_table(TABLES / "roots.tsv")
    return {root: tuple(normaliser().terms(plain)) for listed, plain in rows for root in alternatives(listed)}


@lru_cache(maxsize=1 << 14)
def take_apart(word: str, suffixes: frozenset[str]) -> tuple[tuple[Terms, ...], str] | None:
    """The plain words for each root of `word`, and the longest of `suffixes` that follows them.

    >>> take_apart("gastrojejunostomy", frozenset({"ostomy"}))
    ((('stomach',), ('jejunum',)), 'ostomy')
    """
    for at in range(2, len(word) if len(word) <= 50 else 0):
        if word[at:] in suffixes and (found := next(_splits(word[:at]), None)):
            return found, word[at:]
    return None


def _splits(stem: str) -> Iterator[tuple[Terms, ...]]:
    """Each way to read `stem` as roots and joining vowels, those with long first roots first."""
    if not stem:
        yield ()
    for end in range(len(stem), 1, -1):
        if (root := roots().get(stem[:end])) is not None:
            rest = stem[end:]
            for after in (rest[1:], rest) if rest[:1] in ("o", "i") else (rest,):
                yield from ((root, *others) if root else others for others in _splits(after))
