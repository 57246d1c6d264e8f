"""Running totals, which the engine writes and a display reads. Reading costs the same at any size."""

import time
from collections import deque
from dataclasses import dataclass, field

from runner.ask.line import Tally
from runner.scoring.counts import f1
from runner.tasks import Task

_RECENT = 200


@dataclass
class TaskProgress(Tally):
    """One model on one task."""

    total: int = 0
    done: int = 0
    failures: int = 0
    reprompted: int = 0
    tp: int = 0
    fp: int = 0
    fn: int = 0

    @property
    def micro_f1(self) -> float | None:
        return f1(self.tp, self.fp, self.fn) if self.done else None

    def add(self, counts: tuple[int, int, int], reprompts: int, sign: int = 1) -> None:
        self.done += sign
        self.reprompted += sign * (reprompts > 0)
        self.tp += sign * counts[0]
        self.fp += sign * counts[1]
        self.fn += sign * counts[2]


@dataclass
class RowProgress:
    label: str
    cells: dict[Task, TaskProgress]
    stopped: bool = False
    _finishes: deque[float] = field(default_factory=lambda: deque(maxlen=_RECENT))

    @property
    def left(self) -> int:
        return sum(cell.total - cell.done - cell.failures for cell in self.cells.values())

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
    statuses: dict[str, str] = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)

    @property
    def cells(self) -> list[TaskProgress]:
        return [cell for row in self.rows for cell in row.cells.values()]

    @property
    def spent_usd(self) -> float | None:
        cells = self.cells
        return None if any(cell.spent_unknown for cell in cells) else sum(cell.spent_usd for cell in cells)

    @property
    def saved_usd(self) -> float | None:
        cells = self.cells
        return None if any(cell.saved_unknown for cell in cells) else sum(cell.saved_usd for cell in cells)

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
