"""Where the score went: what became of each row's answers, items and codes."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from runner.codes import Vocabulary
from runner.matching.match import OUTSIDE, PANEL, UNRECORDED
from runner.results.counts import RowCounts
from runner.results.error_totals import ErrorTotals, StoredAnswer
from runner.results.figures import Figures
from runner.results.summary import Summary
from runner.results.vocabularies import is_own, title_of, vocabulary_of
from runner.scoring.answers import AnswerOutcome
from runner.scoring.bulk import BulkGold
from runner.scoring.counts import f1, pooled
from runner.scoring.items import DISAGREE, FLAGS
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


def analyse_errors(summary: Summary, task: Task, labels: Iterable[str] | None = None) -> list[ErrorAnalysis]:
    """For each row of a task, or each of `labels`, best first. The summary's store must still be open."""
    counts = summary.counts[task]
    vocabulary = vocabulary_of(counts.scope)
    wanted = set(counts.scope.labels if labels is None else labels)
    rows = {each.row.label: each for each in counts.rows if each.row.label in wanted}
    totals = {label: ErrorTotals(len(vocabulary.levels)) for label in rows}
    places = counts.places
    label_set = counts.scope.label_set()
    for page in counts.scope.pages():
        codes = {case_id: own for case_id, own in page.gold() if case_id in places}
        gold = BulkGold(list(codes.values()), vocabulary, label_set)
        numbers = {case_id: number for number, case_id in enumerate(codes)}
        for label, row in rows.items():
            totals[label].add(
                [
                    StoredAnswer(numbers[case_id], outcome, truncated, cut_off, items)
                    for case_id, outcome, truncated, cut_off, items in page.items(label)
                    if case_id in numbers and row.scored[places[case_id]]
                ],
                gold,
            )
    own, detailed = is_own(vocabulary, counts.scope), summary.invocation.scorers[task].get("scoring") != "1"
    return [
        _analysis(totals[label], line.figures, rows[label], vocabulary, own=own, detailed=detailed)
        for line in summary.results[task]
        if (label := line.figures.row.label) in totals
    ]


def _analysis(
    totals: ErrorTotals,
    figures: Figures,
    row: RowCounts,
    vocabulary: Vocabulary,
    *,
    own: bool,
    detailed: bool,
) -> ErrorAnalysis:
    sums, right, missed = totals.sums, totals.right, totals.wanted - totals.found
    coarser = reversed(range(len(vocabulary.levels) - 1))
    has_words = detailed and sums["with_words"] and not sums["words_not_matched"]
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
        wrong=totals.found.total() + totals.surplus.total() - right[0],
        missed=missed.total(),
        most_missed=[
            Common(code, title_of(code, vocabulary), n, totals.wanted[code]) for code, n in _top(missed)
        ],
        most_over_predicted=[Common(code, title_of(code, vocabulary), n) for code, n in _top(totals.surplus)],
        unmatched_phrases=[Common(phrase, None, n) for phrase, n in _top(totals.phrases)],
        invented_codes=[Common(code, None, n) for code, n in _top(totals.inventions)],
        own_vocabulary=own,
        with_words=sums["with_words"],
        with_code=sums["with_code"],
        f1_by_words=f1(*pooled(totals.by_words)) if has_words else None,
        f1_by_codes=f1(*pooled(totals.by_codes)) if detailed and sums["with_code"] else None,
        flagged={flag: _flagged(totals, flag, vocabulary) for flag in FLAGS} if detailed else None,
    )


def _flagged(totals: ErrorTotals, flag: str, vocabulary: Vocabulary) -> Flagged:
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
