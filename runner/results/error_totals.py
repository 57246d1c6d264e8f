"""Add up what became of one row's answers. A report reads over a million items, so it works on columns."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress
from operator import add, not_
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from runner.scoring.answers import WRITTEN, ScoredItem
from runner.scoring.bootstrap import Array
from runner.scoring.bulk import BulkGold, Predictions
from runner.scoring.items import DISAGREE, FLAGS, distinct_unmatched

_ANSWERS_AT_ONCE = 100


class StoredAnswer(NamedTuple):
    case: int
    """Its place among the gold."""
    outcome: str
    truncated: int
    cut_off: int
    items: str
    """As JSON."""


class _Columns(NamedTuple):
    """Items, as a column for each field of `ScoredItem`."""

    written: Sequence[str | None]
    phrase: Sequence[str | None]
    codes: Sequence[Sequence[str]]
    method: Sequence[str]
    similarity: Sequence[float]
    by_words: Sequence[Sequence[str] | None]
    by_code: Sequence[Sequence[str] | None]
    flags: Sequence[Mapping[str, str | None] | None]


class ErrorTotals:
    def __init__(self, levels: int) -> None:
        self.outcomes: Counter[str] = Counter()
        self.sums: Counter[str] = Counter()
        self.right = [0] * levels
        self.by_words: list[tuple[int, int, int]] = []
        self.by_codes: list[tuple[int, int, int]] = []
        self.wanted: Counter[str] = Counter()
        self.found: Counter[str] = Counter()
        self.surplus: Counter[str] = Counter()
        self.phrases: Counter[str] = Counter()
        self.inventions: Counter[str] = Counter()
        self.flagged_codes: dict[str, Counter[str]] = {flag: Counter() for flag in FLAGS}
        self.flagged_phrases: dict[str, Counter[str]] = {flag: Counter() for flag in FLAGS}
        self.words_gave: dict[str, str] = {}
        """For a code that disagreed with its words, a code that the words stood for."""

    def add(self, answers: Sequence[StoredAnswer], gold: BulkGold) -> None:
        self.outcomes.update(answer.outcome for answer in answers)
        self.sums["truncated"] += sum(answer.truncated for answer in answers)
        self.sums["cut_off"] += sum(answer.cut_off for answer in answers)
        self.wanted.update(gold.wanted(np.array([answer.case for answer in answers], int)))
        for start in range(0, len(answers), _ANSWERS_AT_ONCE):
            self._add_items(answers[start : start + _ANSWERS_AT_ONCE], gold)

    def _add_items(self, answers: Sequence[StoredAnswer], gold: BulkGold) -> None:
        by_answer = _read_json(f"[{','.join(answer.items for answer in answers)}]")
        items = list(chain.from_iterable(by_answer))
        stored = list(zip(*items, strict=True))
        # Scoring version 1 stored the first five fields alone.
        columns = _Columns._make(stored + [(None,) * len(items)] * (len(_Columns._fields) - len(stored)))
        cases = np.array([answer.case for answer in answers])
        owners = np.repeat(np.arange(len(answers)), list(map(len, by_answer)))
        near = gold.nearness(Predictions(cases, owners, columns.codes))
        self.right = list(map(add, self.right, near.right))
        self.found.update(near.found)
        self.surplus.update(near.surplus)
        self._add_methods(columns, owners.tolist())
        for name, texts, codes, counts in (
            ("with_words", columns.phrase, columns.by_words, self.by_words),
            ("with_code", columns.written, columns.by_code, self.by_codes),
        ):
            self.sums[name] += sum(map(bool, texts))
            counts.append(_count_alone(texts, codes, cases, owners, gold))
        self.sums["words_not_matched"] += list(compress(columns.by_words, columns.phrase)).count(None)
        flagged = defaultdict(list)
        for owner, item in zip(
            *(compress(each, columns.flags) for each in (owners.tolist(), items)), strict=True
        ):
            flagged[owner].append(ScoredItem(*item))
        for own in flagged.values():
            self._add_flags(own)

    def _add_methods(self, items: _Columns, owners: Sequence[int]) -> None:
        unmatched = list(compress(zip(owners, items.phrase, strict=True), map(not_, items.codes)))
        read = zip(owners, items.written, items.by_code, items.method, strict=True)
        invented = [
            (owner, code) for owner, code, valid, how in read if valid is None and code and how != WRITTEN
        ]
        self.sums["items"] += len(owners)
        self.sums["written"] += items.method.count(WRITTEN)
        self.sums["unmatched"] += len(unmatched)
        self.sums["invented"] += len(invented)
        self.phrases.update(_once_each((owner, text.casefold()) for owner, text in unmatched if text))
        self.inventions.update(_once_each(invented))

    def _add_flags(self, items: Sequence[ScoredItem]) -> None:
        """Count one answer's flagged items."""
        for flag in FLAGS:
            own = [(item, item.flags[flag]) for item in items if item.flags and flag in item.flags]
            self.sums[flag] += len(own)
            self.flagged_codes[flag].update({code for _, code in own if code})
            self.flagged_phrases[flag].update(
                {(item.phrase or "").casefold() for item, code in own if not code}
            )
            if flag == DISAGREE:
                self.words_gave.update(
                    (code, item.by_words[0]) for item, code in own if code and item.by_words
                )


def _read_json(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:  # The quicker parser refuses half of a surrogate pair, which a model may write.
        return json.loads(text)


def _count_alone(
    texts: Sequence[str | None],
    codes: Sequence[Sequence[str] | None],
    cases: Array,
    owners: Array,
    gold: BulkGold,
) -> tuple[int, int, int]:
    """The counts of one part of the items, given as its text and the codes that it stands for."""
    has_text, has_codes = (np.fromiter(map(bool, each), bool, len(each)) for each in (texts, codes))
    unmatched = defaultdict(list)
    for place in np.flatnonzero(has_text & ~has_codes).tolist():
        unmatched[owners[place]].append(texts[place])
    given = Predictions(cases, owners[has_codes], list(filter(None, codes)))
    return gold.count(given, list(map(distinct_unmatched, unmatched.values())))


def _once_each(texts: Iterable[tuple[int, str]]) -> list[str]:
    """Of (answer, text), each text once for each answer that has it."""
    return [text for _, text in set(texts)]
