"""The stored replies, and the requests that this process is already getting a reply to."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from runner.provider.call import Failure, ProviderReply
from runner.provider.model import Model
from runner.provider.prices import total_usd
from runner.provider.reply import read_reply
from runner.store import Store, ledger, rejections, replies

LASTING = (Failure.OVERFLOW, Failure.FILTERED)
"""Failures that say something lasting about the prompt, and so are stored."""


@dataclass
class CallStats:
    """Counts for the live display. An amount is None once a reply has had no price."""

    hits: int = 0
    bought: int = 0
    retries: int = 0
    spent_usd: float | None = 0.0
    saved_usd: float | None = 0.0


class ReplyCache:
    """One model's replies. Equal requests share a call, and count once however many answers use them.

    With `again`, earlier invocations' overflows and doubtful outcomes count as not stored.
    """

    def __init__(self, store: Store, model: Model, *, again: bool = False) -> None:
        self._store, self._window, self._again = store, model.window, again
        self._doubtful = rejections.doubtful(store, model.id)
        self._rejected: set[str] = set()
        self._in_flight: dict[str, asyncio.Event] = {}
        self._counted: set[int] = set()

    def stored(self, key: str) -> replies.StoredReply | Failure | None:
        """The reply to a request, or the lasting failure of its prompt, or None."""
        store = self._store
        if self._again and self.is_doubtful(key):
            return None
        found = replies.look_up(store, key) or rejections.look_up(store, key, self._window)
        return None if self._again and found is Failure.OVERFLOW and key not in self._rejected else found

    def is_settled(self, turns: Iterable[str], *, truncated: bool) -> bool:
        """Whether a stored answer needs no replay. An overflow is not among an answer's turns."""
        return not (self._again or (self._doubtful and truncated)) and self._doubtful.isdisjoint(turns)

    def look_up(self, key: str, stats: CallStats, *, bought: bool) -> ProviderReply | Failure | None:
        """`bought` says that a batch job of this invocation paid for it, so that it is no hit."""
        stored = self.stored(key)
        if not isinstance(stored, replies.StoredReply):
            return stored
        self.count(key, stored.cost_usd, stats, bought=bought)
        return read_reply(stored.raw)

    def save_failure(self, key: str, failure: Failure) -> None:
        """Only a lasting one is stored."""
        if failure in LASTING:
            self.clear_doubt(key)
            rejections.save(self._store, key, self._window, failure)
            self._rejected.add(key)

    def clear_doubt(self, key: str) -> None:
        """Call this before storing a new outcome, in the same transaction."""
        if key in self._doubtful:
            rejections.clear_doubt(self._store, key)

    def is_doubtful(self, key: str) -> bool:
        """Whether an earlier version stored its outcome, which may have had a passing cause."""
        return key in self._doubtful and rejections.is_doubtful(self._store, key)

    def is_taken(self, key: str) -> bool:
        """Whether a request has an outcome already, or any process has a call open for it."""
        return bool(ledger.open_call(self._store, key) or self.stored(key))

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

    def close(self) -> None:
        """Free what grows with a run, before its summary needs the memory."""
        self._counted.clear()

    def count(self, key: str, cost_usd: float | None, stats: CallStats, *, bought: bool) -> None:
        if (short := hash(key)) in self._counted:
            return
        self._counted.add(short)
        if bought:
            stats.bought += 1
            stats.spent_usd = total_usd([stats.spent_usd, cost_usd])
        else:
            stats.hits += 1
            stats.saved_usd = total_usd([stats.saved_usd, cost_usd])
