"""Decide, for every row of the leaderboard, whether its next answer may be started.

Four things hold a row back: its own capacity, `--precision`, the budget, and a reason to stop. Whatever could
change one of them is a method of the scheduler, which then wakes the rows that wait.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, takewhile

from runner.ask.budget import Budget
from runner.ask.stop import Cause, StopReason, StopSignal
from runner.engine.plan import PlannedRow
from runner.engine.precision import precision_rules
from runner.engine.progress import Progress, RowProgress, TaskProgress, Totals
from runner.engine.quote import Quote
from runner.engine.selection import Unit
from runner.errors import ClibenchError
from runner.provider.model import Model
from runner.tasks import Task

_MOST_AWAITING_SCORE = 500
_CONSECUTIVE_FAILURES = 12
_MARGIN_ON_QUOTE, _MARGIN_ON_BILLS, _ENOUGH_BILLS = 3, 1.5, 8


@dataclass
class RowState:
    """How far one row has come in the order of units that all rows share."""

    planned: PlannedRow
    progress: RowProgress
    worst_usd: float
    """The worst case of one of its requests, on average."""
    expected_usd: float
    """What the quote expects one of its units to cost."""
    in_batch: bool
    passed: int = 0
    """How many of the first units it has started or skipped."""
    asking: int = 0
    """How many of its units are waiting for a reply."""
    scoring: int = 0
    """How many are waiting for their score."""
    ended: bool = False
    failed: set[int] = field(default_factory=set)
    """The indexes of the units that got no answer."""
    own_stop: StopReason | None = None
    """Why it has stopped although its model's other rows go on."""

    @property
    def unit_usd(self) -> float:
        """What to set aside for a unit that is still to be paid for: its likely cost, with a margin."""
        if self.in_batch:  # A whole wave holds its worst case at once.
            return self.worst_usd
        tasks = self.progress.tasks.values()
        done = sum(task.done for task in tasks)
        mean_usd = sum((task.spent_usd or 0) + (task.saved_usd or 0) for task in tasks) / max(done, 1)
        guess_usd = min(_MARGIN_ON_QUOTE * self.expected_usd, self.worst_usd)
        return max(_MARGIN_ON_BILLS * mean_usd, guess_usd if done < _ENOUGH_BILLS else 0)


class Scheduler:
    def __init__(self, quote: Quote, budget: Budget, progress: Progress) -> None:
        plan = self._plan = quote.plan
        self._budget, self._progress = budget, progress
        self.rows = [
            RowState(
                planned,
                shown,
                quote.worst_request_usd(planned.row.label),
                quote.expected_unit_usd(planned.row.label),
                bool(planned.target and plan.in_batch(planned.target)),
            )
            for planned, shown in zip(plan.rows, progress.rows, strict=True)
        ]
        self.signals = {row.model: StopSignal() for row in plan.run.rows}
        self.rules = precision_rules(plan)
        self.fault: Exception | None = None
        """An error that nobody foresaw, to be raised once the replies in flight are stored."""
        self._before_decision: dict[Task, list[tuple[TaskProgress, int, Totals, int]]] = {
            task: [] for task in self.rules
        }
        self._funded = 0 if budget.is_capped else len(plan.units)
        """How many of the first units the budget is known to cover."""
        self._change = asyncio.Event()

    async def units(
        self, row: RowState, finished: bytearray, capacity: Callable[[], int]
    ) -> AsyncIterator[Unit]:
        """Each unit that the row should start, when it may. Report each with `asked`, and its outcome.

        `finished` marks, by index, those that need no work.
        """
        for index, unit in enumerate(self._plan.units):
            if unit.task in row.planned.row.tasks and not finished[index]:
                if not await self._wait_for_turn(row, index, capacity):
                    break
                if self.is_wanted(unit):
                    row.asking += 1
                    self.wake()
                    yield unit
            row.passed = index + 1
        self.wake()

    def is_wanted(self, unit: Unit) -> bool:
        """False for a unit past the case at which `--precision` has stopped its task."""
        rule = self.rules.get(unit.task)
        return rule is None or rule.stop is None or unit.position < rule.stop

    async def _wait_for_turn(self, row: RowState, index: int, capacity: Callable[[], int]) -> bool:
        """Wait until a unit may start, or is no longer wanted. False if the row is to stop."""
        unit = self._plan.units[index]
        rule = self.rules.get(unit.task)
        while not self._must_stop(row, index):
            has_room = row.asking < capacity() and row.scoring < _MOST_AWAITING_SCORE
            is_open = rule is None or unit.position < rule.open_cases
            if not self.is_wanted(unit) or (
                has_room and is_open and self._is_funded(index) and self._has_share(row)
            ):
                return True
            self._change.clear()
            await self._change.wait()
        return False

    def _must_stop(self, row: RowState, index: int) -> bool:
        """Once the budget is spent, free models and baselines go as far as the others got, and no further."""
        if self._stop_reason(row):
            return True
        reasons = (signal.reason for signal in self.signals.values())
        return index >= self._funded and any(reason and reason.cause is Cause.BUDGET for reason in reasons)

    def _stop_reason(self, row: RowState) -> StopReason | None:
        return row.own_stop or self.signals[row.planned.row.model].reason

    def _is_funded(self, index: int) -> bool:
        """Open a unit for all rows at once, if the budget covers each of them up to and including it.

        The units that slower rows have yet to pay for count at their likely cost, so with money to spare a
        slow model holds up no other. As it runs out the fastest wait, and in the end the units go one at a
        time until the budget refuses a request.
        """
        if index < self._funded:
            return True
        paying = [row for row in self.rows if row.worst_usd and not row.ended]
        needed_usd = sum(
            (row.asking + max(index - row.passed, 0)) * row.unit_usd + row.worst_usd for row in paying
        )
        level = all(not row.asking and row.passed >= index for row in paying)
        if level or needed_usd <= self._budget.left_usd():
            self._funded = index + 1
        return index < self._funded

    def _has_share(self, row: RowState) -> bool:
        """Whether a row's reservations would stay within an equal share among the rows that have work.

        Otherwise a slow model's reservations pile up, and every other request waits behind them.
        """
        if not self._budget.is_capped or row.in_batch or not (row.asking and row.worst_usd):
            return True
        sharing = sum(
            bool(it.worst_usd and not it.ended and (it.asking or it.passed < self._funded))
            for it in self.rows
        )
        return sharing == 1 or (row.asking + 1) * row.worst_usd <= self._budget.left_usd() / sharing

    def wake(self) -> None:
        self._change.set()

    def asked(self, row: RowState) -> None:
        """A unit has no more requests to make, whatever came of them."""
        row.asking -= 1
        self.wake()

    @contextmanager
    def scoring(self, row: RowState) -> Iterator[None]:
        row.scoring += 1
        try:
            yield
        finally:
            row.scoring -= 1
            self.wake()

    def answered(self, row: RowState, unit: Unit, totals: Totals, reprompts: int) -> None:
        """Count a scored answer, of this invocation or an earlier one."""
        if not self.is_wanted(unit):
            return
        shown = row.progress.tasks[unit.task]
        shown.add(totals, reprompts)
        if rule := self.rules.get(unit.task):
            self._before_decision[unit.task].append((shown, unit.position, totals, reprompts))
            rule.add(row.progress.label, unit.position, totals)
            self._apply_rule(unit.task)

    def failed(self, row: RowState, unit: Unit, message: str) -> None:
        """Count a unit that got no answer, and stop its model after too many consecutive ones.

        Consecutive means in the run's order, not in time: a resume meets all earlier failures first.
        A user's strategy is the likelier cause of its own failures, so only its row stops.
        """
        label, units, target = row.progress.label, self._plan.units, row.planned.target
        row.progress.tasks[unit.task].failures += 1
        if not row.failed:
            self._progress.report(f"{label} left a case unanswered: {message}")
        index = units.index(unit)
        row.failed.add(index)
        if rule := self.rules.get(unit.task):
            rule.add(label, unit.position, (0, 0, 0))
            self._apply_rule(unit.task)
        streak = (near for step in (-1, 1) for near in takewhile(row.failed.__contains__, count(index, step)))
        if target and len({units[near].case_id for near in streak}) >= _CONSECUTIVE_FAILURES:
            why = f"stopped: {_CONSECUTIVE_FAILURES} cases in a row failed. ({message})"
            if row.planned.setup.strategy.is_own:
                row.own_stop = row.own_stop or StopReason(Cause.MODEL, f"{label} {why}")
                self.wake()
            else:
                self.stop(StopReason(Cause.MODEL, f"{target.model.id} {why}", target.model))

    def ended(self, row: RowState) -> None:
        """A row has no work left in flight. If it stopped short, the others no longer wait for it."""
        row.ended = True
        if (reason := self._stop_reason(row)) and row.progress.left > 0:
            row.progress.stopped = True
            self._progress.report(reason.message)
            if not all(map(self._stop_reason, self.rows)):
                for task, rule in self.rules.items():
                    rule.drop(row.progress.label)
                    self._apply_rule(task)
        self.wake()

    def stop(self, reason: StopReason) -> None:
        """Stop the rows that `reason` concerns. Each keeps the first reason that it is given."""
        for planned in self._plan.rows:
            if _concerns(reason, planned):
                self.signals[planned.row.model].set(reason)
        self.wake()

    @contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        """A full disk or a matcher that cannot load stops the sending. Replies in flight are still kept."""
        try:
            yield
        except ClibenchError as error:
            self._progress.report(str(error))
            self.stop(StopReason(Cause.ERROR, str(error)))
        except Exception as error:
            self.fault = self.fault or error
            self.stop(StopReason(Cause.ERROR, f"An unexpected {type(error).__name__} stopped the run."))

    def _apply_rule(self, task: Task) -> None:
        """Once a task has stopped, its running figures cover only the cases before the stop."""
        self.wake()
        if (stop := self.rules[task].stop) is None:
            return
        for shown, position, totals, reprompts in self._before_decision[task]:
            if position >= stop:
                shown.add(totals, reprompts, sign=-1)
        self._before_decision[task].clear()
        for row in self._progress.rows:
            if task in row.tasks:
                row.tasks[task].total = stop * self._plan.settings.repeats


def _concerns(reason: StopReason, planned: PlannedRow) -> bool:
    target = planned.target
    if reason.cause in (Cause.INTERRUPT, Cause.ERROR):
        return True
    if target is None or reason.model is None:
        return False
    if reason.cause is Cause.BUDGET:
        return not target.is_free
    if reason.cause is Cause.ACCOUNT:
        return _account(target.model) == _account(reason.model)
    return target.model.id == reason.model.id


def _account(model: Model) -> tuple[str | None, ...]:
    return model.provider.name, model.endpoint, model.key_variable
