"""Where the score went: what became of each row's answers, items and codes."""

import heapq
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from runner.codes import Vocabulary
from runner.results.figures import Figures
from runner.results.summary import Summary
from runner.results.vocabularies import is_own, vocabulary_of
from runner.scoring.answers import AnswerOutcome, ScoredItem
from runner.scoring.counts import Gold
from runner.scoring.scorer import WRITTEN
from runner.tasks import Task

_LISTED = 10
_WRITTEN, _PHRASE, _CODES, _METHOD = map(ScoredItem._fields.index, ("written", "phrase", "codes", "method"))


@dataclass(frozen=True)
class Common:
    """A code or a phrase, and the number of answers in which it went wrong."""

    name: str
    title: str | None
    answers: int
    in_gold: int | None = None
    """For a missed code, the number of answers that should have had it."""


@dataclass(frozen=True)
class Losses:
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
    """Items with a valid code."""
    matched: int
    """Items that their phrase took to a code."""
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


class _Account:
    """The running totals of one row."""

    def __init__(self, levels: int) -> None:
        self.outcomes: Counter[str] = Counter()
        self.cut_off = self.truncated = self.items = self.written = self.unmatched = self.invented = 0
        self.predicted = 0
        self.right = [0] * levels
        self.wanted: Counter[str] = Counter()
        self.missed: Counter[str] = Counter()
        self.surplus: Counter[str] = Counter()
        self.phrases: Counter[str] = Counter()
        self.inventions: Counter[str] = Counter()

    def add(self, answers: Iterable[tuple[str, int, int, str, Gold]]) -> None:
        """Count (outcome, truncated, cut off, items as JSON, gold) for many answers.

        A report reads over a million items, so they stay in their stored form, `ScoredItem` as a list, and
        each counter is updated once.
        """
        rights = [self.right]
        wanted, missed, surplus, phrases, inventions = (list[str]() for _ in range(5))
        for outcome, truncated, cut_off, stored, gold in answers:
            items = json.loads(stored)
            others = [item for item in items if item[_METHOD] != WRITTEN]
            invented = [item[_WRITTEN] for item in others if item[_WRITTEN]]
            unmatched = [item[_PHRASE] for item in others if not item[_CODES]]
            given, right = gold.measure({code for item in items for code in item[_CODES]})
            self.outcomes[outcome] += 1
            self.truncated += truncated
            self.cut_off += cut_off
            self.items += len(items)
            self.written += len(items) - len(others)
            self.unmatched += len(unmatched)
            self.invented += len(invented)
            inventions += set(invented)
            phrases += {phrase.casefold() for phrase in unmatched if phrase}
            self.predicted += len(given)
            rights.append(right)
            wanted += gold.wanted
            missed += gold.wanted - given
            surplus += given - gold.wanted
        self.right = list(map(sum, zip(*rights, strict=True)))
        self.wanted.update(wanted)
        self.missed.update(missed)
        self.surplus.update(surplus)
        self.phrases.update(phrases)
        self.inventions.update(inventions)


def losses(summary: Summary, task: Task, labels: Iterable[str] | None = None) -> list[Losses]:
    """For each row of a task, or each of `labels`, best first. The summary's store must still be open."""
    task_counts = summary.counts[task]
    vocabulary = vocabulary_of(task_counts.scope)
    wanted = set(task_counts.scope.labels if labels is None else labels)
    by_row = {
        row_counts.row.label: row_counts for row_counts in task_counts.rows if row_counts.row.label in wanted
    }
    accounts = {label: _Account(len(vocabulary.levels)) for label in by_row}
    places = {case_id: place for place, case_id in enumerate(task_counts.ids)}
    for page in task_counts.scope.pages():
        gold = {case_id: Gold(codes, vocabulary) for case_id, codes in page.gold() if case_id in places}
        for label, row_counts in by_row.items():
            accounts[label].add(
                (outcome, truncated, cut_off, items, gold[case_id])
                for case_id, outcome, truncated, cut_off, items in page.items(label)
                if case_id in gold and row_counts.scored[places[case_id]]
            )
    own = is_own(vocabulary, task_counts.scope)
    return [
        _close(accounts[label], line.figures, by_row[label].reprompted, vocabulary, own)
        for line in summary.results[task]
        if (label := line.figures.row.label) in accounts
    ]


def _close(account: _Account, figures: Figures, reprompted: int, vocabulary: Vocabulary, own: bool) -> Losses:
    right, coarser = account.right, reversed(range(len(vocabulary.levels) - 1))
    return Losses(
        vocabulary.task,
        figures.row.label,
        answers=account.outcomes.total(),
        outcomes={outcome: account.outcomes[outcome] for outcome in get_args(AnswerOutcome)},
        cut_off=account.cut_off,
        truncated=account.truncated,
        reprompted=reprompted,
        micro_f1=figures.micro_f1.value,
        f1_before_reprompts=figures.first_f1.value,
        items=account.items,
        written=account.written,
        matched=account.items - account.written - account.unmatched,
        unmatched=account.unmatched,
        invented=account.invented,
        exact=right[-1],
        near_misses={vocabulary.levels[level]: right[level] - right[level + 1] for level in coarser},
        wrong=account.predicted - right[0],
        missed=account.missed.total(),
        most_missed=[
            Common(code, vocabulary.title(code), n, account.wanted[code]) for code, n in _top(account.missed)
        ],
        most_over_predicted=[Common(code, vocabulary.title(code), n) for code, n in _top(account.surplus)],
        unmatched_phrases=[Common(phrase, None, n) for phrase, n in _top(account.phrases)],
        invented_codes=[Common(code, None, n) for code, n in _top(account.inventions)],
        own_vocabulary=own,
    )


def _top(counter: Counter[str]) -> list[tuple[str, int]]:
    return heapq.nsmallest(_LISTED, counter.items(), key=lambda each: (-each[1], each[0]))
