"""What a code's name asserts, and what it merely allows."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from runner.codes.tables import alternatives, read_table
from runner.matching.diagnoses.terms import NEGATED, TABLES, prepare, terms, word_class

_BRACKETED = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_UNASSERTED = re.compile(
    r"\bunspecified (?:whether|as to)\b.*|\bnot (?:elsewhere classified|otherwise specified|specified as.*)"
    r"|\bunspecified (?:parts?|sites?|organisms?|type|side|severity|stage|trimester|degree|region|level|"
    r"cause|behavior|morphology|duration|location|portion|quadrant|nature|origin|laterality)\b"
    r"|\b(?:site|part|organism|type|stage|level|cause|episode|severity|region) (?:un|not )specified"
    r"|^ unspecified (?:eye|ear)$|\buncomplicated\b|\bor unspecified\b.*|\bstage 1 through stage 4\b"
    r"|\bof native coronary artery\b(?= w)"
)
_TUMOUR_SITES = re.compile(r"(.*\b(?:neoplasm|in situ)\b.* of|.*\b(?:neoplasm|in situ) of) (.*)")
_SECOND_NAME = re.compile(r"(?:(?! (?:of|to|with|by) )[^\[,])+ \[([^\]]{9,})\]")
_EITHER = re.compile(r"\b([a-z]+) (?:and/)?or ([a-z]+)\b")


@dataclass(frozen=True, slots=True)
class Name:
    code: str
    required: frozenset[str]
    """A phrase that lacks one of these says less than the name does."""
    known: frozenset[str]
    """The required terms and the optional ones: bracketed, negated, or said to be unspecified."""
    text: str
    source: str
    """`title`, `inclusion` or `alias`."""


def read_name(code: str, text: str, source: str) -> list[Name]:
    """A name's readings: one, or several where it offers a choice such as "bronchus or lung"."""
    prepared = prepare(text)
    abbreviated = source == "alias"
    plain = _BRACKETED.sub(" ", prepared)
    known = {term for clause in plain.split(",") for term in _clause(clause, abbreviated)[1]}
    for found in _BRACKETED.finditer(prepared):
        known.update(terms(found[1] or found[2] or "", abbreviated=abbreviated))
    # The coding guidelines make type 2 the default kind of diabetes.
    assumed = {"type2"} if code.startswith("E11") else set()
    names = []
    second_name = _SECOND_NAME.fullmatch(prepared)
    for wording in [*_wordings(plain), *(second_name.groups() if second_name else ())]:
        required = {term for clause in wording.split(",") for term in _clause(clause, abbreviated)[0]}
        if required := required if abbreviated else required - assumed:
            names.append(Name(code, frozenset(required), frozenset(known | required | assumed), text, source))
    return names


def _wordings(plain: str) -> list[str]:
    if " and " in plain and (tumour := _TUMOUR_SITES.fullmatch(plain)):  # Here "and" means "or".
        listed, *rest = re.split(r", (?=left|right|unspecified|female|male)", tumour[2])
        side = " ".join([*re.findall(r"\b(?:left|right)\b", listed), *rest])
        sites = [
            site for site in re.split(r",| and | or ", listed) if set(terms(site)) - word_class("generic")
        ]
        return [f"{tumour[1]} {side} {site}" for site in sites] or [plain]
    if "or " in plain:
        asserted = ",".join(_UNASSERTED.sub(" ", clause) for clause in plain.split(","))
        if _EITHER.search(asserted):
            return [_EITHER.sub(r"\1", asserted), _EITHER.sub(r"\2", asserted)]
    return [plain]


@lru_cache(maxsize=1 << 15)
def _clause(clause: str, abbreviated: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The terms that a clause asserts, and all of its terms."""
    # What is "unspecified whether acute or chronic" does not explain the word "acute".
    everything = terms(
        re.sub(r"(unspecified (whether|as to)|not specified as).*", "", clause), abbreviated=abbreviated
    )
    asserted = terms(_UNASSERTED.sub(" ", clause), abbreviated=abbreviated)
    if abbreviated:  # An alias says "without" only where that decides the code.
        return asserted, everything
    return tuple(term for term in asserted if term[0] != NEGATED), everything


@cache
def aliases() -> list[Name]:
    """The project's own names for common diagnoses."""
    return [
        name
        for table in sorted(TABLES.glob("names-*.tsv"))
        for code, listed in read_table(table)
        for text in alternatives(listed)
        for name in read_name(code, text, "alias")
    ]


@lru_cache(maxsize=1 << 15)
def stated_weight(term: str) -> float:
    """How much of a phrase's meaning a term carries, and so what is lost when a code leaves it out."""
    if term in word_class("noise"):
        return 0.03
    if term == "other":  # Said aloud, it rules out the unspecified code.
        return 0.25
    if term in word_class("generic"):
        return 0.15
    if term[0] == NEGATED or term in word_class("qualifier") or is_numbered(term) or len(term) == 1:
        return 0.25
    return 0.6 if term in word_class("half") else 0.8 if term in word_class("site") else 1.0


@lru_cache(maxsize=1 << 15)
def asserted_weight(term: str) -> float:
    """The harm in choosing a code that asserts a term which the phrase does not."""
    if term in word_class("verdict"):
        return 3.0
    if term in word_class("default") or term in word_class("noise"):
        return 0.06
    if term in word_class("generic"):
        return 0.15
    return 0.6 if term in word_class("half") else 0.7 if stated_weight(term) < 0.5 else 1.0


def is_numbered(term: str) -> bool:
    return re.fullmatch(r"(?:type|stage|grade|class)?[0-9.]+[ab]?", term) is not None
