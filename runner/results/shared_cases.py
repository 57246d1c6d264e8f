"""Choose the rows and cases of a table, from the cases that each row has answered."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

from runner.tasks import Task

DISJOINT = "no case in common with the other rows"

Answered = Mapping[str, Set[str]]
"""On one task: each row's case ids, by label."""


@dataclass(frozen=True)
class Shared:
    """One task's part of a table."""

    labels: list[str]
    cases: Set[str]
    left_out: Mapping[str, str]
    """Why, by label."""
    other_cases: int
    """How many cases some of its rows have answered, but not all."""


@dataclass(frozen=True)
class Advice:
    """A `--min-cases` that would give up a few small rows for many more cases."""

    min_cases: int
    labels: list[str]
    cases: Mapping[Task, int]


def share(answered: Answered, min_cases: int = 1) -> Shared:
    """The cases that the rows have in common. The rows with most cases are taken first, and one that would
    leave none is left out. `min_cases` never asks for more cases than the task's widest row has.
    """
    widest_first = sorted(answered, key=lambda label: -len(answered[label]))
    cases = answered[widest_first[0]] if answered else set()
    least, left_out = min(min_cases, len(cases)), {}
    for label in widest_first:
        if not (own := answered[label]):
            left_out[label] = "no answers"
        elif len(own) < least:
            left_out[label] = "fewer cases than --min-cases"
        elif cases.isdisjoint(own):
            left_out[label] = DISJOINT
        else:
            cases = cases & own
    labels = [label for label in answered if label not in left_out]
    any_row = set[str]().union(*(answered[label] for label in labels))
    return Shared(labels, cases, left_out, len(any_row) - len(cases))


def widened(shared: Shared, answered: Answered) -> Shared:
    """The same rows, with every case that any of them has answered."""
    return replace(shared, cases=set[str]().union(*(answered[it] for it in shared.labels)), other_cases=0)


def advise(by_task: Mapping[Task, Answered], min_cases: int) -> Advice | None:
    """The `min_cases` with which the table would hold the most answers, unless that is the present one."""
    sizes = {len(own) for answered in by_task.values() for own in answered.values()}
    tables = {
        least: {task: share(answered, least) for task, answered in by_task.items()}
        for least in [min_cases, *sorted(size for size in sizes if size > min_cases)]
    }
    best = max(tables, key=lambda least: sum(len(it.labels) * len(it.cases) for it in tables[least].values()))
    if best == min_cases:
        return None
    now, then = tables[min_cases], tables[best]
    lost = (label for task in now for label in now[task].labels if label not in then[task].labels)
    gains = {task: len(then[task].cases) for task in now if len(then[task].cases) > len(now[task].cases)}
    return Advice(best, list(dict.fromkeys(lost)), gains)
