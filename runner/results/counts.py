"""Load a run's counts as arrays, by task and row."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runner.scoring.bootstrap import Array
from runner.store.records import LeaderboardRow
from runner.store.results import Scope
from runner.tasks import Task

_NO_BRACKETS = str.maketrans("", "", "[]")


@dataclass(frozen=True)
class RowCounts:
    """One row's counts on one task. Arrays run over the task's cases, and hold zeros where not scored."""

    row: LeaderboardRow
    scored: Array
    """Whether each case has all its repeats. A case with only some would weigh less, so it waits."""
    counts: Array
    """[case, level, (tp, fp, fn)], summed over repeats."""
    first_counts: Array
    """[case, (tp, fp, fn)] before any reprompt, summed over repeats and levels."""
    repeat_counts: Array
    """[repeat, (tp, fp, fn)], summed over cases and levels."""
    answers: int
    reprompted: int
    truncated: int
    cut_off: int


@dataclass(frozen=True)
class TaskCounts:
    scope: Scope
    ids: list[str]
    """The selected cases that any row has answered."""
    patients: list[str]
    cases: int
    """How many cases each row should cover."""
    selected: int
    drawn: int
    """More than `selected` if the task was stopped early. Both count all shards."""
    rows: list[RowCounts]

    @property
    def task(self) -> Task:
        return self.scope.task

    @property
    def levels(self) -> list[str]:
        return self.scope.levels

    @cached_property
    def places(self) -> dict[str, int]:
        """Each case's place in `ids`, and so in the rows' arrays."""
        return {case_id: place for place, case_id in enumerate(self.ids)}

    def patients_of(self, chosen: Array) -> set[str]:
        """The patients of the cases where the mask `chosen` is true."""
        return {self.patients[index] for index in np.flatnonzero(chosen).tolist()}


def load_counts(scope: Scope) -> TaskCounts:
    patients, selected = scope.patients(), scope.size()
    places = {case_id: place for place, case_id in enumerate(patients)}
    by_row = [_row_counts(scope, row, places) for row in scope.run.rows if scope.task in row.tasks]
    drawn = scope.invocation.sizes.get(scope.task, selected)
    cases = len(scope.selected())
    return TaskCounts(scope, list(patients), [*patients.values()], cases, selected, drawn, by_row)


def _row_counts(scope: Scope, row: LeaderboardRow, places: Mapping[str, int]) -> RowCounts:
    pages = [_read_page(page, row.label, places) for page in list(scope.pages()) or [scope]]
    fields, counts, first_counts = map(np.concatenate, zip(*pages, strict=True))
    repeats = scope.sources[row.label].repeats
    scored = np.bincount(fields[:, 0], minlength=len(places)) >= repeats
    kept = scored[fields[:, 0]]
    place, repeat, reprompts, truncated, cut_off = fields[kept].T
    return RowCounts(
        row,
        scored,
        counts=_sum_by(place, counts[kept], len(places)),
        first_counts=_sum_by(place, first_counts[kept], len(places)),
        repeat_counts=_sum_by(repeat, counts.sum(axis=1)[kept], repeats),
        answers=len(place),
        reprompted=int((reprompts > 0).sum()),
        truncated=int(truncated.sum()),
        cut_off=int(cut_off.sum()),
    )


def _read_page(page: Scope, label: str, places: Mapping[str, int]) -> tuple[Array, Array, Array]:
    """By answer: (place, repeat, reprompts, truncated, cut off), its counts, and its pooled first counts."""
    # Another process may be adding answers, to cases that were not there a moment ago.
    found = [answer for answer in page.counts(label) if answer[0] in places]
    fields = [(places[answer[0]], *answer[1:3], *answer[5:]) for answer in found]
    shape = (len(page.levels), 3)
    return (
        np.array(fields, np.int32).reshape(-1, 5),
        _numbers([answer[3] for answer in found], shape),
        _numbers([answer[4] for answer in found], shape).sum(axis=1),
    )


def _numbers(arrays: list[str], shape: tuple[int, ...]) -> Array:
    """JSON arrays of one shape, read without making a Python object of each number."""
    text = ",".join(arrays).translate(_NO_BRACKETS)
    return np.fromstring(text, np.int32, len(arrays) * math.prod(shape), sep=",").reshape(-1, *shape)


def _sum_by(index: Array, values: Array, size: int) -> Array:
    sums = np.zeros((size, *values.shape[1:]), values.dtype)
    np.add.at(sums, index, values)
    return sums
