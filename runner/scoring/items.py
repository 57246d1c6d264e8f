"""Decide what an item stands for, so that a decision scores the same in words, as a code or as both."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal

from runner.codes import Vocabulary
from runner.codes.editions import successors
from runner.matching.match import NO_MATCH, OUTSIDE, PANEL, UNRECORDED, Match
from runner.parsing import Item
from runner.scoring.answers import WRITTEN, ScoredItem

Notation = Literal["both", "words", "codes"]
"""Which parts of an answer's items are read."""

DISAGREE = "disagree"
FLAGS = (OUTSIDE, PANEL, UNRECORDED, DISAGREE)

_AGREEMENT_LEVEL = 2
"""Code and words agree if they share a category, operation, analyte or ATC level 3."""


def only(items: Iterable[Item], notation: Notation) -> list[Item]:
    """The items as they would be with their words alone, or their codes alone."""
    if notation == "words":
        return [Item(None, item.phrase) for item in items if item.phrase]
    return [Item(item.code, None) for item in items if item.code] if notation == "codes" else list(items)


def resolve(
    item: Item, code: str | None, by_code: Match | None, by_words: Match | None, vocabulary: Vocabulary
) -> ScoredItem:
    """`code` is the item's written code if that is valid, and `by_code` what it stands for alone."""
    chosen = _choose(code, by_code, by_words, vocabulary) if code and by_code else by_words or NO_MATCH
    flags: dict[str, str | None] = {}
    if chosen.method in (PANEL, OUTSIDE, UNRECORDED):
        flags[chosen.method] = code or (None if chosen.codes else next(iter(chosen.related), None))
    elif code and vocabulary.task == "labs" and code not in vocabulary.pool.titles:
        flags[OUTSIDE] = code
    if code and by_code and by_words and _disagree(code, by_code, by_words, vocabulary):
        flags[DISAGREE] = code
    method = WRITTEN if chosen.method == "code" and chosen is by_code else chosen.method
    return ScoredItem(
        code or item.code, item.phrase, chosen.codes, method, round(chosen.similarity, 3),
        by_words.codes if by_words else None, by_code.codes if by_code else None, flags or None,
    )  # fmt: skip


def _choose(code: str, by_code: Match, by_words: Match | None, vocabulary: Vocabulary) -> Match:
    if by_words is None:
        return by_code
    if vocabulary.task == "prescriptions":
        return by_words if _is_a_class_of(code, by_words) else by_code
    if vocabulary.task != "labs":
        return by_code
    if by_code.method == "code" and code not in vocabulary.pool.titles:  # A code that we do not know.
        return by_words
    # The words may name more than the code does: "AST/ALT" or "CBC with differential", with one code.
    return by_words if set(by_code.codes) < set(by_words.codes) else by_code


def _is_a_class_of(code: str, drug: Match) -> bool:
    return any(known.startswith(code[:5]) for known in (*drug.codes, *drug.related))


def _disagree(code: str, by_code: Match, by_words: Match, vocabulary: Vocabulary) -> bool:
    if not (by_code.codes and by_words.codes) or vocabulary.title(by_code.codes[0]) is None:
        return False  # There is nothing to compare with.
    meant = (*by_words.codes, *by_words.related)
    if vocabulary.task != "labs":
        later = successors(vocabulary.task)
        for one, other in (pair for known in meant for pair in ((code, known), (known, code))):
            if one.startswith((other, *later.get(other, ()))):
                return False
    nodes = {vocabulary.path(known)[_AGREEMENT_LEVEL] for known in meant}
    return nodes.isdisjoint(vocabulary.path(own)[_AGREEMENT_LEVEL] for own in by_code.codes)


def credit_listed_gold(
    items: Sequence[ScoredItem], gold: Collection[str], stands_for: Callable[[str], Match]
) -> list[ScoredItem]:
    """Where lab gold lists a panel's code, or one outside the pool, the same decision counts as it."""
    by_meaning = {
        frozenset(match.codes): code
        for code in sorted(gold)
        if (match := stands_for(code)).codes and set(match.codes).isdisjoint(gold)
    }

    def as_gold(codes: Sequence[str] | None) -> Sequence[str] | None:
        return (code,) if codes and (code := by_meaning.get(frozenset(codes))) else codes

    credited = []
    for item in items:
        item = item._replace(codes=as_gold(item.codes) or (), by_words=as_gold(item.by_words))
        if (written := item.written) and written in gold:
            item = item._replace(by_code=(written,))
            if not item.phrase or written not in item.codes:
                item = item._replace(codes=(written,), method=WRITTEN, similarity=1.0)
        credited.append(item._replace(by_code=as_gold(item.by_code)))
    return credited


def distinct_unmatched(unmatched: Iterable[str | None]) -> int:
    """How many different items there are among the phrases, or else the codes, that matched nothing."""
    return len({(text or "").casefold() for text in unmatched})
