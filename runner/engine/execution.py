"""Carry out a plan: wire each model's door, run the lanes, and record how it ended."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from runner.ask.asker import Target
from runner.ask.batch import BatchSender
from runner.ask.door import Door
from runner.ask.halt import Halt, stop_all
from runner.ask.jobs import JobWatcher
from runner.ask.limiter import Ceilings, Limiter
from runner.ask.line import Line
from runner.ask.live import LiveSender
from runner.ask.till import Till
from runner.engine.board import Board
from runner.engine.lane import Lane
from runner.engine.models import provider_limits
from runner.engine.plan import Plan
from runner.engine.progress import Progress, RowProgress, TaskProgress
from runner.engine.quote import Quote
from runner.engine.turnstile import Place, Turnstile
from runner.errors import InputError, StoreError
from runner.provider.client import Client
from runner.store import Store, ledger, runs
from runner.store.records import Invocation, State
from runner.strategy.setup import Variant
from runner.strategy.tools import DEFINITIONS
from runner.version import __version__

_GRACE_S, _FREE_GRACE_S = 15, 2
_BATCH_UNITS = 20_000  # Of one model, waiting for a wave. Each holds its prompt in memory.
_BASELINE_UNITS = 16


class Execution:
    """One invocation of a run. Call `check_keys`, `prepare`, then `run`."""

    def __init__(self, plan: Plan, quote: Quote, store: Store, command: str) -> None:
        self._plan, self._quote, self._store, self._command = plan, quote, store, command
        self._client = Client()
        self._halts = {row.model: Halt() for row in plan.run.rows}
        self._grace: asyncio.Timeout | None = None
        self._board: Board | None = None
        self._closers: list[Callable[[], Awaitable[None]]] = [self._client.close]
        self._paid = [name for name, target in plan.targets.items() if not _is_free(target)]
        self.grace_s = _GRACE_S if self._paid else _FREE_GRACE_S
        self.interrupts = 0
        units = Counter(unit.task for unit in plan.units)
        rows = [
            RowProgress(row.label, {task: TaskProgress(total=units[task]) for task in row.tasks})
            for row in plan.run.rows
        ]
        self.progress = Progress(plan.run.id, rows, plan.settings.budget)

    def check_keys(self) -> None:
        """A model whose replies are all stored needs no key."""
        for target, _ in self._with_requests():
            if missing := target.model.missing:
                raise InputError(
                    f"{target.model.id} needs {' and '.join(missing)}, in the environment or ./.env."
                )

    def prepare(self) -> None:
        """Check that each parameter would be sent. This loads litellm, if there is anything to send."""
        for target, variant in self._with_requests():
            tools = {"tools": DEFINITIONS, "tool_choice": "none"} if variant.tool_turns else {}
            self._client.prepare(target.model, {**target.parameters, **variant.parameters, **tools})

    def _with_requests(self) -> list[tuple[Target, Variant]]:
        asked = (each for each in self._plan.rows if self._quote.has_requests(each.row.label))
        return [(each.target, each.setup.variant) for each in asked if each.target]

    def interrupt(self) -> None:
        """Stop sending, and wait briefly for paid replies. Called again, stop waiting."""
        self.interrupts += 1
        stop_all(list(self._halts.values()), "Interrupted.")
        if self._board:
            self._board.changed()
        if self._grace and not self._grace.expired():
            self._grace.reschedule(asyncio.get_running_loop().time() + self.grace_s * (self.interrupts == 1))

    async def run(self) -> Invocation:
        invocation = self._begin()
        board, lanes = self._wire()
        self._board = board
        self.progress.start()
        try:
            await self._run_lanes(board, lanes)
        except asyncio.CancelledError:
            self.interrupts += 1
            raise
        finally:
            board.desk.close()
            for close in reversed(self._closers):
                await close()
            invocation = self._end(invocation, board)
        if board.fault:
            raise board.fault
        return invocation

    async def _run_lanes(self, board: Board, lanes: list[Lane]) -> None:
        housekeeping = asyncio.create_task(self._keep_house(board))
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._grace, asyncio.TaskGroup() as group:
                    for lane in lanes:
                        group.create_task(lane.run())
        finally:
            self._grace = None
            housekeeping.cancel()
            await asyncio.gather(housekeeping, return_exceptions=True)

    async def _keep_house(self, board: Board) -> None:
        while True:
            await asyncio.sleep(1)
            with board.stopping_on_error():
                board.write()
                self._store.sync()
            board.changed()  # Another process may have freed some of the budget.

    def _begin(self) -> Invocation:
        plan, store, settings = self._plan, self._store, self._plan.settings
        store.owners.join()
        prices = {name: target.model.price for name, target in plan.targets.items()}
        with store.writing():
            ledger.write_off_dead_calls(store)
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
                    "budget_usd": settings.budget,
                    "allow_restricted": sorted(plan.chosen.consent),
                    "version": __version__,
                },
                scorers={task: scorer.description for task, scorer in plan.scorers.items()},
                prices={name: price and price.as_json() for name, price in prices.items()},
            )
        if self._with_requests():
            store.owners.set_space_aside()
        self.progress.run_usd = ledger.spend_of(store, plan.run.id).billed_usd
        return invocation

    def _wire(self) -> tuple[Board, list[Lane]]:
        plan, settings, halts = self._plan, self._plan.settings, list(self._halts.values())
        till = Till(self._store, plan.run.id, budget_usd=settings.budget, shard=settings.shard)
        turnstile = Turnstile(till.left_usd)
        board = Board(plan, self._store, self.progress, halts, None if settings.budget is None else turnstile)
        ceilings: dict[tuple[str, str | None], Ceilings] = {}
        provider_halts: defaultdict[object, list[Halt]] = defaultdict(list)
        paid, doors = [self._halts[name] for name in self._paid], {}
        for name, target in plan.targets.items():
            model = target.model
            account = (model.provider.name, model.endpoint)
            siblings = provider_halts[*account, model.key_variable]
            siblings.append(self._halts[name])
            line = Line(
                model, self._store, till, self._halts[name], siblings, paid, halts, settings.patience,
                self.progress.statuses,
            )  # fmt: skip
            shared = ceilings.setdefault(account, Ceilings(provider_limits(model, settings)))
            doors[name] = self._door(target, line, shared)
        lanes = []
        for each, progress in zip(plan.rows, self.progress.rows, strict=True):
            place = Place(self._quote.worst_request_usd(each.row.label))
            turnstile.places.append(place)
            door, capacity = doors.get(each.row.model, (None, lambda: _BASELINE_UNITS))
            lanes.append(Lane(board, each, progress, place, self._halts[each.row.model], door, capacity))
        return board, lanes

    def _door(self, target: Target, line: Line, shared: Ceilings) -> tuple[Door, Callable[[], int]]:
        """A model's door, and how many units its lane may have going."""
        watcher = JobWatcher(line)
        self._closers.append(watcher.close)
        if self._plan.in_batch(target):
            batch = BatchSender(line, watcher)
            self._closers.append(batch.close)
            return Door(line, batch, watcher), lambda: _BATCH_UNITS
        limiter = Limiter(shared, target.model.limits, target.model.provider.start_concurrency)
        # More than can be in flight, since some are waiting to retry or for a shared prefix.
        return Door(line, LiveSender(line, limiter, self._client), watcher), lambda: 4 * limiter.window

    def _end(self, invocation: Invocation, board: Board) -> Invocation:
        complete = all(cell.done == cell.total for cell in self.progress.cells)
        state: State = "complete" if complete else "interrupted" if self.interrupts else "incomplete"
        self._store.owners.release_space()
        try:
            board.write()
            for task, rule in board.rules.items():
                if rule.stop is not None:
                    runs.cut_selection(self._store, invocation, task, rule.stop)
            return runs.end_invocation(self._store, invocation, state, self.progress.problems)
        except StoreError as error:
            self.progress.report(str(error))
            return replace(invocation, state="incomplete", problems=self.progress.problems)


def _is_free(target: Target) -> bool:
    return target.model.price is not None and target.model.price.is_free
