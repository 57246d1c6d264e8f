"""Where the score went: what became of each row's answers, items and codes."""

import heapq
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from operator import not_
from typing import NamedTuple, get_args

from runner.codes import Vocabulary
from runner.matching.match import OUTSIDE, PANEL, UNRECORDED
from runner.results.counts import RowCounts
from runner.results.figures import Figures
from runner.results.summary import Summary
from runner.results.vocabularies import is_own, title_of, vocabulary_of
from runner.scoring.answers import WRITTEN, AnswerOutcome, ScoredItem
from runner.scoring.counts import Gold, f1, pooled
from runner.scoring.items import DISAGREE, FLAGS, distinct_unmatched
from runner.tasks import Task

FLAG_TEXTS = {
    OUTSIDE: (
        "Outside the pool",
        "The data's pool lacks this code or test. It counts as the pool's test of the same name, if there is "
        "one, and otherwise as a false positive.",
    ),
    PANEL: ("Panel expanded", "A panel counts as those of its tests that the pool has."),
    UNRECORDED: (
        "Not recorded",
        "The data cannot record this order, as with cultures. It is a false positive, "
        "however sensible it was.",
    ),
    DISAGREE: (
        "Code and words disagree",
        "The written code names something other than the words beside it, or the words were misread. "
        "The code was scored.",
    ),
}
"""Each flag's heading and explanation."""

NOTATION_TEXT = (
    "Words alone and codes alone score the same answers with the other part left out. Where every item has "
    "both, a wide gap means that the model miscodes, or that its words are misread."
)

_LISTED = 10


@dataclass(frozen=True)
class Common:
    """A code or a phrase, and the number of answers in which it went wrong."""

    name: str
    title: str | None
    answers: int
    in_gold: int | None = None
    """For a missed code, the number of answers that should have had it."""


@dataclass(frozen=True)
class Flagged:
    """The items with one of `FLAGS`."""

    items: int
    codes: Sequence[Common]
    phrases: Sequence[Common]
    """Of those that concern no code. They are model text, which may quote a record."""


@dataclass(frozen=True)
class ErrorAnalysis:
    """One row on one task."""

    task: Task
    label: str
    answers: int
    outcomes: Mapping[str, int]
    cut_off: int
    truncated: int
    reprompted: int
    micro_f1: float | None
    f1_before_reprompts: float | None
    items: int
    """`written`, `matched` and `unmatched` add up to this."""
    written: int
    """Items whose code was taken as written."""
    matched: int
    """Items that reached other codes: by their phrase, or as a panel's code does."""
    unmatched: int
    invented: int
    """Items with a code that does not exist. Each is also `matched` or `unmatched`, by its phrase."""
    exact: int
    """Distinct predicted codes that are right. With `near_misses` and `wrong`, they are all of them."""
    near_misses: Mapping[str, int]
    """Wrong codes by the finest level at which they are right, fine to coarse."""
    wrong: int
    missed: int
    most_missed: Sequence[Common]
    most_over_predicted: Sequence[Common]
    unmatched_phrases: Sequence[Common]
    """Model text, which may quote a record."""
    invented_codes: Sequence[Common]
    own_vocabulary: bool
    """False if the run's code pool is gone, so that titles and near misses follow another."""
    with_words: int
    with_code: int
    f1_by_words: float | None
    """Micro F1 of the items' words alone. None if no item has any, or they were not all matched."""
    f1_by_codes: float | None
    flagged: Mapping[str, Flagged] | None
    """None for answers scored by version 1, which flagged nothing."""


class _Columns(NamedTuple):
    """An answer's items, as a column for each field of `ScoredItem`. Version 1 left the last three empty."""

    written: Sequence[str | None] = ()
    phrase: Sequence[str | None] = ()
    codes: Sequence[Sequence[str]] = ()
    method: Sequence[str] = ()
    similarity: Sequence[float] = ()
    by_words: Sequence[Sequence[str] | None] = ()
    by_code: Sequence[Sequence[str] | None] = ()
    flags: Sequence[Mapping[str, str | None] | None] = ()


class _Totals:
    """The running totals of one row. A report reads over a million items, so counters get lists at once."""

    def __init__(self, levels: int) -> None:
        self.outcomes: Counter[str] = Counter()
        self.sums: Counter[str] = Counter()
        self.rights = [[0] * levels]
        self.by_words: list[tuple[int, int, int]] = []
        self.by_codes: list[tuple[int, int, int]] = []
        self.wanted: Counter[str] = Counter()
        self.missed: Counter[str] = Counter()
        self.surplus: Counter[str] = Counter()
        self.phrases: list[str] = []
        self.inventions: list[str] = []
        self.flagged_codes: dict[str, Counter[str]] = {flag: Counter() for flag in FLAGS}
        self.flagged_phrases: dict[str, Counter[str]] = {flag: Counter() for flag in FLAGS}
        self.words_gave: dict[str, str] = {}
        """For a code that disagreed with its words, a code that the words stood for."""

    def add(self, answers: Iterable[tuple[str, int, int, str, Gold]]) -> None:
        """Count (outcome, truncated, cut off, items as JSON, gold) for many answers."""
        wanted, missed, surplus = (list[str]() for _ in range(3))
        sums = self.sums
        for outcome, truncated, cut_off, stored, gold in answers:
            items = json.loads(stored)
            columns = _Columns(*zip(*items, strict=True))
            given, right = gold.measure(chain.from_iterable(columns.codes))
            self.outcomes[outcome] += 1
            sums["truncated"] += truncated
            sums["cut_off"] += cut_off
            sums["items"] += len(items)
            sums["written"] += columns.method.count(WRITTEN)
            sums["predicted"] += len(given)
            self.rights.append(right)
            wanted += gold.wanted
            missed += gold.wanted - given
            surplus += given - gold.wanted
            self._add_failures(columns)
            self._add_notations(columns, gold)
            if any(columns.flags):
                self._add_flags([ScoredItem(*item) for item in compress(items, columns.flags)])
        self.rights = [list(map(sum, zip(*self.rights, strict=True)))]
        self.wanted.update(wanted)
        self.missed.update(missed)
        self.surplus.update(surplus)

    def _add_failures(self, items: _Columns) -> None:
        """Count the items that matched nothing, and those whose code is invented."""
        if unmatched := list(compress(items.phrase, map(not_, items.codes))):
            self.sums["unmatched"] += len(unmatched)
            self.phrases += {phrase.casefold() for phrase in unmatched if phrase}
        read = zip(items.written, items.by_code or repeat(None), items.method, strict=False)
        if invented := [code for code, valid, method in read if valid is None and code and method != WRITTEN]:
            self.sums["invented"] += len(invented)
            self.inventions += set(invented)

    def _add_notations(self, items: _Columns, gold: Gold) -> None:
        for name, texts, codes, counts in (
            ("with_words", items.phrase, items.by_words, self.by_words),
            ("with_code", items.written, items.by_code, self.by_codes),
        ):
            given, found = list(filter(None, texts)), list(compress(codes, texts))
            self.sums[name] += len(given)
            self.sums[f"{name}_unread"] += found.count(None)
            unmatched = 0 if all(found) else distinct_unmatched(compress(given, map(not_, found)))
            counts.append(gold.count_pooled(chain.from_iterable(filter(None, found)), unmatched))

    def _add_flags(self, items: Sequence[ScoredItem]) -> None:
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


def analyse_errors(summary: Summary, task: Task, labels: Iterable[str] | None = None) -> list[ErrorAnalysis]:
    """For each row of a task, or each of `labels`, best first. The summary's store must still be open."""
    counts = summary.counts[task]
    vocabulary = vocabulary_of(counts.scope)
    wanted = set(counts.scope.labels if labels is None else labels)
    rows = {each.row.label: each for each in counts.rows if each.row.label in wanted}
    totals = {label: _Totals(len(vocabulary.levels)) for label in rows}
    places = {case_id: place for place, case_id in enumerate(counts.ids)}
    label_set = counts.scope.label_set()
    for page in counts.scope.pages():
        gold = {
            case_id: Gold(codes, vocabulary, label_set) for case_id, codes in page.gold() if case_id in places
        }
        for label, row in rows.items():
            totals[label].add(
                (outcome, truncated, cut_off, items, gold[case_id])
                for case_id, outcome, truncated, cut_off, items in page.items(label)
                if case_id in gold and row.scored[places[case_id]]
            )
    own, detailed = is_own(vocabulary, counts.scope), summary.invocation.scorers[task].get("scoring") != "1"
    return [
        _analysis(totals[label], line.figures, rows[label], vocabulary, own=own, detailed=detailed)
        for line in summary.results[task]
        if (label := line.figures.row.label) in totals
    ]


def _analysis(
    totals: _Totals, figures: Figures, row: RowCounts, vocabulary: Vocabulary, *, own: bool, detailed: bool
) -> ErrorAnalysis:
    sums, [right] = totals.sums, totals.rights
    coarser = reversed(range(len(vocabulary.levels) - 1))
    has_words = detailed and sums["with_words"] and not sums["with_words_unread"]
    return ErrorAnalysis(
        vocabulary.task,
        figures.row.label,
        answers=totals.outcomes.total(),
        outcomes={outcome: totals.outcomes[outcome] for outcome in get_args(AnswerOutcome)},
        cut_off=sums["cut_off"],
        truncated=sums["truncated"],
        reprompted=row.reprompted,
        micro_f1=figures.micro_f1.value,
        f1_before_reprompts=figures.first_f1.value,
        items=sums["items"],
        written=sums["written"],
        matched=sums["items"] - sums["written"] - sums["unmatched"],
        unmatched=sums["unmatched"],
        invented=sums["invented"],
        exact=right[-1],
        near_misses={vocabulary.levels[level]: right[level] - right[level + 1] for level in coarser},
        wrong=sums["predicted"] - right[0],
        missed=totals.missed.total(),
        most_missed=[
            Common(code, title_of(code, vocabulary), n, totals.wanted[code])
            for code, n in _top(totals.missed)
        ],
        most_over_predicted=[Common(code, title_of(code, vocabulary), n) for code, n in _top(totals.surplus)],
        unmatched_phrases=[Common(phrase, None, n) for phrase, n in _top(Counter(totals.phrases))],
        invented_codes=[Common(code, None, n) for code, n in _top(Counter(totals.inventions))],
        own_vocabulary=own,
        with_words=sums["with_words"],
        with_code=sums["with_code"],
        f1_by_words=f1(*pooled(totals.by_words)) if has_words else None,
        f1_by_codes=f1(*pooled(totals.by_codes)) if detailed and sums["with_code"] else None,
        flagged={flag: _flagged(totals, flag, vocabulary) for flag in FLAGS} if detailed else None,
    )


def _flagged(totals: _Totals, flag: str, vocabulary: Vocabulary) -> Flagged:
    def title(code: str) -> str:
        own = title_of(code, vocabulary) or "a code that is not known here"
        if flag != DISAGREE:
            return own
        other = totals.words_gave[code]
        return f"{own}; its words gave {other} {title_of(other, vocabulary) or ''}".rstrip()

    return Flagged(
        totals.sums[flag],
        [Common(code, title(code), n) for code, n in _top(totals.flagged_codes[flag])],
        [Common(phrase, None, n) for phrase, n in _top(totals.flagged_phrases[flag])],
    )


def _top(counter: Counter[str]) -> list[tuple[str, int]]:
    return heapq.nsmallest(_LISTED, counter.items(), key=lambda each: (-each[1], each[0]))
