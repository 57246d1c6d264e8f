"""Rewrite a lab phrase, or a name in a pool, in one set of terms."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from runner.codes.tables import alternatives, read_table
from runner.matching.words import fold, singular

COMMA, SLASH, AND, OR, OPEN, CLOSE, REASON = ",", "/", "and", "or", "(", ")", ":"
SEPARATORS = frozenset({COMMA, SLASH, AND, OR, OPEN, CLOSE, REASON})
_MARKS = {
    ",": COMMA, ";": AND, "/": SLASH, "+": AND, "&": AND, ":": REASON,
    "(": OPEN, "[": OPEN, ")": CLOSE, "]": CLOSE,
}  # fmt: skip
_MARK = re.compile(r"([,;/+&:()\[\]])")
_HOURS = r"\s*-?\s*(?:hours?|hrs?|h)\b"
_REWRITES = tuple(
    (re.compile(pattern), f" {replacement} ")
    for pattern, replacement in (
        (
            r"\b(?:q|every|in|at|after|within|over|for|x)\s*\d{1,3}(?:\s*(?:-|to|and|,)\s*\d{1,3}){0,4}"
            + _HOURS,
            "",
        ),
        (r"\b24" + _HOURS, "daylong"),
        (r"(?:\bx|×)\s*\d\b|\b\d\s*(?:x|sets?|times)\b|\bq\s*\d+\b|\bq(?:am|pm|d|day|hs|ac)\b", ""),
        (r"\b(?:[mnpu]?g|[mun]?mol|meq|m?i?u)\s*/\s*(?:[dmu]?l)\b", ""),
        (r"\bw/o\b", "without"),
        (r"\bw/|\bw\b|\+/-|±|\band/or\b", "and"),
        (r"\br/o\b|\s[-–—]\s|—", ":"),
        (r"(?<=\d)\+(?=cd| \()|(?<=\bca|\bmg|\bfe)(?:2\+|\+\+|\+2)", ""),
        (r"(?<=[a-z\d])\+(?=\s*(?:$|[,)/]|cells?\b|count|t\b))", ""),
        (r"(?<=[a-z]):(?=[a-z])", "/"),
        (r"\b(?:\d(?:nd|rd|th)|second|third|fourth|fifth)[ -]gen(?:eration)?\b", ""),
        (r"(?<=\d)\s*(?:hours?|hrs?|h|minutes?|mins?)\b", ""),
        (r"\be\.g\b|\bi\.e\b", ""),
        (r"%", "percent"),
        (r"#", "absolute"),
    )
)
_PIECE = re.compile(r"[\d.]+|[^\d.\s]+")
_LINKS = {
    **dict.fromkeys(("with", "plus", "including", "include", "especially", "particularly"), AND),
    **dict.fromkeys(("to", "for", "if", "because", "due", "given", "without", "since", "per"), REASON),
    **dict.fromkeys(("when", "until", "while", "before", "after", "during", "prior"), REASON),
}


def tokens(text: str) -> list[str]:
    """Folded words, numbers and separators, without units and schedules."""
    text = text.lower()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    found: list[str] = []
    for part in _MARK.split(text):
        found.extend([_MARKS[part]] if part in _MARKS else map(singular, _PIECE.findall(fold(part))))
    return found


IGNORED = frozenset(
    tokens(
        """add additional admission again also an as assay assess assessment at baseline be bedside by check
        close closely collect collection conc concentration consider continue continuous daily day detection
        determination diagnostic draw each evaluate evaluation every exam examination follow followup
        frequent frequently from get hour hourly identified immediately in indicated initial interpretation
        lab laboratory level lvl measure measurement method monitor monitoring necessary needed now obtain
        of on once order perform periodic poc possible possibly prn random recheck reflex regular regularly
        repeat result review routine sample send serial serially set should sp specimen spot standard stat
        status swab test testing the then therapeutic today tomorrow trend trending twice two up urgent
        value virus weekly"""
    )
)
NOT_A_TEST = frozenset(
    tokens(
        """administer angiogram angiography biopsy bolus bronchoscopy cardiology catheter catheterization
        colonoscopy consult consultation ct cta cxr diet dietary doppler drip ecg echo echocardiogram eeg
        ekg electrocardiogram endoscopy imaging infusion intake iv mri output oximetry physical po pressure
        radiograph ray referral replace replacement replete repletion restriction scan sliding sonogram
        spirometry supplement supplemental supplementation tablet telemetry therapy transfuse transfusion
        ultrasound us vaccine vital xray"""
    )
)


@dataclass(frozen=True, slots=True)
class Reading:
    """What some terms say of a test."""

    analyte: frozenset[str]
    specimen: str
    """Empty if none is named."""
    facets: frozenset[str]


def reading(found: Iterable[str]) -> Reading:
    words = [term for term in found if term not in SEPARATORS]
    # "Blood" and "fluid" say least: "blood urea nitrogen, urine", "fluid, pleural".
    specimens = sorted((term[1:] for term in words if term[0] == "@"), key=("blood", "fluid").count)
    analyte = frozenset(term for term in words if term[0] not in "@~")
    if not analyte and {"@blood", "@urine"} <= set(words):  # "Blood (urine)"
        analyte = frozenset({"occult"})
    return Reading(
        analyte,
        specimens[0] if specimens else "",
        frozenset(term[1:] for term in words if term[0] == "~"),
    )


def terms(found: list[str]) -> list[str]:
    """Tokens with the longest wording at each place replaced by its terms, and idle words dropped."""
    table, beginnings = _synonyms()
    # A lone comma may invert a name ("Cholesterol, LDL"). Several make a list.
    passable = {SLASH, COMMA} if found.count(COMMA) == 1 else {SLASH}
    result: list[str] = []
    start = 0
    while start < len(found):
        word = found[start]
        end, replacement = start + 1, [] if word in IGNORED else [_LINKS.get(word, word)]
        wording: tuple[str, ...] = ()
        for at in range(start, len(found)):
            if wording and found[at] in passable:
                continue
            wording += (found[at],)
            if wording not in beginnings:
                break
            if wording in table:
                end, replacement = at + 1, table[wording]
        result.extend(replacement)
        start = end
    return result


def read(text: str) -> Reading:
    return reading(terms(tokens(text)))


def regathered(found: list[str]) -> list[str]:
    """Tokens with the longest wording scattered among them put together: "DNA Ab double strand"."""
    present = set(found)
    scattered = [wording for wording in _long_wordings() if present.issuperset(wording)]
    longest = max(scattered, key=len, default=())
    return [*longest, *(token for token in found if token not in longest)]


def completed(found: list[str]) -> list[str]:
    """Tokens with the longest wording whose every word they begin spelt out: "sex horm bind glob"."""
    spans = [
        (start, wording)
        for start, first in enumerate(found)
        for wording in (_long_wordings() if len(first) > 2 else ())
        if wording[0].startswith(first)
        and len(wording) <= len(found) - start
        and all(word.startswith(token) for word, token in zip(wording, found[start:], strict=False))
    ]
    start, longest = max(spans, key=lambda span: len(span[1]), default=(0, ()))
    return [*found[:start], *longest, *found[start + len(longest) :]]


@cache
def _long_wordings() -> list[tuple[str, ...]]:
    return [wording for wording in _synonyms()[0] if sum(len(word) > 2 for word in wording) > 1]


def table_words() -> set[str]:
    return {word for wording in _synonyms()[0] for word in wording} | set(_LINKS)


@cache
def _synonyms() -> tuple[dict[tuple[str, ...], list[str]], set[tuple[str, ...]]]:
    table: dict[tuple[str, ...], list[str]] = {}
    for target, wordings in read_table(Path(__file__).with_name("synonyms.tsv")):
        replacement = [term if term[0] in "@~" else singular(term) for term in target.split()]
        for wording in alternatives(wordings):
            table[tuple(tokens(wording))] = replacement
        # Tokens part letters from digits, so a term such as "cd4" must be put together again.
        for term in replacement:
            if term[0].isalpha() and not term.isalpha():
                table.setdefault(tuple(tokens(term)), [term])
    return table, {wording[:size] for wording in table for size in range(1, len(wording) + 1)}
