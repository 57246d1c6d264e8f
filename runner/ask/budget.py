"""Reserve each request's worst case before it is sent, and hold the run's spend under its cap."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from runner.digest import canonical
from runner.provider.call import Request
from runner.provider.model import Model
from runner.store import Store, ledger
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


def total_usd(amounts: Sequence[float | None]) -> float | None:
    """Unknown if any amount is."""
    return None if None in amounts else sum(amount or 0 for amount in amounts)


class Budget:
    """One run's money. A shard may spend its share of the budget, since it may not see the others' store."""

    def __init__(
        self, store: Store, run: str, *, budget_usd: float | None, shard: tuple[int, int] | None
    ) -> None:
        self._store, self._run = store, run
        self._budget_nano = ledger.to_nano(budget_usd)
        self._shard, self._shards = ("{}/{}".format(*shard), shard[1]) if shard else ("", 1)
        self._open: dict[str, float] = {}
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()
        self.followed_jobs = 0
        if budget_usd is not None:
            store.sync_every_commit()

    def left_usd(self) -> float:
        """The budget, less all that is spent, possibly spent, or reserved by other processes."""
        return self._room_nano() / 1e9 + sum(self._open.values())

    def fits(self, worst_usd: float | None) -> bool:
        if self._budget_nano is None or worst_usd == 0:
            return True
        return worst_usd is not None and (ledger.to_nano(worst_usd) or 0) <= self._room_nano()

    async def wait_for_room(self, worst_usd: float | None) -> bool:
        """False if nothing is in flight and the request still does not fit."""
        async with self._turn:
            while not self.fits(worst_usd):
                ledger.write_off_dead_calls(self._store)
                if not (self._open or self.followed_jobs or ledger.has_live_calls(self._store, self._run)):
                    return self.fits(worst_usd)
                self._changed.clear()
                with suppress(TimeoutError):  # Another process's settling wakes nobody here.
                    async with asyncio.timeout(0.25):
                        await self._changed.wait()
        return True

    def reserve(self, request: Request, worst_usd: float | None, job: str | None) -> OpenCall:
        """Open a call in the ledger. Check that it `fits` in the same transaction."""
        call = ledger.begin_call(
            self._store, self._run, self._shard, request.key, request.model, worst_usd, job
        )
        self._open[call.id] = worst_usd or 0
        return call

    def forget(self, call: OpenCall) -> None:
        """Stop counting a call as this process's to wait for."""
        self._open.pop(call.id, None)
        self._changed.set()

    def _room_nano(self) -> float:
        if self._budget_nano is None:
            return float("inf")
        room = self._budget_nano - ledger.committed_nano(self._store, self._run)
        if self._shard:
            share = self._budget_nano // self._shards
            return min(room, share - ledger.committed_nano(self._store, self._run, self._shard))
        return room
