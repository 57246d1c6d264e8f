"""Compare every two rows on the cases that both have scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np

from runner.results.counts import TaskCounts
from runner.scoring.bootstrap import Array, Interval, f1_terms, ratio, resample
from runner.scoring.paired import ALPHA, difference, holm, least_p
from runner.tasks import Task


@dataclass(frozen=True)
class TaskTerms:
    """The rows to compare on one task."""

    task: Task
    patients: Sequence[str]
    """Each case's."""
    scale: float
    """A case's weight over all tasks: above 1 if the task was stopped early."""
    terms: Mapping[str, Array]
    """By row name: [case, micro F1's numerator and denominator], zeros where not scored."""
    scored: Mapping[str, Array]
    """By row name, a mask. Within a label set, a scored case may have zeros too."""

    @classmethod
    def of(cls, task_counts: TaskCounts) -> "TaskTerms":
        terms = {
            row_counts.row.label: f1_terms(row_counts.counts.sum(axis=1)) for row_counts in task_counts.rows
        }
        scored = {row_counts.row.label: row_counts.scored for row_counts in task_counts.rows}
        scale = task_counts.drawn / task_counts.selected
        return cls(task_counts.task, task_counts.patients, scale, terms, scored)


@dataclass(frozen=True)
class Pair:
    """Micro F1 of `a` less that of `b`, where `a` is the higher. A `task` of None is all tasks."""

    task: Task | None
    a: str
    b: str
    cases: int
    patients: int
    f1_a: float
    f1_b: float
    difference: float
    ci: Interval | None
    """Of this difference taken alone: it is not corrected."""
    p: float
    p_holm: float = 1.0
    family: int = 1
    """The number of comparisons that `p_holm` is corrected for."""

    @property
    def differs(self) -> bool:
        return self.p_holm < ALPHA

    @property
    def too_few_patients(self) -> bool:
        """Whether even a lead on every patient could not stand up to the correction."""
        return not self.differs and least_p(self.patients) * self.family >= ALPHA

    def as_json(self) -> dict[str, Any]:
        ci = self.ci and list(self.ci)
        return {**vars(self), "task": self.task or "overall", "ci": ci, "significant": self.differs}


@dataclass(frozen=True)
class _SharedCases:
    """Two rows on their shared cases of one task. Patients are masks over those of all tasks."""

    scale: float
    cases: int
    patients: Array
    differing: Array
    sums: tuple[Array, Array]


def compare_rows(all_terms: Sequence[TaskTerms], *, against: str | None = None) -> list[Pair]:
    """Every pair (or those with the row `against`) on each task and, given several, over all tasks.

    Holm's correction covers two families: the pairs over all tasks, which is the benchmark's primary
    figure, and the pairs of all the single tasks together.
    """
    if all(len(task_terms.terms) < 2 for task_terms in all_terms):
        return []
    everyone: dict[str, int] = {}
    people = [
        np.array([everyone.setdefault(patient, len(everyone)) for patient in task_terms.patients], int)
        for task_terms in all_terms
    ]
    by_task = [
        _shared_cases(task_terms, own, len(everyone), against)
        for task_terms, own in zip(all_terms, people, strict=True)
    ]
    pairs = [
        _pair(task_terms.task, names, [overlap])
        for task_terms, overlaps in zip(all_terms, by_task, strict=True)
        for names, overlap in overlaps.items()
    ]
    if len(all_terms) < 2:
        return _corrected(pairs)
    everywhere = [names for names in by_task[0] if all(names in overlaps for overlaps in by_task)]
    overall = [_pair(None, names, [overlaps[names] for overlaps in by_task]) for names in everywhere]
    return _corrected(pairs) + _corrected(overall)


def _corrected(pairs: Sequence[Pair | None]) -> list[Pair]:
    family = [pair for pair in pairs if pair]
    adjusted = holm([pair.p for pair in family])
    return [replace(pair, p_holm=p, family=len(family)) for pair, p in zip(family, adjusted, strict=True)]


def _shared_cases(
    task_terms: TaskTerms, people: Array, population: int, against: str | None
) -> dict[tuple[str, str], _SharedCases]:
    scored = task_terms.scored
    shared = {
        (a, b): both
        for a, b in combinations(sorted(scored), 2)
        if against in (None, a, b) and (both := scored[a] & scored[b]).any()
    }
    if not shared:
        return {}
    # In a complete run all pairs share the same cases, and each row is resampled once.
    sides = {(name, both.tobytes()): both for names, both in shared.items() for name in names}
    columns = [(task_terms.terms[name] * both[:, None]).astype(np.int32) for (name, _), both in sides.items()]
    resampled = resample(task_terms.patients, np.stack(columns, axis=1))
    # Each row's sums are read once for each of its pairs, which is quicker if they lie together.
    sums = dict(zip(sides, np.ascontiguousarray(resampled.swapaxes(0, 1)), strict=True))

    def patients_of(cases: Array) -> Array:
        return np.bincount(people[cases], minlength=population) > 0

    return {
        (a, b): _SharedCases(
            task_terms.scale,
            int(both.sum()),
            patients_of(both),
            patients_of(both & np.logical_or(*(task_terms.terms[a] != task_terms.terms[b]).T)),
            (sums[a, both.tobytes()], sums[b, both.tobytes()]),
        )
        for (a, b), both in shared.items()
    }


def _pair(task: Task | None, names: tuple[str, str], overlaps: Sequence[_SharedCases]) -> Pair | None:
    """None if a row has no F1 there, for want of any gold or prediction within a label set."""
    f1 = [
        ratio(reduce(np.add, (it.sums[side] if task else it.sums[side] * it.scale for it in overlaps)))
        for side in (0, 1)
    ]
    if np.isnan([f1[0][0], f1[1][0]]).any():
        return None
    a, b = (0, 1) if f1[0][0] >= f1[1][0] else (1, 0)
    patients = int(np.any([overlap.patients for overlap in overlaps], axis=0).sum())
    differing = int(np.any([overlap.differing for overlap in overlaps], axis=0).sum())
    found = difference(f1[a] - f1[b], patients=patients, differing=differing)
    cases = sum(overlap.cases for overlap in overlaps)
    return Pair(
        task, names[a], names[b], cases, patients, float(f1[a][0]), float(f1[b][0]),
        found.value, found.ci, found.p,
    )  # fmt: skip
