"""Take one row of the leaderboard through the run's units, with a bounded number in flight."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count, takewhile

from runner import strategy
from runner.ask.asker import Asker
from runner.ask.door import Door
from runner.ask.halt import Halt
from runner.ask.outcomes import Stopped, Unanswered
from runner.cases import Case
from runner.engine.board import Board
from runner.engine.plan import PlannedRow
from runner.engine.progress import RowProgress, TaskProgress
from runner.engine.selection import Unit
from runner.engine.turnstile import Place
from runner.prompting.tokens import estimate_tokens
from runner.provider.call import Failure, Request
from runner.store.replies import StoredReply

_MOST_AWAITING_SCORE = 500
_FAILURES_IN_A_ROW = 12


class Lane:
    def __init__(
        self,
        board: Board,
        planned: PlannedRow,
        progress: RowProgress,
        place: Place,
        halt: Halt,
        door: Door | None,
        capacity: Callable[[], int],
    ) -> None:
        self._board, self._progress, self._place, self._halt = board, progress, place, halt
        self._row, self._target, self._door, self._capacity = (
            planned.row,
            planned.target,
            door,
            capacity,
        )
        self._setup = replace(planned.setup, use_tool=board.desk.use_tool)
        self._scoring = 0
        self._failed: set[int] = set()
        self._finished = board.restore(self._row, progress, door) if door else set()

    async def run(self) -> None:
        board, place = self._board, self._place
        try:
            async with asyncio.TaskGroup() as working:
                for index, unit in enumerate(board.plan.units):
                    if unit.task in self._row.tasks and unit not in self._finished:
                        if not await self._wait_for_turn(index, unit):
                            break
                        if not board.is_past_stop(unit):
                            place.active += 1
                            working.create_task(self._work(index, unit))
                            board.changed()
                    place.passed = index + 1
                board.changed()
        finally:
            place.live = False
            if self._halt.reason and self._progress.left > 0:
                self._progress.stopped = True
                board.lose(self._row.label, self._halt.reason)
            board.changed()

    async def _wait_for_turn(self, index: int, unit: Unit) -> bool:
        """False if this lane is to stop."""
        board = self._board
        while self._halt.reason is None and not board.is_past_budget(index):
            has_room = self._place.active < self._capacity() and self._scoring < _MOST_AWAITING_SCORE
            if board.is_past_stop(unit) or (has_room and board.opens(index, unit)):
                return True
            await board.next_change()
        return False

    async def _work(self, index: int, unit: Unit) -> None:
        board, cell = self._board, self._progress.cells[unit.task]
        with board.stopping_on_error():
            try:
                case = board.plan.dataset.get(unit.case_id)
                answer, turns = await self._answer(case, unit, cell)
            except Stopped:
                return
            except Unanswered as error:
                self._fail(index, cell, str(error))
                return
            finally:
                self._place.active -= 1
                board.changed()
            self._scoring += 1
            try:
                scored = await board.desk.score(self._row.label, unit, case, answer, turns)
            finally:
                self._scoring -= 1
            self._progress.tick()
            board.record(unit, case, scored, cell)

    async def _answer(self, case: Case, unit: Unit, cell: TaskProgress) -> tuple[strategy.Answer, list[str]]:
        if self._target is None:
            return (await self._board.baselines()).answer(self._row.model, case, unit.task), []
        ask = Asker(self._target, partial(self._obtain, unit, cell), self._board.decisions, unit.repeat)
        answer = await strategy.answer(replace(case, gold={}), unit.task, ask, setup=self._setup)
        return answer, ask.turns

    async def _obtain(
        self, unit: Unit, cell: TaskProgress, request: Request, prefix: str | None
    ) -> StoredReply | Failure:
        assert self._door and self._target
        if self._board.is_past_stop(unit):  # Its further turns would be paid for, and never scored.
            raise Stopped
        plan, least = self._board.plan, self._target.model.cache_min_tokens
        shared = plan.selection.tasks_per_case[unit.case_id] * plan.settings.repeats > 1
        if (
            not (prefix and shared and least)
            or plan.in_batch(self._target)
            or estimate_tokens(prefix) < least
        ):
            return await self._door.obtain(request, cell)
        # A marked prefix is stored by the provider, which restricted records must never be.
        return await self._door.obtain(request, cell, prefix, mark_prefix=not plan.run.restricted)

    def _fail(self, index: int, cell: TaskProgress, message: str) -> None:
        """In a row means in the run's order, not in time: a resume meets all earlier failures first."""
        units = self._board.plan.units
        self._board.record_failure(self._row.label, units[index], cell, message)
        self._failed.add(index)
        row = (near for step in (-1, 1) for near in takewhile(self._failed.__contains__, count(index, step)))
        if len({units[near].case_id for near in row}) >= _FAILURES_IN_A_ROW:
            self._halt.stop(
                f"{self._row.model} stopped: {_FAILURES_IN_A_ROW} cases in a row failed. ({message})"
            )
