"""The stored replies, and the requests that this process is already getting a reply to."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from runner.ask.budget import total_usd
from runner.provider.call import Failure, Reply
from runner.provider.reply import read_reply
from runner.store import Store, ledger, replies

LASTING = (Failure.OVERFLOW, Failure.FILTERED)
"""Failures that say something lasting about the prompt, and so are stored."""


@dataclass
class CallStats:
    """Counts for the live display. An amount is None once a reply has had no price."""

    hits: int = 0
    retries: int = 0
    spent_usd: float | None = 0.0
    saved_usd: float | None = 0.0


class ReplyCache:
    """One model's replies. Equal requests share a call, and count once however many answers use them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._in_flight: dict[str, asyncio.Event] = {}
        self._counted: set[int] = set()

    def look_up(self, key: str, stats: CallStats, *, bought: bool) -> Reply | Failure | None:
        """`bought` says that a batch job of this invocation paid for it, so that it is no hit."""
        stored = replies.look_up(self._store, key)
        if not isinstance(stored, replies.StoredReply):
            return stored
        self.count(key, stored.cost_usd, stats, bought=bought)
        return read_reply(stored.raw)

    def save_failure(self, key: str, failure: Failure) -> None:
        """Only a lasting one is stored."""
        if failure in LASTING:
            replies.save_rejection(self._store, key, failure)

    def is_taken(self, key: str) -> bool:
        """Whether a request has an outcome already, or any process has a call open for it."""
        return bool(ledger.open_call(self._store, key) or replies.look_up(self._store, key))

    @contextmanager
    def in_flight(self, key: str, prefix: str | None) -> Iterator[None]:
        """Hold back equal requests, and with `prefix` those that start alike, until this one has ended."""
        done, names = asyncio.Event(), [key, prefix] if prefix else [key]
        self._in_flight |= dict.fromkeys(names, done)
        try:
            yield
        finally:
            for name in names:
                del self._in_flight[name]
            done.set()

    async def waited_for(self, key_or_prefix: str) -> bool:
        """Wait for the request in flight that has this key or prefix. False at once if there is none."""
        done = self._in_flight.get(key_or_prefix)
        return done is not None and await done.wait()

    def count(self, key: str, cost_usd: float | None, stats: CallStats, *, bought: bool) -> None:
        if (short := hash(key)) in self._counted:
            return
        self._counted.add(short)
        if bought:
            stats.spent_usd = total_usd([stats.spent_usd, cost_usd])
        else:
            stats.hits += 1
            stats.saved_usd = total_usd([stats.saved_usd, cost_usd])
