"""Turn a title or a phrase into terms: one token for each idea, however it was worded."""

import re
from functools import cache, lru_cache
from pathlib import Path

from runner.codes.tables import alternatives, read_table
from runner.matching.words import words

TABLES = Path(__file__).parent / "tables"
NEGATED = "-"
"""Marks a term that follows "without" or "not"."""

_FILLERS = frozenset(
    words(
        "an and or the of in on to for by at as with from into due nos unspecified specified is has was were "
        "its that which also any involving affecting associated related caused causing complicated "
        "complicating"
    )
)
_NEGATORS = frozenset({"without", "not", "no"})
_PREFIX = re.compile(
    r"\b(non|post|pre|anti|hyper|hypo|sub|intra|extra|peri|para|supra|infra|multi|poly|bi|re|co|micro|macro)-"
    r"(?=[a-z])|\b(non) (?=[a-z])"
)
_SLASHED = {
    "s/p": "status post", "h/o": "history of", "w/o": "without", "w/": "with", "d/t": "due to", "&": "and",
    "n/v/d": "nausea vomiting diarrhea", "n/v": "nausea vomiting", "b/l": "bilateral", "r/o": "possible",
    "c/b": "complicated by", "c/f": "possible", "c/w": "consistent with", "i/s/o": "in the setting of",
    "2/2": "due to",
}  # fmt: skip
_SHORTHAND = re.compile(r"(?<![\w/])(?:(?:[a-z]/)+[a-z]|2/2)(?![\w/])|\bw/|&")
_NUMBERS = {
    "i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5", "one": "1", "two": "2", "three": "3", "four": "4",
    "five": "5", "iiia": "3a", "iiib": "3b", "g1": "1", "g2": "2", "g3": "3", "g3a": "3a", "g3b": "3b",
    "g4": "4", "g5": "5",
}  # fmt: skip
_NUMBERED = frozenset({"type", "stage", "grade", "class", "factor"})
_GLUED = re.compile(
    r"\b(ckd|type|stage|grade|class)(?=[0-9])|\b(ckd)(?=[ -]+(?:g?[1-5]|i{1,3}[ab]?\b|i?v\b))"
)
_ENDING = re.compile(r"(?<=[a-z]{5})(?:ically|ical|ious|ial|ium|ion|ive|ing|ous|ia|ic|al|ar|um|us|ed|a|e|y)$")
# Endings that these would lose are all that tells them from another word.
_WHOLE = frozenset({
    "cervical", "conduction", "organic", "general", "personal", "terminal", "central", "chronic", "medical",
    "dependence", "diverticular", "positional", "corona", "infantile", "humoral", "anomaly", "systemic",
})  # fmt: skip


def prepare(text: str) -> str:
    """`text` in lower case, with prefixes joined to their words and slashed shorthand spelled out."""
    text = _SHORTHAND.sub(lambda found: f" {_SLASHED.get(found[0], found[0])} ", text.lower())
    text = _GLUED.sub(lambda found: "ckd stage " if found[0] == "ckd" else f"{found[0]} ", text)
    return _PREFIX.sub(lambda found: found[1] or found[2], text.replace("status-post-", "status post "))


@lru_cache(maxsize=1 << 16)
def terms(clause: str, *, abbreviated: bool = False) -> tuple[str, ...]:
    """The terms of one prepared clause, in order. A negation lasts until "with" or the clause's end.

    >>> terms("renal calculi without obstruction") == terms("kidney stones, no obstruction")
    True
    """
    found = _numbered(words(clause))
    if abbreviated:
        found = _rewritten(found, "abbreviations")
    result, mark = [], ""
    for word in _rewritten(found, "synonyms"):
        if word in _NEGATORS:
            mark = NEGATED
        elif word == "with":
            mark = ""
        elif word not in _FILLERS:
            result.append(mark + stem(word))
    return tuple(result)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Equal for a noun and its adjective: "hypertension" and "hypertensive", "necrosis" and "necrotic"."""
    if word in _WHOLE:
        return word
    return word[:-3] + "s" if word.endswith(("otic", "osis")) else _ENDING.sub("", word)


@cache
def broader() -> dict[str, frozenset[str]]:
    """For a term, the wider terms that may stand for it: a calf is part of a leg."""
    wider: dict[str, frozenset[str]] = {}
    for wide, narrow in read_table(TABLES / "broader.tsv"):
        for name in alternatives(narrow):
            [term] = terms(prepare(name))
            wider[term] = wider.get(term, frozenset()) | frozenset(terms(wide))
    return wider


@cache
def word_class(name: str) -> frozenset[str]:
    """The terms of one row of `classes.tsv`."""
    rows = [listed for label, listed in read_table(TABLES / "classes.tsv") if label == name]
    return frozenset(term for row in rows for word in alternatives(row) for term in terms(prepare(word)))


def _numbered(found: list[str]) -> list[str]:
    """Join "stage", "III" into "stage3", so that no other number can stand for it."""
    joined: list[str] = []
    for word in found:
        number = _NUMBERS.get(word, word)
        if joined and joined[-1] in _NUMBERED and number[0].isdigit():
            joined[-1] += number
        else:
            joined.append(word)
    return joined


def _rewritten(found: list[str], table: str) -> list[str]:
    """Replace the longest listed wording at each place, left to right."""
    rewrites = _rewrites(table)
    result: list[str] = []
    at = 0
    while at < len(found):
        for wording, meaning in rewrites.get(found[at], ()):
            if found[at : at + len(wording)] == wording:
                result += meaning
                at += len(wording)
                break
        else:
            result.append(found[at])
            at += 1
    return result


@cache
def _rewrites(table: str) -> dict[str, list[tuple[list[str], list[str]]]]:
    by_first: dict[str, list[tuple[list[str], list[str]]]] = {}
    for meaning, wordings in read_table(TABLES / f"{table}.tsv"):
        for wording in alternatives(wordings):
            written = _numbered(words(prepare(wording)))
            by_first.setdefault(written[0], []).append((written, _numbered(words(prepare(meaning)))))
    return {first: sorted(rows, key=lambda row: -len(row[0])) for first, rows in by_first.items()}
