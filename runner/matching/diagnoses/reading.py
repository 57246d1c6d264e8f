"""Read a phrase's clauses: which terms name the condition, and which only comment on it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby

from runner.matching.diagnoses.names import CHAPTERS
from runner.matching.diagnoses.wording import (
    NEGATED,
    asserted_weight,
    clause_terms,
    is_condition,
    listed,
    sites,
    stand_ins,
    stated_weight,
    stems,
    word_class,
)
from runner.matching.index import Term, weigh
from runner.phrases.clauses import Clause

HISTORY = "histor"
_MARKS = {name: Term(f"@{name}", 0, finds=False) for name in sorted(CHAPTERS.values())}
_COMMENT_WEIGHT = 0.3
_NOUN_BONUS = 0.25
_LONGEST_REMARK = 6
"""Terms. What follows a colon or a dash is a detail if it is short, and otherwise a definition or a plan."""


@dataclass
class Diagnosis:
    """A phrase's terms, by the part that each plays."""

    head: tuple[Term, ...]
    """The terms that name the condition."""
    comments: tuple[Term, ...] = ()
    noun: str = ""
    """What the rest of the head qualifies: the end of "celiac lymphadenopathy", or a diseased organ."""
    describes: dict[str, frozenset[str]] = field(default_factory=dict)
    """A term here counts only for a name that has one of its values: in "respiratory failure due to chronic
    bronchitis", the failure is not chronic."""
    causes: frozenset[str] = frozenset()
    """The terms of the comments that give a cause."""

    def __post_init__(self) -> None:
        self.named = frozenset([term.text for term in self.head])
        self.stated = self.named.union([term.text for term in self.comments])
        self.own = self.stated.difference(self.describes)
        """The terms that are said of the condition itself."""
        called = [mark for name, mark in _MARKS.items() if not self.stated.isdisjoint(word_class(name))]
        self.terms = (*self.head, *self.comments, *called)
        """With a weightless term for each special chapter that the phrase calls for."""
        self.allowed = frozenset[str]().union(*[term.shares for term in self.terms])
        """What a name may assert without saying more than the phrase."""

    def terms_for(self, known: frozenset[str]) -> Sequence[Term]:
        """The terms that count for a name that has the terms `known`."""
        if not self.describes:
            return self.terms
        return [term for term in self.terms if not known.isdisjoint(self.describes.get(term.text, known))]

    def weigh(self, required: frozenset[str], known: frozenset[str]) -> tuple[float, float]:
        """What a name with the terms `known` explains, and what it asserts beyond the phrase."""
        return weigh(self.terms_for(known), required, known, asserted_weight)

    def without(self, dropped: frozenset[str]) -> "Diagnosis":
        head, comments = (
            tuple(t for t in own if t.text not in dropped) for own in (self.head, self.comments)
        )
        return replace(self, head=head, comments=comments)


def read(clauses: Sequence[Clause]) -> Diagnosis:
    """The head runs to the first clause that names a condition, and takes in those joined to it by "and"."""
    head: dict[str, Term] = {}
    comments: dict[str, Term] = {}
    describes: dict[str, frozenset[str]] = {}
    causes: set[str] = set()
    noun, named, open_head = "", False, True
    for clause in _relevant(clauses):
        found = clause_terms(clause)
        about = subject(found)
        if named and HISTORY in found and clause.link not in ("bracket", "cause", "time"):
            continue  # The past is a diagnosis of its own.
        open_head = open_head and (not named or (clause.link in ("and", "slash") and not clause.bracketed))
        if open_head:
            noun = noun or ("" if clause.negated else _noun(clause.terms))
            named = named or bool(subject([*head, *found]))
        elif clause.link in ("cause", "time") or not listed("causal").isdisjoint(clause.terms):
            causes.update(found)
        else:  # A drug that is no cause is a treatment: "hypothyroidism, on levothyroxine".
            found = [text for text in found if text != "drug" and "drug" not in stand_ins(text)]
        for text in (text for text in found if text not in head and text not in comments):
            (head if open_head else comments)[text] = _term(text, text == noun, open_head)
            if not open_head and about and text not in about and text[0] != NEGATED and not clause.bracketed:
                describes[text] = about
    return Diagnosis(tuple(head.values()), tuple(comments.values()), noun, describes, frozenset(causes))


@lru_cache(maxsize=1 << 15)
def _term(text: str, is_noun: bool, in_head: bool) -> Term:
    weight = stated_weight(text) + _NOUN_BONUS * is_noun
    weight = weight if in_head else min(weight, _COMMENT_WEIGHT)
    return Term(text, weight, stand_ins(text), finds=weight > 0.5)


def subject(found: Collection[str]) -> frozenset[str]:
    """The terms by which a clause names a condition: "fracture", or the "kidney" of "kidney disease"."""
    if conditions := frozenset(filter(is_condition, found)) - word_class("inert"):
        return conditions.union(*map(stand_ins, conditions))
    return sites().intersection(found) if word_class("ailment").intersection(found) else frozenset()


def _relevant(clauses: Sequence[Clause]) -> Sequence[Clause]:
    for at, clause in enumerate(clauses):
        if (
            clause.link == "remark"
            and subject(stems(word for earlier in clauses[:at] for word in earlier.terms))
            and sum(len(stems(later.terms)) for later in clauses[at:]) > _LONGEST_REMARK
        ):
            return clauses[:at]
    return clauses


def _noun(words: Sequence[str]) -> str:
    for _, run in groupby(words, lambda word: word in listed("preposition")):
        found = stems(run)
        if len(found) > 1 and found[-1] in word_class("ailment") and found[-2] in sites():
            return found[-2]
        if conditions := list(filter(is_condition, found)):
            return conditions[-1]
    return ""
