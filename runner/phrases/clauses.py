"""Divide a phrase's terms into clauses, and mark those that are denied or withdrawn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from runner.codes.tables import alternatives, read_table
from runner.phrases.normaliser import CLOSE, OPEN, Runs, tokens
from runner.tasks import Task

JOINS = frozenset({"and", "or", "comma", "slash"})
"""The links that make a list."""

_TABLES = Path(__file__).parent
_LETTERS = re.compile(r"[a-z]+")


@dataclass(slots=True)
class Clause:
    link: str
    """`head` for the first, `bracket` for the first in brackets, `without`, or a link of `links.tsv`."""
    cue: tuple[str, ...] = ()
    """The words of the link, which are not among `terms`. Nor are those of a negation."""
    bracketed: bool = False
    negated: bool = False
    terms: list[str] = field(default_factory=list)


def read_clauses(terms: Sequence[str], task: Task) -> list[Clause]:
    """The clauses that have terms, in order. Words after a bracket continue the clause before it.

    >>> clauses = read_clauses(tokens("Gout (acute) flare, no tophi"), "diagnoses")
    >>> [(clause.link, clause.terms, clause.negated) for clause in clauses]
    [('head', ['gout', 'flare'], False), ('bracket', ['acute'], False), ('comma', ['tophi'], True)]
    """
    return [clause for clause in _read(terms, task) if clause.terms]


@lru_cache(maxsize=256)
def is_withdrawn(text: str, task: Task) -> bool:
    """Whether the decision that `text` begins with is held, stopped or ruled out.

    >>> is_withdrawn("Metformin - hold for AKI", "prescriptions")
    True
    >>> is_withdrawn("Heparin (warfarin held)", "prescriptions")
    False

    A heading that withdraws what stands under it counts too: "Not needed", "Drugs to avoid".
    """
    if _negating_words(task).isdisjoint(_LETTERS.findall(text.lower())):
        return False
    terms = tokens(text)
    clauses = _read(terms, task)
    first = next((clause for clause in clauses if clause.terms or clause.negated), None)
    return bool(first and first.negated) or _opening(terms, _cues(task))[1:] == (len(terms), ["after"])


def _read(terms: Sequence[str], task: Task) -> list[Clause]:
    clauses = _divide(terms, task)
    cued = _cues(task).openings
    if any(clause.negated or not clause.terms or not cued.isdisjoint(clause.terms) for clause in clauses):
        for at in range(len(clauses)):
            _negate(clauses, at, task)
    return clauses


def _divide(terms: Sequence[str], task: Task) -> list[Clause]:
    clauses = [current := Clause("head")]
    enclosing: list[Clause] = []
    end, cues, links = 0, _cues(task), _links()
    for at, term in enumerate(terms):
        if at < end:
            continue
        if term not in cues.openings and term not in (OPEN, CLOSE):
            current.terms.append(term)
            continue
        end, roles = cues.longest(terms, at)
        words = terms[at : (end := max(end, at + 1))]
        link = next(filter(links.__contains__, roles), None)
        if term == OPEN:
            enclosing.append(current)
            clauses.append(current := Clause("bracket", (OPEN,), bracketed=True))
        elif term == CLOSE:
            current = enclosing.pop() if enclosing else current
        elif link:
            clauses.append(current := Clause(link, tuple(words), bool(enclosing)))
        elif "within" in roles and (current.terms or "before" not in roles):
            clauses.append(current := Clause("without", tuple(words), bool(enclosing), negated=True))
        else:
            current.terms += words
    return clauses


def _negate(clauses: list[Clause], at: int, task: Task) -> None:
    clause, cues = clauses[at], _cues(task)
    start, end, roles = _opening(clause.terms, cues)
    following = clauses[at + 1 : at + 2]
    if at and "after" in roles and _ends_verdict(clause.terms, end, cues):
        # A verdict on what came before, unless it is a holding parameter: "hold if HR < 60".
        clause.terms = []
        if not _is_limit(following, cues):
            for earlier in _judged(clauses, at):
                earlier.negated = True
    elif at and not clause.terms and not following and clause.cue == ("to", "avoid"):
        clauses[at - 1].negated = True
    elif "after" in roles and "before" not in roles and (at or "not" in clause.terms[start:end]):
        clause.terms, clause.negated = clause.terms[end:], True  # "unlikely to be viral"
    elif "before" in roles:
        clause.terms, clause.negated = clause.terms[end:], True
    elif at and clause.link in JOINS and "affirms" not in roles and _reaches(clauses[at - 1], clause):
        clause.negated = True
    elif (verdict := _verdict(clause.terms, start, cues)) and not _is_limit(following, cues):
        clause.terms, clause.negated = clause.terms[:verdict], True


def _opening(terms: Sequence[str], cues: Runs) -> tuple[int, int, list[str]]:
    """The start, end and roles of the cue that a clause opens with, after any auxiliaries."""
    start = 0
    while (found := cues.longest(terms, start))[1] == ["auxiliary"]:
        start = found[0]
    return start, *found


def _verdict(terms: Sequence[str], start: int, cues: Runs) -> int:
    """Where the verdict that ends a clause begins, as in "pneumonia was ruled out". 0 if there is none."""
    at = start
    while at < len(terms):
        skipped, end, roles = _opening(terms[at:], cues) if terms[at] in cues.openings else (0, 0, [])
        if at and "after" in roles and _ends_verdict(terms, at + end, cues):
            return at
        at += max(end, skipped, 1)
    return 0


def _ends_verdict(terms: Sequence[str], end: int, cues: Runs) -> bool:
    """Whether nothing follows a verdict but its time or its grounds: "ruled out by CT"."""
    return end == len(terms) or "grounds" in cues.longest(terms, end)[1]


def _judged(clauses: list[Clause], at: int) -> list[Clause]:
    """The clauses that a verdict is on: all before it, or only those since a second subject came up.

    In "Chest pain; MI, ruled out" the pain stands.
    """
    start = next((back for back in range(at - 1, 0, -1) if clauses[back].cue == (";",)), 0)
    if clauses[at].bracketed and clauses[at].link != "bracket":
        start = next(back for back in range(at - 1, -1, -1) if clauses[back].link == "bracket")
    return clauses[start:at]


def _reaches(negated: Clause, following: Clause) -> bool:
    """A negation runs on through a list, but "without" stops at a comma: "without coma, acute"."""
    if following.link == "comma" and negated.link != "head":
        return False
    return negated.negated and negated.bracketed == following.bracketed


def _is_limit(following: Sequence[Clause], cues: Runs) -> bool:
    return any(
        clause.cue in (("if",), ("when",), ("once",), ("after",), ("before",), ("prior", "to"))
        or (clause.link == "purpose" and "limit" in cues.longest(clause.terms, 0)[1])
        for clause in following
    )


@cache
def _links() -> dict[str, list[str]]:
    return {link: alternatives(listed) for link, listed in read_table(_TABLES / "links.tsv")}


@cache
def _cues(task: Task) -> Runs:
    """Every link and negation, with its roles. The longest wins: "not indicated" over "not"."""
    rows = list(_links().items())
    for role, tasks, listed in read_table(_TABLES / "negations.tsv"):
        if tasks == "all" or task in alternatives(tasks):
            rows.append((role, alternatives(listed)))
    roles: dict[tuple[str, ...], list[str]] = {}
    for role, wordings in rows:
        for wording in wordings:
            roles.setdefault(tuple(tokens(wording)), []).append(role)
    return Runs(roles)


@cache
def _negating_words(task: Task) -> frozenset[str]:
    """A text with none of these withdraws nothing: one word of each negation, and shorthand's letters."""
    rows = read_table(_TABLES / "negations.tsv")
    wordings = (
        x for role, _, listed in rows if role in ("before", "within", "after") for x in alternatives(listed)
    )
    words = {"not" if "not" in x.split() else max(x.split(), key=len) for x in wordings}
    return frozenset({*words, *(f"{word}s" for word in words), "t", "o", "c"})
