"""Running totals, which the engine writes and a display reads. Reading costs the same at any size."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any

from runner.ask.cache import CallStats
from runner.engine.eta import AnswerRate
from runner.provider import embedded
from runner.provider.prices import total_usd
from runner.scoring.counts import f1
from runner.tasks import Task

_NOTICEABLE_S = 1

Totals = tuple[int, int, int]
"""True positives, false positives and false negatives, over all levels."""


@dataclass
class TaskProgress(CallStats):
    """One row on one task, or the sum of several."""

    total: int = 0
    done: int = 0
    unscored: int = 0
    """Answers whose replies are paid for and stored, and that wait for matching."""
    failures: int = 0
    reprompted: int = 0
    doubtful: int = 0
    """Answers that rest on an earlier version's overflow or unfinished reply."""
    tp: int = 0
    fp: int = 0
    fn: int = 0

    @property
    def answered(self) -> int:
        """Scored or not. Under `--precision`, some unscored ones may lie past the total."""
        return min(self.done + self.unscored, self.total)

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
    is_rate_limited: Callable[[], bool] = lambda: False
    _rate: AnswerRate = field(default_factory=AnswerRate)
    _unscored_since: float = 0.0

    @property
    def left(self) -> int:
        return sum(task.total - task.done - task.failures for task in self.tasks.values())

    @property
    def unscored(self) -> int:
        return sum(task.unscored for task in self.tasks.values())

    @property
    def waits_for(self) -> list[str]:
        """What holds the row up, other than its model."""
        if self.stopped or self.left <= 0:
            return []
        is_matching = self.unscored and time.monotonic() - self._unscored_since >= _NOTICEABLE_S
        is_limited = self.left > self.unscored and self.is_rate_limited()
        return ["rate limit"] * is_limited + ["matching"] * bool(is_matching)

    @contextmanager
    def scoring(self, task: Task) -> Iterator[None]:
        if not self.unscored:
            self._unscored_since = time.monotonic()
        self.tasks[task].unscored += 1
        try:
            yield
        finally:
            self.tasks[task].unscored -= 1

    def tick(self) -> None:
        self._rate.add(time.monotonic())

    @property
    def eta_s(self) -> float | None:
        """At the pace of the latest answers. None until that is steady."""
        if self.stopped or self.left <= 0:
            return 0
        rate = self._rate.per_second(time.monotonic())
        return self.left / rate if rate else None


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
    embedded_activity: Callable[[], str | None] = embedded.activity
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

    def announce(self, text: str) -> None:
        self.notes.append(text)

    def report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            self.announce(problem)
