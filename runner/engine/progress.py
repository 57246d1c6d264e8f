"""Running totals, which the engine writes and a display reads. Reading costs the same at any size."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from runner.ask.budget import total_usd
from runner.ask.cache import CallStats
from runner.scoring.counts import f1
from runner.tasks import Task

_RECENT = 200

Totals = tuple[int, int, int]
"""True positives, false positives and false negatives, over all levels."""


@dataclass
class TaskProgress(CallStats):
    """One row on one task, or the sum of several."""

    total: int = 0
    done: int = 0
    failures: int = 0
    reprompted: int = 0
    doubtful: int = 0
    """Answers that rest on an earlier version's overflow or unfinished reply."""
    tp: int = 0
    fp: int = 0
    fn: int = 0

    @property
    def micro_f1(self) -> float | None:
        return f1(self.tp, self.fp, self.fn) if self.done else None

    def add(self, totals: Totals, reprompts: int, sign: int = 1) -> None:
        self.done += sign
        self.reprompted += sign * (reprompts > 0)
        self.tp += sign * totals[0]
        self.fp += sign * totals[1]
        self.fn += sign * totals[2]


def combined(parts: Iterable[TaskProgress]) -> TaskProgress:
    values = [vars(part) for part in parts]
    sums: dict[str, Any] = {}
    for name in (each.name for each in fields(TaskProgress)):
        column = [each[name] for each in values]
        sums[name] = total_usd(column) if name.endswith("_usd") else sum(column)
    return TaskProgress(**sums)


@dataclass
class RowProgress:
    label: str
    tasks: dict[Task, TaskProgress]
    stopped: bool = False
    _finishes: deque[float] = field(default_factory=lambda: deque(maxlen=_RECENT))

    @property
    def left(self) -> int:
        return sum(task.total - task.done - task.failures for task in self.tasks.values())

    def tick(self) -> None:
        self._finishes.append(time.monotonic())

    @property
    def eta_s(self) -> float | None:
        """At the pace of the latest answers. None until there is one to go by."""
        if self.stopped or self.left <= 0:
            return 0
        answers = len(self._finishes) - 1
        return self.left * (time.monotonic() - self._finishes[0]) / answers if answers > 0 else None


@dataclass
class Progress:
    run: str
    rows: list[RowProgress]
    budget_usd: float | None = None
    run_usd: float | None = 0.0
    """The run's lifetime spend when this invocation began."""
    notes: list[str] = field(default_factory=list)
    """What the user should be told at once. It only grows."""
    problems: list[str] = field(default_factory=list)
    """The notes that say why the run is incomplete."""
    jobs: list[dict[str, str]] = field(default_factory=list)
    """For each model, what its batch jobs are doing, by their ids."""
    began: float = field(default_factory=time.monotonic)

    @property
    def whole(self) -> TaskProgress:
        return combined(task for row in self.rows for task in row.tasks.values())

    @property
    def job_statuses(self) -> list[str]:
        return [status for statuses in self.jobs for status in list(statuses.values())]

    @property
    def eta_s(self) -> float | None:
        etas = [row.eta_s for row in self.rows]
        return None if None in etas else max(eta or 0 for eta in etas)

    def start(self) -> None:
        """Time runs from the first request, not from the loading before it."""
        self.began = time.monotonic()
        for row in self.rows:
            row.tick()

    def announce(self, text: str) -> None:
        self.notes.append(text)

    def report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            self.announce(problem)
