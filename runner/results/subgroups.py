"""Micro F1 within each group of cases: by sex, age band, service and so on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from runner.cases.names import field_name
from runner.errors import InputError
from runner.results.counts import TaskCounts
from runner.scoring.bootstrap import Estimate, estimate, f1_terms, ratio, resample
from runner.tasks import Task

STANDARD_GROUPS = (
    "sex", "age_band", "race", "insurance", "language", "marital_status", "admission_type",
    "admission_location", "discharge_location", "died_in_hospital", "service", "care_unit",
    "diagnosis_chapter",
)  # fmt: skip
SMALL_BELOW = 30
"""Patients."""
NOT_GIVEN = "(not given)"
RARER = "(rarer values)"


@dataclass(frozen=True, slots=True)
class Subgroup:
    """One row's score on the cases whose `group` has this `value`. A case may have several values."""

    task: Task
    group: str
    value: str
    label: str
    cases: int
    patients: int
    micro_f1: Estimate

    @property
    def small(self) -> bool:
        return self.patients < SMALL_BELOW

    def as_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "group": self.group,
            "value": self.value,
            "label": self.label,
            "cases": self.cases,
            "patients": self.patients,
            "micro_f1": self.micro_f1.value,
            "ci": self.micro_f1.ci and list(self.micro_f1.ci),
            "small": self.small,
        }


def subgroups(
    task_counts: TaskCounts, *, least_patients: Callable[[str], int] = lambda _: 1
) -> Iterator[Subgroup]:
    """Each group, value and row in turn.

    A value with fewer than `least_patients(group)` is not named: such values are pooled, and the pool is
    left out if it is still too small, as is a group with no value to name.
    """
    if not task_counts.rows:
        return
    terms = np.stack([f1_terms(row_counts.counts.sum(axis=1)) for row_counts in task_counts.rows], axis=1)
    people = np.unique(np.array(task_counts.patients, object), return_inverse=True)[1]
    for group, values in _members(task_counts).items():
        for value, members in _nameable(values, task_counts.patients, least_patients(group)).items():
            index = np.array(members)
            figures = ratio(resample([task_counts.patients[member] for member in members], terms[index]))
            for column, row_counts in enumerate(task_counts.rows):
                if len(scored := index[row_counts.scored[index]]):
                    patients = len(set(people[scored].tolist()))
                    found = estimate(figures[:, column], patients)
                    yield Subgroup(
                        task_counts.task, group, value, row_counts.row.label, len(scored), patients, found
                    )


def chosen_subgroups(
    all_counts: Sequence[TaskCounts], labels: Sequence[str], groups: str | None
) -> list[Subgroup]:
    """The subgroups of those rows, in the comma-separated `groups` or in all."""
    found = [each for task_counts in all_counts for each in subgroups(task_counts) if each.label in labels]
    present = list(dict.fromkeys(each.group for each in found))
    wanted = present if groups is None else [field_name(name) for name in groups.split(",")]
    if unknown := [name for name in wanted if name not in present]:
        raise InputError(
            f"No scored case has the group {unknown[0]!r}. They have: {', '.join(present) or 'none'}."
        )
    return [each for each in found if each.group in wanted]


def _members(task_counts: TaskCounts) -> dict[str, dict[str, list[int]]]:
    """The places among the task's cases of each value's cases, by group: the standard groups first."""
    places = task_counts.places
    found: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for case_id, groups in task_counts.scope.groups():
        for group, values in groups.items() if case_id in places else ():
            for value in dict.fromkeys(values):
                found[group][value].append(places[case_id])
    members = {}
    for group in (name for name in dict.fromkeys([*STANDARD_GROUPS, *sorted(found)]) if name in found):
        members[group] = dict(sorted(found[group].items(), key=lambda each: _natural(each[0])))
        if rest := sorted(set(places.values()).difference(*found[group].values())):
            members[group][NOT_GIVEN] = rest
    return members


def _natural(value: str) -> list[str]:
    """Puts `5-17` before `18-34`."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", value.casefold())]


def _nameable(values: Mapping[str, list[int]], patients: Sequence[str], least: int) -> dict[str, list[int]]:
    def enough(members: Sequence[int]) -> bool:
        return len({patients[member] for member in members}) >= least

    named = {value: members for value, members in values.items() if enough(members)}
    rarer = sorted({member for value, members in values.items() if value not in named for member in members})
    if not named.keys() - {NOT_GIVEN}:
        return {}
    return {**named, RARER: rarer} if rarer and enough(rarer) else named
