"""Each row's figures on each task and over all tasks, with their intervals."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from runner.results.counts import RowCounts, TaskCounts
from runner.scoring.bootstrap import Array, Estimate, estimate, f1_terms, ratio, resample
from runner.scoring.counts import f1
from runner.store.records import LeaderboardRow
from runner.store.results import Scope
from runner.tasks import Task

_CASES_IN_MEMORY = 10_000


@dataclass(frozen=True)
class Level:
    name: str
    tp: int
    fp: int
    fn: int
    f1: Estimate

    @property
    def precision(self) -> float | None:
        """0 if nothing was predicted, and None if nothing was scored."""
        return None if self.f1.value is None else self.tp / max(self.tp + self.fp, 1)

    @property
    def recall(self) -> float | None:
        return None if self.f1.value is None else self.tp / max(self.tp + self.fn, 1)


@dataclass(frozen=True)
class Figures:
    """A row's figures on one task, or on all of them if `task` is None."""

    row: LeaderboardRow
    task: Task | None
    cases: int
    scored: int
    patients: int
    micro_f1: Estimate
    code_f1: Estimate
    """At the finest level alone."""
    mean_f1: Estimate
    """The mean of the levels' F1. Over all tasks, the mean of the tasks' means."""
    macro_f1: Estimate
    """The mean of the cases' own micro F1."""
    first_f1: Estimate
    """Micro F1 had there been no reprompts."""
    reprompt_rate: float | None
    truncated: int
    """How many answers were given on a record that was cut to fit the window."""
    cut_off: int
    """How many answers ended at the output cap."""
    repeat_f1: tuple[float, ...]
    """Each repeat's micro F1, if there is more than one."""
    cost_usd: float | None
    """What the distinct replies behind these answers cost, whichever run paid for them."""
    model_versions: tuple[str, ...]
    levels: tuple[Level, ...] = ()

    @property
    def repeat_sd(self) -> float | None:
        return float(np.std(self.repeat_f1, ddof=1)) if self.repeat_f1 else None


@dataclass(frozen=True)
class _Part:
    """One row on one task, resampled. `sums` is [resample, each level then `first` and `macro`, term]."""

    task_counts: TaskCounts
    row_counts: RowCounts
    sums: Array


@dataclass(frozen=True)
class _Replies:
    """Those behind one row's answers to one task. A reply may recur."""

    keys: Array
    """Hashed, to keep them small."""
    costs_usd: Array
    """NaN where unknown."""
    versions: set[str]

    @classmethod
    def of(cls, scope: Scope, label: str) -> "_Replies":
        keys, costs_usd, versions = array("q"), array("d"), set()
        for key, cost_usd, version in scope.replies(label):
            keys.append(hash(key))
            costs_usd.append(math.nan if cost_usd is None else cost_usd)
            if version:
                versions.add(version)
        return cls(np.asarray(keys), np.asarray(costs_usd), versions)


def figures_of(all_counts: Sequence[TaskCounts]) -> tuple[list[Figures], list[Figures]]:
    """The figures by task, and those over all tasks for the rows that have every task."""
    parts: dict[LeaderboardRow, list[_Part]] = {}
    for task_counts in all_counts:
        if task_counts.rows:
            sums = _resampled(task_counts)
            for index, row_counts in enumerate(task_counts.rows):
                parts.setdefault(row_counts.row, []).append(_Part(task_counts, row_counts, sums[:, index]))
    by_task, overall = [], []
    for row, own in parts.items():
        replies = [_Replies.of(part.task_counts.scope, row.label) for part in own]
        for part, used in zip(own, replies, strict=True):
            by_task.append(_figures([part], [used], part.task_counts.task))
        if len(own) == len(all_counts):
            overall.append(_figures(own, replies, None))
    return by_task, overall


def _resampled(task_counts: TaskCounts) -> Array:
    def of_cases(start: int) -> Array:
        cases = slice(start, start + _CASES_IN_MEMORY)
        terms = np.stack([_terms(row_counts, cases) for row_counts in task_counts.rows], axis=1)
        return resample(task_counts.patients[cases], terms)

    return reduce(np.add, map(of_cases, range(0, len(task_counts.ids) or 1, _CASES_IN_MEMORY)))


def _terms(row_counts: RowCounts, cases: slice) -> Array:
    levels = f1_terms(row_counts.counts[cases])
    own = ratio(levels.sum(axis=1))  # Within a label set, a case with no gold and no prediction has none.
    macro = np.stack([np.nan_to_num(own), row_counts.scored[cases] & ~np.isnan(own)], axis=-1)
    return np.concatenate([levels, f1_terms(row_counts.first_counts[cases])[:, None], macro[:, None]], axis=1)


def _figures(parts: Sequence[_Part], replies: Sequence[_Replies], task: Task | None) -> Figures:
    row = parts[0].row_counts.row
    patients = len(set().union(*(part.task_counts.patients_of(part.row_counts.scored) for part in parts)))
    known = all(part.row_counts.answers for part in parts)
    scales = [
        1.0 if len(parts) == 1 else part.task_counts.drawn / part.task_counts.selected for part in parts
    ]

    def scaled(arrays: Iterable[Array]) -> Array:
        return np.asarray(sum(scale * array for scale, array in zip(scales, arrays, strict=True)))

    def pooled(columns: slice) -> Estimate:
        terms = scaled(part.sums[:, columns].sum(axis=1) for part in parts)
        return estimate(ratio(terms), patients) if known else Estimate()

    means = np.mean([ratio(part.sums[:, :-2]).mean(axis=1) for part in parts], axis=0)
    repeats = scaled(part.row_counts.repeat_counts for part in parts).tolist()
    answers = sum(part.row_counts.answers for part in parts)
    return Figures(
        row,
        task,
        cases=sum(part.task_counts.cases for part in parts),
        scored=sum(int(part.row_counts.scored.sum()) for part in parts),
        patients=patients,
        micro_f1=pooled(slice(-2)),
        code_f1=pooled(slice(-3, -2)),
        mean_f1=estimate(means, patients),
        macro_f1=pooled(slice(-1, None)),
        first_f1=pooled(slice(-2, -1)),
        reprompt_rate=sum(part.row_counts.reprompted for part in parts) / answers if answers else None,
        truncated=sum(part.row_counts.truncated for part in parts),
        cut_off=sum(part.row_counts.cut_off for part in parts),
        repeat_f1=tuple(f1(*counts) for counts in repeats) if known and len(repeats) > 1 else (),
        cost_usd=0.0 if row.is_baseline else _cost_usd(replies),
        model_versions=tuple(sorted(set().union(*(each.versions for each in replies)))),
        levels=_levels(parts[0], patients) if task else (),
    )


def _levels(part: _Part, patients: int) -> tuple[Level, ...]:
    totals = part.row_counts.counts.sum(axis=0).tolist()
    return tuple(
        Level(name, tp, fp, fn, estimate(ratio(part.sums[:, index]), patients))
        for index, (name, (tp, fp, fn)) in enumerate(zip(part.task_counts.levels, totals, strict=True))
    )


def _cost_usd(replies: Sequence[_Replies]) -> float | None:
    """Unknown if any cost is, or if there are no replies, as with answers made elsewhere."""
    _, distinct = np.unique(np.concatenate([each.keys for each in replies]), return_index=True)
    total = math.fsum(np.concatenate([each.costs_usd for each in replies])[distinct])
    return round(total, 12) if len(distinct) and not math.isnan(total) else None
