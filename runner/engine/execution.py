"""Carry out a plan: connect each model's sender, run the rows, and record how it ended."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from runner.ask.budget import Budget
from runner.ask.cache import ReplyCache
from runner.ask.limiter import Ceilings, Limiter
from runner.ask.sender import Sender
from runner.ask.session import NO_ROOM, ModelSession
from runner.ask.stop import Cause, StopReason
from runner.ask.token_quota import RequestSizes
from runner.engine import shortfall
from runner.engine.answers import ResultWriter, ScoringWorker
from runner.engine.cleanup import delete_uploads
from runner.engine.models import provider_limits
from runner.engine.progress import Progress, RowProgress, TaskProgress
from runner.engine.quote import Quote, simulate
from runner.engine.scheduler import Scheduler
from runner.engine.worker import RowWorker
from runner.errors import StoreError
from runner.provider.client import Client
from runner.store import Store, jobs, ledger, runs
from runner.store.records import Invocation, State
from runner.version import __version__

_GRACE_S, _FREE_GRACE_S = 15, 2
_CLEANUP_S, _HURRIED_CLEANUP_S = 30, 3


class Execution:
    """One invocation of a run."""

    def __init__(self, quote: Quote, store: Store, client: Client, command: str) -> None:
        plan = self._plan = quote.plan
        self._quote, self._store, self._client, self._command = quote, store, client, command
        self.grace_s = _FREE_GRACE_S if all(it.is_free for it in plan.targets.values()) else _GRACE_S
        self.interrupts = 0
        self._grace: asyncio.Timeout | None = None
        units = Counter(unit.task for unit in plan.units)
        rows = [
            RowProgress(row.label, {task: TaskProgress(total=units[task]) for task in row.tasks})
            for row in plan.run.rows
        ]
        self.progress = Progress(plan.run.id, rows, plan.settings.budget)
        self._budget = Budget(store, plan.run.id, budget_usd=plan.settings.budget, shard=plan.settings.shard)
        self._scheduler = Scheduler(quote, self._budget, self.progress)
        self._writer = ResultWriter(plan, store)

    def interrupt(self) -> None:
        """Stop sending, and wait briefly for paid replies. Called again, stop waiting."""
        self.interrupts += 1
        self._scheduler.stop(StopReason(Cause.INTERRUPT, "Interrupted."))
        if self._grace and not self._grace.expired():
            self._grace.reschedule(asyncio.get_running_loop().time() + self.grace_s * (self.interrupts == 1))

    async def run(self) -> Invocation:
        plan, scheduler = self._plan, self._scheduler
        invocation = self._begin()
        senders, scoring = self._senders(), ScoringWorker(plan, self._store)
        workers = [
            RowWorker(plan, row, scheduler, senders.get(row.planned.row.model), scoring, self._writer)
            for row in scheduler.rows
        ]
        self.progress.start()
        try:
            await self._run_workers(workers)
        except asyncio.CancelledError:
            self.interrupts += 1
            raise
        finally:
            scoring.close()
            for sender in senders.values():
                await sender.close()
            await self._client.close()
            await self._clean_up()
            invocation = await self._end(invocation)
        if scheduler.fault:
            raise scheduler.fault
        return invocation

    async def _run_workers(self, workers: list[RowWorker]) -> None:
        saving = asyncio.create_task(self._save_every_second())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._grace, asyncio.TaskGroup() as group:
                    group.create_task(delete_uploads(self._plan, self._store, within_s=_CLEANUP_S))
                    for worker in workers:
                        group.create_task(worker.run())
        finally:
            self._grace = None
            saving.cancel()
            await asyncio.gather(saving, return_exceptions=True)

    async def _clean_up(self) -> None:
        """A stop may have cut a submission or a deletion short."""
        with suppress(StoreError):
            jobs.end_unsent_jobs(self._store, mine=True)
        if self.interrupts < 2:
            within_s = _HURRIED_CLEANUP_S if self.interrupts else _CLEANUP_S
            await delete_uploads(self._plan, self._store, within_s=within_s)

    async def _save_every_second(self) -> None:
        while True:
            await asyncio.sleep(1)
            with self._scheduler.stopping_on_error():
                self._writer.write()
                self._store.sync()
            self._scheduler.wake()  # Another process may have freed some of the budget.

    def _begin(self) -> Invocation:
        plan, store, settings = self._plan, self._store, self._plan.settings
        store.owners.join()
        prices = {name: target.model.price for name, target in plan.targets.items()}
        with store.writing():
            ledger.write_off_dead_calls(store)
            jobs.end_unsent_jobs(store)
            for name, price in prices.items():
                if price:
                    ledger.price_unpriced(store, name, price)
            runs.save_run(store, plan.run)
            invocation = runs.begin_invocation(
                store,
                plan.run.id,
                plan.selection.cases,
                command=self._command,
                settings={
                    **settings.model_dump(include={"seed", "limit", "shard", "precision", "batch"}),
                    "layout": plan.dataset.layout.as_json(),
                    "budget_usd": settings.budget,
                    "needs_usd": shortfall.needs(self._quote),
                    "allow_restricted": sorted(plan.chosen.consent),
                    "version": __version__,
                },
                scorers={task: scorer.description for task, scorer in plan.scorers.items()},
                prices={name: price and price.as_json() for name, price in prices.items()},
            )
        if self._quote.rows_with_requests:
            store.owners.set_space_aside()
        self.progress.run_usd = ledger.spend_of(store, plan.run.id).billed_usd
        return invocation

    def _senders(self) -> dict[str, Sender]:
        plan, store, scheduler, senders = self._plan, self._store, self._scheduler, {}
        ceilings: dict[tuple[str, str | None], Ceilings] = {}
        submitting = asyncio.Lock()
        for name, target in plan.targets.items():
            model, provider = target.model, target.model.provider
            cache = ReplyCache(store, model, again=plan.settings.ask_again)
            session = ModelSession(
                model, store, cache, self._budget, scheduler.signals[name], scheduler.stop,
                plan.settings.patience, plan.settings.resubmit,
            )  # fmt: skip
            limits = provider_limits(model, plan.settings)
            shared = ceilings.setdefault((provider.name, model.endpoint), Ceilings(limits))
            limiter = Limiter(shared, model.limits, provider.start_concurrency)
            sizes = RequestSizes(target.parameters["max_tokens"], self._quote.longest_input_tokens(name))
            senders[name] = Sender(
                session,
                limiter,
                self._client,
                sizes,
                batch=submitting if plan.in_batch(target) else None,
                restricted=plan.run.restricted,
            )
        self.progress.jobs = [sender.jobs.statuses for sender in senders.values()]
        return senders

    async def _end(self, invocation: Invocation) -> Invocation:
        complete = all(task.done == task.total for row in self.progress.rows for task in row.tasks.values())
        state: State = "complete" if complete else "interrupted" if self.interrupts else "incomplete"
        self._store.owners.release_space()
        try:
            self._writer.write()
            for task, rule in self._scheduler.rules.items():
                if rule.stop is not None:
                    runs.cut_selection(self._store, invocation, task, rule.stop)
            if NO_ROOM in self.progress.problems:
                invocation = await self._explain_budget(invocation)
            return runs.end_invocation(self._store, invocation, state, self.progress.problems)
        except StoreError as error:
            self.progress.report(str(error))
            return replace(invocation, state="incomplete", problems=self.progress.problems)

    async def _explain_budget(self, invocation: Invocation) -> Invocation:
        """Quote what is left of the run, now that its replies show what one costs."""
        quote, problems = await simulate(self._plan, self._store), self.progress.problems
        problems[problems.index(NO_ROOM)] = shortfall.explain_stop(quote) or NO_ROOM
        return runs.update_settings(self._store, invocation, needs_usd=shortfall.needs(quote))
