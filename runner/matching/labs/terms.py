"""Read a lab order, or a test's name, as an analyte, a specimen and facets."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from runner.codes.tables import alternatives, read_table
from runner.phrases.normaliser import MARKS, SLASH, Normaliser, read_wordings

TABLES = Path(__file__).with_name("tables")
_HOURS = r"\s*-?\s*(?:hours?|hrs?|h|minutes?|mins?|days?|weeks?)\b"
_RANGE = r"\d{1,3}h?(?:\s*(?:-|–|to|and|, and|,|/)\s*\d{1,3}h?){0,4}"
_PATTERNS = (
    (rf"\b(?:q|every|in|at|after|within|over|for|x)\s*{_RANGE}{_HOURS}", " "),
    (r"(?:\bper\s*)?\b24\s*-?\s*(?:hours?|hrs?|h)\b", " daylong "),
    (r"(?:\bx|×)\s*\d\b|\b\d\s*(?:x|sets?|times)\b|\bq\s*\d+\b|\bq(?:am|pm|d|day|hs|ac)\b", " "),
    (r"\b(?:[mnpu]?g|[mun]?mol|meq|m?i?u)\s*/\s*(?:[dmu]?l)\b", " "),
    (r"\bw\b(?!/)", " with "),
    (r"(?<=\d)\+(?=cd| \()|(?<=\bca|\bmg|\bfe)(?:2\+|\+\+|\+2)", " "),
    (r"(?<=[a-z\d])\+(?=\s*(?:$|[,)/]|cells?\b|count|[bt]\b))", " "),
    (r"(?<=[a-z]):(?=[a-z])", "/"),
    (r"\b(?:\d(?:nd|rd|th)|second|third|fourth|fifth)[ -]gen(?:eration)?\b", " "),
    (rf"(?<=, )\d+{_HOURS}(?!\s*(?:post|pp|after))", " timepoint "),
    (r"(?<=, )s/p(?=,|$)", "serum"),
    (rf"(?<=\d){_HOURS}", " "),
    (r"\b(anti|non|pre|post)-", r"\1 "),
    (r"^a (?=[a-z]{2})|(?<=\d),(?=\d)|\b(?:19|20)\d\d(?= panel)", " "),
    (r"%", " percent "),
    (r"#", " absolute "),
)


@dataclass(frozen=True, slots=True)
class LabTerms:
    analyte: frozenset[str]
    specimen: str
    """Empty if none is named."""
    facets: frozenset[str]
    """Property, method and timing: what only chooses among the forms of one test."""


@cache
def normaliser() -> Normaliser:
    wordings = read_wordings(TABLES / "wordings.tsv")
    # Letters are parted from digits, so a term such as "cd4" must be put together again.
    terms = sorted({term for meaning, _ in wordings for term in meaning.split()})
    mixed = [(term, term) for term in terms if term[0].isalpha() and not term.isalpha()]
    return Normaliser([*mixed, *wordings], patterns=_PATTERNS, split_digits=True, spanned=[SLASH])


@cache
def role(name: str) -> dict[str, float]:
    """The terms that have a role in `roles.tsv`, each with its cost."""
    return {term: float(cost or 0) for _, listed, cost in _rows(name) for term in alternatives(listed)}


@cache
def kinds() -> dict[str, str]:
    """Each qualifier's kind. Two of one kind, such as "free" and "total", make two tests."""
    return {term: listed for _, listed, _ in _rows("kind") for term in alternatives(listed)}


@lru_cache(maxsize=8192)
def kind(term: str) -> str:
    """Empty for a term that is no qualifier."""
    return "specimen" if term[0] == "@" else kinds().get(term, term if term[0] == "~" else "")


@cache
def addable_terms() -> frozenset[str]:
    return frozenset(
        term for name, listed, _ in _roles() if name.startswith("addable") for term in alternatives(listed)
    )


def _rows(name: str) -> list[tuple[str, ...]]:
    return [row for row in _roles() if row[0] == name]


@cache
def _roles() -> list[tuple[str, ...]]:
    return read_table(TABLES / "roles.tsv", columns=3)


def lab_terms(terms: Iterable[str]) -> LabTerms:
    links = role("link")
    return _lab_terms(tuple(term for term in terms if term not in MARKS and term not in links))


@lru_cache(maxsize=8192)
def _lab_terms(found: tuple[str, ...]) -> LabTerms:
    # "Blood" and "fluid" say least: "blood urea nitrogen, urine", "fluid, pleural".
    specimens = sorted((term[1:] for term in found if term[0] == "@"), key=("blood", "fluid").count)
    analyte = frozenset(term for term in found if term[0] not in "@~")
    if not analyte and {"@blood", "@urine"} <= set(found):  # "Blood (urine)"
        analyte = frozenset({"occult"})
    return LabTerms(analyte, next(iter(specimens), ""), frozenset(term for term in found if term[0] == "~"))


@lru_cache(maxsize=8192)
def read(text: str) -> LabTerms:
    return lab_terms(normaliser().terms(text))
