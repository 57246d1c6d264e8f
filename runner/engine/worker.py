"""Take one row of the leaderboard through the run's units: ask, score, store."""

import asyncio
import sys
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial

from runner import strategy
from runner.ask.asker import Asker, Deferred, Stopped, Unanswered
from runner.ask.sender import Sender
from runner.cases import Case
from runner.engine.answers import ResultWriter, ScoringWorker, finished_answers
from runner.engine.plan import Plan
from runner.engine.scheduler import RowState, Scheduler
from runner.engine.selection import Unit
from runner.scoring.counts import pooled
from runner.store import replies

_BASELINE_CAPACITY = 16
_BATCH_ANSWERS_IN_MEMORY = 1000  # Of one row, not counting those in a job. It sets the size of jobs.


class RowWorker:
    """Works through the units that the scheduler gives one row. A baseline's row has no `sender`."""

    def __init__(
        self,
        plan: Plan,
        row: RowState,
        scheduler: Scheduler,
        sender: Sender | None,
        scoring: ScoringWorker,
        writer: ResultWriter,
    ) -> None:
        self._plan, self._row, self._scheduler = plan, row, scheduler
        self._sender, self._scoring, self._writer = sender, scoring, writer
        self._setup = replace(row.planned.setup, use_tool=scoring.use_tool)
        self._finished = bytearray(len(plan.units))
        if sender:
            self._restore(sender)
            row.progress.is_rate_limited = sender.is_rate_limited
        # A user's strategy is never begun again: if its prompts varied, it would buy without end.
        self._defers = row.in_batch and not self._setup.strategy.is_own
        self._memory = asyncio.Semaphore(_BATCH_ANSWERS_IN_MEMORY if self._defers else sys.maxsize)
        self._queued: deque[tuple[Unit, str]] = deque()
        """The units whose request, given by its key, is yet to be put in a batch job."""
        self._deferred: dict[str, list[Unit]] = {}
        """The units that wait for each batch job. They hold no record or prompt, and count as asking."""
        self._working = asyncio.TaskGroup()

    async def run(self) -> None:
        sender = self._sender
        capacity = (lambda: sender.capacity) if sender else (lambda: _BASELINE_CAPACITY)
        try:
            async with self._working:
                async for unit in self._scheduler.units(self._row, self._finished, capacity):
                    await self._start(unit)
        finally:
            self._scheduler.ended(self._row)

    async def _start(self, unit: Unit) -> None:
        await self._memory.acquire()
        self._working.create_task(self._work(unit))

    def _defer(self, unit: Unit, deferred: Deferred) -> None:
        if deferred.job:  # Not behind the queued units, which may be waiting for this job's money.
            self._assign(unit, deferred.job)
            return
        if not self._queued:
            self._working.create_task(self._assign_jobs())
        self._queued.append((unit, deferred.key))

    async def _assign_jobs(self) -> None:
        """Have each queued unit wait for the job that its request goes into. One with none begins again."""
        assert self._sender
        while self._queued:
            (unit, key), job = self._queued[0], None
            with self._scheduler.stopping_on_error(), suppress(Stopped):
                job = await self._sender.job_of(key)
            self._queued.popleft()
            if job is None:
                self._working.create_task(self._work(unit))
            else:
                self._assign(unit, job)

    def _assign(self, unit: Unit, job: str) -> None:
        if job not in self._deferred:
            self._working.create_task(self._start_after(job))
        self._deferred.setdefault(job, []).append(unit)
        self._memory.release()

    async def _start_after(self, job: str) -> None:
        assert self._sender
        has_ended = False
        with self._scheduler.stopping_on_error(), suppress(Stopped):
            await self._sender.jobs.follow(job)
            has_ended = True
        for unit in self._deferred.pop(job):
            if has_ended:
                await self._start(unit)
            else:
                self._scheduler.asked(self._row)

    async def _work(self, unit: Unit) -> None:
        with self._scheduler.stopping_on_error():
            try:
                await self._answer_and_score(unit)
            except Deferred as deferred:
                deferred.__traceback__ = None  # Its frames hold the record and the prompt.
                self._defer(unit, deferred)
                return
        self._memory.release()

    async def _answer_and_score(self, unit: Unit) -> None:
        scheduler, row, is_deferred = self._scheduler, self._row, False
        try:
            case = self._plan.dataset.get(unit.case_id)
            answer, turns = await self._answer(case, unit)
        except Deferred:
            is_deferred = True
            raise
        except Stopped:
            return
        except Unanswered as error:
            scheduler.failed(row, unit, str(error))
            return
        finally:
            if not is_deferred:
                scheduler.asked(row)
        case = replace(case, note="", labs="", radiology="")
        with scheduler.scoring(row), row.progress.scoring(unit.task):
            scored = await self._scoring.score(row.progress.label, unit, case, answer, turns)
        row.progress.tick()
        scheduler.answered(row, unit, pooled(scored.counts), scored.reprompts)
        self._writer.add(case, scored)

    async def _answer(self, case: Case, unit: Unit) -> tuple[strategy.Answer, list[str]]:
        plan, planned = self._plan, self._row.planned
        if not (self._sender and planned.target):
            return (await self._scoring.baselines()).answer(planned.row.model, case, unit.task), []
        ask = Asker(
            planned.target,
            partial(self._sender.reply_to, stats=self._row.progress.tasks[unit.task], defer=self._defers),
            self._writer.decisions,
            unit.repeat,
            shares_prefix=plan.selection.count_tasks(unit.case_id) * plan.settings.repeats > 1,
            is_wanted=partial(self._scheduler.is_wanted, unit),
            repeats=plan.settings.repeats,
        )
        answer = await strategy.answer(replace(case, gold={}), unit.task, ask, setup=self._setup)
        doubtful = any(map(self._sender.session.cache.is_doubtful, ask.overflowed + ask.turns))
        self._row.progress.tasks[unit.task].doubtful += doubtful
        return answer, ask.turns

    def _restore(self, sender: Sender) -> None:
        """Count the answers that earlier invocations scored, and mark their units as finished."""
        row, store = self._row, sender.session.store
        for unit, counts, reprompts, turns in finished_answers(
            self._plan, store, self._writer.decisions, sender.session.cache, row.planned.row
        ):
            self._finished[self._plan.units.index(unit)] = True
            stats = row.progress.tasks[unit.task]
            for key in turns:
                sender.session.cache.count(key, replies.cost_of(store, key), stats, bought=False)
            self._scheduler.answered(row, unit, pooled(counts), reprompts)
