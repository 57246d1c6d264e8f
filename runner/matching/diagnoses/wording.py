"""The terms of a diagnosis: how words become terms, which may stand for which, and what each weighs."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from runner.codes.tables import alternatives, read_table
from runner.phrases.clauses import Clause
from runner.phrases.normaliser import MARKS, Normaliser, read_wordings

TABLES = Path(__file__).parent / "tables"
NEGATED = "-"
"""Marks a term that is denied."""
LESION = "@lesion"
"""Any change in an organ that has no code of its own."""

_WIDER_SHARE = 0.8
_WHOLE_SHARE = 0.87
"""Of a site's weight, for each step from a part to its whole."""
_LESION_SHARE = 0.45
_NUMBERED = re.compile(r"(?:type|stage|grade|class)?[0-9.]+[ab]?")
_ENDING = re.compile(r"(?<=[a-z]{5})(?:ically|ical|ious|ial|ium|ion|ive|ing|ous|ia|ic|al|ar|um|us|ed|a|e|y)$")


@cache
def normaliser(*, abbreviated: bool) -> Normaliser:
    """ICD-10-CM's own names are not `abbreviated`: their "L" is no side."""
    numbers = [
        (word + number, f"{word} {wording}")
        for word in listed("numbered")
        for number, wording in read_wordings(TABLES / "numerals.tsv")
    ]
    synonyms = read_wordings(TABLES / "synonyms.tsv")
    if not abbreviated:
        return Normaliser(synonyms, numbers)
    short = [row for row in read_wordings(TABLES / "abbreviations.tsv") if not row[1].isupper()]
    patterns = [(row[0], f" {row[1]} ") for row in read_table(TABLES / "patterns.tsv", columns=2)]
    return Normaliser(short, synonyms, numbers, patterns=patterns)


def terms(text: str) -> list[str]:
    """
    >>> terms("renal calculi") == terms("kidney stones")
    True
    """
    return stems(normaliser(abbreviated=False).terms(text))


def stems(words: Iterable[str]) -> list[str]:
    return list(filter(None, map(stem, words)))


def clause_terms(clause: Clause) -> list[str]:
    """Of a link, only order in time is kept: aphasia after a stroke is not a stroke with aphasia."""
    found = stems([*clause.cue, *clause.terms] if clause.link == "time" else clause.terms)
    return [NEGATED + term for term in found] if clause.negated else found


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Equal for a noun and its adjective, as "necrosis" and "necrotic". Empty for a filler or a mark."""
    if word in MARKS or word in listed("filler"):
        return ""
    if word in listed("unstemmed"):
        return word
    return word[:-3] + "s" if word.endswith(("otic", "osis")) else _ENDING.sub("", word)


@cache
def listed(name: str) -> frozenset[str]:
    """The words of one class of `classes.tsv`, as they are written there."""
    return frozenset(word for label, row in _classes() if label == name for word in alternatives(row))


@cache
def word_class(*names: str) -> frozenset[str]:
    """The terms of some classes of `classes.tsv`."""
    return frozenset(term for name in names for word in listed(name) for term in terms(word))


@cache
def sites() -> frozenset[str]:
    wholes = _wider("sites")
    return frozenset(wholes).union(*wholes.values(), word_class("site", "region", "tissue"))


@lru_cache(maxsize=1 << 15)
def stand_ins(term: str) -> dict[str, float]:
    """The wider terms that can account for `term`, each with the share that it earns."""
    found = dict.fromkeys(_wider("broader").get(term, ()), _WIDER_SHARE)
    if term in word_class("lesion"):
        found = {LESION: _LESION_SHARE, **found}
    parts, share = [term], 1.0
    while parts := [whole for part in parts for whole in _wider("sites").get(part, ()) if whole not in found]:
        share *= _WHOLE_SHARE
        found.update(dict.fromkeys(parts, share))
    return found


@lru_cache(maxsize=1 << 15)
def stated_weight(term: str) -> float:
    """How much of a phrase's meaning a term carries, and so what is lost when a code leaves it out."""
    if term in word_class("noise"):
        return 0.03
    if term == "other":  # Said aloud, it rules out the unspecified code.
        return 0.25
    if term in word_class("generic"):
        return 0.15
    if term[0] == NEGATED or term in word_class("qualifier") or len(term) == 1 or _NUMBERED.fullmatch(term):
        return 0.25
    if term in word_class("half", "vague"):
        return 0.6
    return 0.8 if term in sites() else 1.0


@lru_cache(maxsize=1 << 15)
def asserted_weight(term: str) -> float:
    """The harm in choosing a code that asserts a term which the phrase does not."""
    if term in word_class("verdict") or term == LESION:
        return 3.0
    if term in word_class("default", "noise") or term == "@congenital":
        return 0.06
    if term in word_class("generic") or term == "@external":
        return 0.15
    return 0.6 if term in word_class("half", "vague") else 0.7 if stated_weight(term) < 0.5 else 1.0


@lru_cache(maxsize=1 << 15)
def is_condition(term: str) -> bool:
    """Whether a term says what is wrong, rather than where, how badly or whose."""
    return stated_weight(term) > 0.5 and term not in sites() and term not in word_class("frame")


def word_parts(word: str) -> list[str]:
    """What a medical word says by its root and ending, or nothing.

    >>> word_parts("hepatopathy"), word_parts("hypertransaminasemia")
    (['liver', 'disease'], ['high', 'transaminas'])
    """
    if level := re.fullmatch(r"(hyper|hypo)(\w{5,})emia", word):
        return [*_parts("prefix")[level[1]].split(), level[2]]
    for root, ending in _splits(word):
        if meaning := _parts("tumour").get(ending):
            return meaning.split()
        if (meaning := _parts("ending").get(ending)) and (site := _parts("root").get(root.removesuffix("o"))):
            return f"{site} {meaning}".split()
    return []


def _splits(word: str) -> Iterator[tuple[str, str]]:
    return ((word[:at], word[at:]) for at in range(2, len(word) - 3))


@cache
def _parts(kind: str) -> dict[str, str]:
    rows = read_table(TABLES / "word-parts.tsv")
    return {part: meaning for label, meaning, row in rows if label == kind for part in alternatives(row)}


@cache
def _classes() -> list[tuple[str, ...]]:
    return read_table(TABLES / "classes.tsv")


@cache
def _wider(table: str) -> dict[str, list[str]]:
    wider: dict[str, list[str]] = {}
    for wide, narrow in read_table(TABLES / f"{table}.tsv"):
        wide_terms = terms(wide)
        for name in alternatives(narrow):
            wider.setdefault(" ".join(terms(name)), []).extend(wide_terms)
    return wider
