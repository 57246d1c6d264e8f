"""Load a run's counts as arrays, by task and row."""

import math
from collections.abc import Mapping, Sequence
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
    """Page by page, so that little more than the result is in memory."""
    rows = [row for row in scope.run.rows if scope.task in row.tasks]
    ids: list[str] = []
    patients: list[str] = []
    parts: list[list[RowCounts]] = [[] for _ in rows]
    for page in list(scope.pages()) or [scope]:
        known = page.patients()
        places = {case_id: place for place, case_id in enumerate(known)}
        ids += filter(known.__contains__, page.selected())  # The scope's strings, not the query's copies.
        patients += known.values()
        for row, own in zip(rows, parts, strict=True):
            own.append(_row_counts(page, row, places))
    drawn = scope.invocation.sizes.get(scope.task, scope.size())
    return TaskCounts(
        scope, ids, patients, len(scope.selected()), scope.size(), drawn, [*map(_joined, parts)]
    )


def _joined(parts: Sequence[RowCounts]) -> RowCounts:
    return RowCounts(
        parts[0].row,
        scored=np.concatenate([part.scored for part in parts]),
        counts=np.concatenate([part.counts for part in parts]),
        first_counts=np.concatenate([part.first_counts for part in parts]),
        repeat_counts=np.sum([part.repeat_counts for part in parts], axis=0),
        answers=sum(part.answers for part in parts),
        reprompted=sum(part.reprompted for part in parts),
        truncated=sum(part.truncated for part in parts),
        cut_off=sum(part.cut_off for part in parts),
    )


def _row_counts(scope: Scope, row: LeaderboardRow, places: Mapping[str, int]) -> RowCounts:
    levels = len(scope.levels)
    # Another process may be adding answers, to cases that were not there a moment ago.
    found = [answer for answer in scope.counts(row.label) if answer[0] in places]
    place = np.array([places[answer[0]] for answer in found], int)
    repeat = np.array([answer[1] for answer in found], int)
    repeats = scope.sources[row.label].repeats
    scored = np.bincount(place, minlength=len(places)) >= repeats
    kept = scored[place]
    counts = _numbers([answer[3] for answer in found], (levels, 3))[kept]
    first_counts = _numbers([answer[4] for answer in found], (levels, 3))[kept]
    return RowCounts(
        row,
        scored,
        counts=_sum_by(place[kept], counts, len(places)),
        first_counts=_sum_by(place[kept], first_counts.sum(axis=1), len(places)),
        repeat_counts=_sum_by(repeat[kept], counts.sum(axis=1), repeats),
        answers=int(kept.sum()),
        reprompted=int(np.array([answer[2] > 0 for answer in found], bool)[kept].sum()),
        truncated=int(np.array([answer[5] for answer in found], bool)[kept].sum()),
        cut_off=int(np.array([answer[6] for answer in found], bool)[kept].sum()),
    )


def _numbers(arrays: list[str], shape: tuple[int, ...]) -> Array:
    """JSON arrays of one shape, read without making a Python object of each number."""
    text = ",".join(arrays).translate(_NO_BRACKETS)
    return np.fromstring(text, np.int32, len(arrays) * math.prod(shape), sep=",").reshape(-1, *shape)


def _sum_by(index: Array, values: Array, size: int) -> Array:
    sums = np.zeros((size, *values.shape[1:]), values.dtype)
    np.add.at(sums, index, values)
    return sums
