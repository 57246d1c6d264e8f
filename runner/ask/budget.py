"""Reserve each request's worst case before it is sent, and hold the spend under every cap."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress

from runner.digest import canonical
from runner.provider.call import Request
from runner.provider.model import Model
from runner.store import Store, jobs, ledger
from runner.store.caps import Cap, caps_on, shard_name
from runner.store.ledger import OpenCall

_HIDDEN_TOKENS = 100  # A provider's own framing of a conversation.
_HIDDEN_TOOL_TOKENS = 1000  # Its own instructions for tools and schemas.


def most_input_tokens(request: Request) -> int:
    """No token is shorter than a byte, and escaped JSON is never shorter than UTF-8."""
    instructed = "tools" in request.parameters or "response_format" in request.parameters
    hidden = _HIDDEN_TOOL_TOKENS if instructed else _HIDDEN_TOKENS
    return len(canonical([request.messages, request.parameters])) + hidden


def worst_case_usd(model: Model, request: Request, *, batch: bool) -> float | None:
    if model.price is None:
        return None
    output_tokens = request.parameters["max_tokens"] + model.reasoning_reserve
    return model.price.worst_case(most_input_tokens(request), output_tokens, batch=batch)


class Budget:
    """One run's money. The store's cap is read for each request, so that a change to it holds at once."""

    def __init__(
        self, store: Store, run: str, *, budget_usd: float | None, shard: tuple[int, int] | None
    ) -> None:
        self._store, self._run = store, run
        self._budget_usd, self._shard = budget_usd, shard
        self._open: dict[str, float] = {}
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()
        self.followed_jobs = 0
        self.job_followers: list[Callable[[jobs.BatchJob], bool]] = []
        """Each model's `JobWatcher.take_up`."""
        self.is_capped = bool(self._caps())
        if self.is_capped:
            store.sync_every_commit()

    def left_usd(self) -> float:
        """The budget, less all that is spent, possibly spent, or reserved by other processes."""
        return min((cap.left_usd for cap in self._caps()), default=math.inf) + sum(self._open.values())

    def fits(self, worst_usd: float | None) -> bool:
        return not self._refusing(worst_usd)

    async def wait_for_room(self, worst_usd: float | None) -> bool:
        """False if nothing is in flight and the request still does not fit."""
        async with self._turn:
            while refusing := self._refusing(worst_usd):
                ledger.write_off_dead_calls(self._store)
                # Other runs' requests free only the store's money.
                run = None if all(cap.scope == "store" for cap in refusing) else self._run
                is_in_flight = self._open or self.followed_jobs or ledger.has_live_calls(self._store, run)
                if not (is_in_flight or self._take_up_jobs()):
                    return self.fits(worst_usd)
                self._changed.clear()
                with suppress(TimeoutError):  # Another process's settling wakes nobody here.
                    async with asyncio.timeout(0.25):
                        await self._changed.wait()
        return True

    def reserve(self, request: Request, worst_usd: float | None, job: str | None) -> OpenCall:
        """Open a call in the ledger. Check that it `fits` in the same transaction."""
        call = ledger.begin_call(
            self._store, self._run, shard_name(self._shard), request.key, request.model, worst_usd, job
        )
        self._open[call.id] = worst_usd or 0
        return call

    def forget(self, call_id: str) -> None:
        """Stop counting a call as this process's to wait for."""
        self._open.pop(call_id, None)
        self._changed.set()

    def _take_up_jobs(self) -> bool:
        """Follow the jobs that an earlier command left, and no answer has reached. False if there is none."""
        left = jobs.open_jobs(self._store, self._run, shard_name(self._shard))
        return sum(take_up(job) for job in left for take_up in self.job_followers) > 0

    def _caps(self) -> list[Cap]:
        return caps_on(self._store, self._run, self._budget_usd, self._shard)

    def _refusing(self, worst_usd: float | None) -> list[Cap]:
        """No cap has room for an unknown amount."""
        if (nano := ledger.to_nano(worst_usd)) == 0:
            return []
        return [cap for cap in self._caps() if nano is None or nano > cap.left_nano]
